"""What the tabs of the Study dock have in common."""

from collections.abc import Callable, Mapping
from pathlib import Path

from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QMenu, QPushButton, QVBoxLayout, QWidget

from napari_concord.plugin.desk import Desk
from napari_concord.plugin.study.runner import Runner
from napari_concord.plugin.widgets.text import button, caption
from napari_concord.study import Study


def menu_button(text: str, entries: Mapping[str, Callable[[], object]]) -> QPushButton:
    widget = QPushButton(caption(f"{text} ▾"))
    widget.setStyleSheet("QPushButton::menu-indicator { width: 0 }")
    menu = QMenu(widget)
    for name, call in entries.items():
        menu.addAction(caption(name)).triggered.connect(lambda *_, run=call: run())
    widget.setMenu(menu)
    return widget


class Page(QWidget):
    """Reads the study only while it is the tab in front, and reports through the dock's runner."""

    def __init__(self, desk: Desk, runner: Runner) -> None:
        super().__init__()
        self.desk, self.workspace, self.runner = desk, desk.workspace, runner
        self.active = False
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(4, 4, 4, 4)
        self.body.setSpacing(4)
        self.workspace.structure_changed.connect(self._catch_up)
        self.workspace.readings_changed.connect(self._catch_up)

    @property
    def study(self) -> Study:
        assert self.workspace.study
        return self.workspace.study

    def set_active(self, active: bool) -> None:
        self.active = active
        self._catch_up()

    def refresh(self) -> None:
        """Show the study as it is now."""

    def changed(self, *lines: str, readings: bool = False) -> None:
        """Tell the window that the study has changed, and the lead how."""
        self.runner.say(*lines)
        self.workspace.refresh(readings=readings)

    def button(self, text: str, on_click: Callable[[], object], tip: str = "") -> QPushButton:
        return button(text, self.runner.guarded(on_click), tip)

    def menu_button(self, text: str, entries: dict[str, Callable[[], object]]) -> QPushButton:
        return menu_button(text, {name: self.runner.guarded(run) for name, run in entries.items()})

    def take_drops(self, on_drop: Callable[[list[Path]], object]) -> None:
        """Files and folders that are dropped on the tab go to `on_drop`, and not to napari."""
        self._on_drop = self.runner.guarded(on_drop)
        self.setAcceptDrops(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self._on_drop([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _catch_up(self) -> None:
        if self.active and self.workspace.study:
            self.runner.guarded(self.refresh)()
