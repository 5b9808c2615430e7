"""The places in the Annotate dock where a feature shows itself."""

from collections.abc import Callable

from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QWidget

from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.dock_parts.dock import Section, section
from napari_concord.plugin.widgets.text import row, stack_in


class Slots:
    """Whatever has nothing to say hides itself, so that the usual dock stays short."""

    keys_changed = Signal()

    def __init__(self) -> None:
        self.notes, self.tools, self.sections = QWidget(), row(), QWidget()
        self.actions: list[Action] = []
        self._notes, self._sections = stack_in(self.notes), stack_in(self.sections)
        self._sections.setSpacing(0)
        self._doubts: list[Callable[[], str]] = []

    def note(self, widget: QWidget) -> None:
        """Under the patch's title: what the rater should read before going on."""
        self._notes.addWidget(widget)

    def tool(self, button: QAbstractButton) -> None:
        """In one row of short buttons, under Finish."""
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        self.tools.layout().addWidget(button)

    def section(self, title: str, content: QWidget, *, expanded: bool = False) -> Section:
        folded = section(title, content, expanded=expanded)
        self._sections.addWidget(folded)
        return folded

    def keys(self, *actions: Action) -> None:
        """They work while annotating, and are listed with the dock's own."""
        self.actions += actions
        self.keys_changed.emit()

    def doubt(self, reason: Callable[[], str]) -> None:
        """Finish asks for a second press whenever `reason` gives a sentence."""
        self._doubts.append(reason)

    def doubts(self) -> list[str]:
        return [sentence for reason in self._doubts if (sentence := reason())]
