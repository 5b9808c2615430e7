"""The Review dock: who agrees with the anchor, on which patches, and about which cells."""

from napari import Viewer
from qtpy.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from napari_concord.plugin.opening import choose_and_open
from napari_concord.plugin.review.live import LiveScores
from napari_concord.plugin.review.names import masked_text
from napari_concord.plugin.review.study_scores import StudyScores
from napari_concord.plugin.review.terms import Notices, Terms
from napari_concord.plugin.widgets.dock import Dock
from napari_concord.plugin.widgets.key_list import KeyList
from napari_concord.plugin.widgets.text import button

_MOUSE = {"Hover": "Who said what", "Click": "Step on from that cell", "Drag": "Pan"}


class ReviewDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        desk = self.desk
        self.live = LiveScores.of(desk)
        self._open = button("Open a study…", lambda: choose_and_open(desk))
        self.terms, self.notices = Terms(desk, self.live), Notices()
        self.scores = StudyScores(desk, self.live)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.scores, "Scores")
        self.tabs.addTab(_scrolling(KeyList(desk, self.scores.mode, _MOUSE)), "Keys")
        for widget in (self._open, self.terms, self.notices):
            self.body.addWidget(widget)
        self.body.addWidget(self.tabs, 1)
        self.tabs.currentChanged.connect(self._share_canvas)
        self.fronted.connect(self._share_canvas)
        self.live.changed.connect(self._on_changed)
        self.live.failed.connect(self._on_failed)
        self.workspace.opened.connect(self._share_canvas)
        self._on_changed()

    def _share_canvas(self, *_: object) -> None:
        """Only the tab in front draws on the tissue and hears the keys."""
        self.scores.set_active(self.in_front and self.workspace.study is not None)

    def _on_changed(self) -> None:
        is_open, board = self.workspace.study is not None, self.live.board
        self._open.setVisible(not is_open)
        self.terms.setEnabled(is_open)
        self.tabs.setEnabled(is_open)
        notices = board.scores.notices if board else ["Scoring…"] * is_open
        self.notices.say([masked_text(self.workspace, each) for each in notices])

    def _on_failed(self, message: str) -> None:
        self.notices.say([masked_text(self.workspace, message)])


def _scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area
