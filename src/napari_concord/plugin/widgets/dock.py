"""What the docks have in common."""

from napari import Viewer
from qtpy.QtCore import QEvent, Qt, Signal
from qtpy.QtWidgets import QDockWidget, QFrame, QScrollArea, QSizePolicy, QVBoxLayout, QWidget
from superqt import QCollapsible

from napari_concord.plugin.desk import Desk
from napari_concord.plugin.widgets.text import caption, label


class Dock(QWidget):
    """Fill `body`, which scrolls when the screen is short. napari can make a subclass itself."""

    lead_only = True  # an annotator who opens it from the Plugins menu sees only a note
    fronted = Signal(bool)  # its tab was raised, or it was covered or closed

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.desk = Desk.of(napari_viewer)
        self.workspace = self.desk.workspace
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
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._scroll)
        layout.addWidget(self._note)
        self.setMinimumWidth(260)
        # napari pads any other policy with a stretch, which would take the tables' room.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.workspace.opened.connect(self._admit, priority=1)
        self._admit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            if isinstance(self.parent(), QDockWidget):
                self.parent().visibilityChanged.connect(self._on_visibility_changed)
            else:
                self._on_visibility_changed(False)
        return super().event(event)

    def _on_visibility_changed(self, visible: bool) -> None:
        self._visible = visible
        self._admit()

    def _admit(self) -> None:
        admitted = self.workspace.is_lead or not self.lead_only
        self._scroll.setVisible(admitted)
        self._note.setVisible(not admitted)
        if self.in_front != (admitted and self._visible) and not self.desk.closed:
            self.in_front = not self.in_front
            self.fronted.emit(self.in_front)


def section(title: str, content: QWidget, *, expanded: bool = False) -> QCollapsible:
    """A heading that folds its content away."""
    folder = QCollapsible(caption(title))
    folder.setDuration(0)
    folder.layout().setContentsMargins(0, 0, 0, 0)
    folder.content().layout().setContentsMargins(0, 2, 0, 2)
    folder.addWidget(content)
    if expanded:
        folder.expand(animate=False)
    return folder
