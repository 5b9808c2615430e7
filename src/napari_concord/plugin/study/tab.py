"""What the tabs of the Study dock have in common."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.text import button
from napari_concord.store import Study


class StudyTab(QWidget):
    """Reads the study only while it is the tab in front, and reports through the dock's bar."""

    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__()
        self.context, self.workspace, self.bar = context, context.workspace, bar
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
        self.bar.say(*lines)
        self.workspace.refresh(readings=readings)

    def button(self, text: str, on_click: Callable[[], object], tip: str = "") -> QPushButton:
        return button(text, self.bar.guarded(on_click), tip)

    def menu_button(self, text: str, entries: dict[str, Callable[[], object]]) -> QPushButton:
        return menu_button(text, {name: self.bar.guarded(run) for name, run in entries.items()})

    def take_drops(self, on_drop: Callable[[list[Path]], object]) -> None:
        """Files and folders that are dropped on the tab go to `on_drop`, and not to napari."""
        self._on_drop = self.bar.guarded(on_drop)
        self.setAcceptDrops(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self._on_drop([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _catch_up(self) -> None:
        if self.active and self.workspace.study:
            self.bar.guarded(self.refresh)()
