"""What the docks have in common."""

from napari import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, Signal
from qtpy.QtWidgets import (
    QDockWidget,
    QFrame,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.layout import DockWidths
from napari_concord.plugin.widgets.reveal import reveal
from napari_concord.plugin.widgets.text import caption, label, stack_in


class Dock(QWidget):
    """Fill `body`, which scrolls when the screen is short. napari can make a subclass itself."""

    lead_only = True  # an annotator who opens it from the Plugins menu sees only a note
    is_narrow = False  # it is for marking, and leaves the tissue more room
    fronted = Signal(bool)  # its tab was raised, or it was covered or closed

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.context = WindowContext.of(napari_viewer)
        self.workspace = self.context.workspace
        self.in_front = False
        self._visible = False
        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(4, 2, 4, 2)
        self.body.setSpacing(4)
        self._scroll = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._scroll.setWidget(content)
        self._note = label("This is for the study's lead.")
        self._note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        stack_in(self, self._scroll, self._note)
        self.setMinimumWidth(260)
        # napari pads any other policy with a stretch, which would take the tables' room.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.workspace.opened.connect(self._admit, priority=1)
        self._admit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            if isinstance(frame := self.parent(), QDockWidget):
                frame.visibilityChanged.connect(self._on_visibility_changed)
            else:
                self._on_visibility_changed(False)
        return super().event(event)

    def _on_visibility_changed(self, visible: bool) -> None:
        self._visible = visible
        if visible and isinstance(frame := self.parent(), QDockWidget) and not self.context.closed:
            DockWidths.of(self.context).follow(frame, annotating=self.is_narrow)
        self._admit()

    def _admit(self) -> None:
        admitted = self.workspace.is_lead or not self.lead_only
        self._scroll.setVisible(admitted)
        self._note.setVisible(not admitted)
        if self.in_front != (admitted and self._visible) and not self.context.closed:
            self.in_front = not self.in_front
            self.fronted.emit(self.in_front)


class Section(QWidget):
    def __init__(self, title: str, content: QWidget, expanded: bool) -> None:
        super().__init__()
        self.heading = QToolButton(text=caption(title), checkable=True, checked=expanded)
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setIconSize(QSize(9, 9))
        self.heading.setStyleSheet("border: none; background: transparent; font-weight: bold")
        self.heading.toggled.connect(self._fold)
        self._content = content
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.heading)
        layout.addWidget(content)
        self._fold(expanded)

    def _fold(self, expanded: bool) -> None:
        self.heading.setArrowType(Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow)
        self._content.setVisible(expanded)
        if expanded:
            reveal(self)


def section(title: str, content: QWidget, *, expanded: bool = False) -> Section:
    """Content that folds away. Its `heading` is a button, checked while the content shows."""
    return Section(title, content, expanded)
