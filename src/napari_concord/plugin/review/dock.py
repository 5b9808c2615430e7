"""The Review dock: who agrees with the anchor, on which patches, and about which cells."""

from napari import Viewer
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget

from napari_concord.agreement.measures import number_text
from napari_concord.analyses.base.result import SplitCase
from napari_concord.plugin.adjudication.panel import AdjudicatePanel
from napari_concord.plugin.campaign.inbox import InboxPanel
from napari_concord.plugin.dock_parts.dock import Dock
from napari_concord.plugin.dock_parts.key_list import KeyList
from napari_concord.plugin.doubts.panel import DoubtsPanel
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.meeting.panel import MeetingPanel
from napari_concord.plugin.open_buttons import OpenButtons
from napari_concord.plugin.review.confused_gallery import ConfusedGallery
from napari_concord.plugin.review.report_tab import ReportTab
from napari_concord.plugin.review.study_scores import StudyScores
from napari_concord.plugin.review.terms import Terms
from napari_concord.plugin.stain.panel import StainPanel
from napari_concord.plugin.widgets import fields

_MOUSE = {"Hover": "Who said what", "Click": "Step on from that cell", "Drag": "Pan"}


class ReviewDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        context = self.context
        StainPanel.of(context)  # a reviewer's login has no other dock to bring it
        self.live = LiveScores.of(context)
        self.terms = Terms(context, self.live)
        self.scores, self.report = StudyScores(context, self.live), ReportTab(context, self.live)
        self.adjudicate, self.meeting = AdjudicatePanel(context), MeetingPanel(context)
        self.inbox, self.gallery = InboxPanel(context), ConfusedGallery(context, self.live)
        self.doubts = DoubtsPanel(context)
        self.tabs = fields.tabs()
        self.tabs.addTab(self.scores, "Scores")
        self.tabs.addTab(self.report, "Report")
        self.tabs.addTab(self.adjudicate, "Adjudicate")
        self.tabs.addTab(self.meeting, "Meeting")
        self.tabs.addTab(self.doubts, "Doubts")
        self.tabs.addTab(_scrolling(self.inbox), "Inbox")
        self.tabs.addTab(_scrolling(KeyList(context, self.scores.mode, _MOUSE)), "Keys")
        self.body.addWidget(OpenButtons(context))
        self.body.addWidget(self.terms)
        self.body.addWidget(self.tabs, 1)
        self.scores.findings.rater_wanted.connect(self._on_rater_wanted)
        self.scores.confusion.pair_chosen.connect(self.gallery.open)
        self.report.view.pair_chosen.connect(self.gallery.open)
        self.gallery.rater_wanted.connect(self._on_rater_in_gallery)
        self.report.rater_wanted.connect(self._on_rater_wanted)
        self.report.patch_wanted.connect(context.guarded(self._on_patch_wanted))
        self.report.view.case_chosen.connect(context.guarded(self._on_case_chosen))
        self.workspace.patch_shown.connect(self.scores.overlay.drop_index)
        self.scores.rater_changed.connect(self.scores.overlay.drop_index)
        self.workspace.structure_changed.connect(self.scores.overlay.drop_index)
        self.tabs.currentChanged.connect(lambda _: self.report.files.offer(self.scores.rater))
        self.tabs.currentChanged.connect(self._share_canvas)
        self.fronted.connect(self._share_canvas)
        self.workspace.opened.connect(self._on_opened)
        self._on_opened()

    def _share_canvas(self, *_: object) -> None:
        """One panel draws and hears the keys. Behind a tab that does neither, it is Scores."""
        working, front = (
            self.in_front and self.workspace.study is not None,
            self.tabs.currentWidget(),
        )
        owner = front if front in (self.adjudicate, self.meeting, self.doubts) else self.scores
        panels: list[StudyScores | AdjudicatePanel | MeetingPanel]
        panels = [self.scores, self.adjudicate, self.meeting]
        for panel in sorted(panels, key=lambda each: each is owner):  # the others let go first
            panel.set_active(working and panel is owner)
        if owner is self.meeting or not working:  # it holds answers that a room must not see
            GalleryDock.withdraw(self.context, self.gallery)

    def _on_opened(self) -> None:
        is_open = self.workspace.study is not None
        self.terms.setEnabled(is_open)
        self.tabs.setEnabled(is_open)
        self._share_canvas()

    def _on_rater_wanted(self, rater: str) -> None:
        if self.scores.scores and rater in self.scores.scores.rater_names:
            self.scores.choose_rater(rater)
            self.report.files.offer(rater)

    def _on_rater_in_gallery(self, rater: str) -> None:
        if self.scores.scores and rater in self.scores.scores.rater_names:
            self.scores.choose_rater(rater, stay=True)

    def _on_patch_wanted(self, name: str) -> None:
        if study := self.workspace.study:
            self.workspace.show(study.patch(name))

    def _on_case_chosen(self, case: SplitCase) -> None:
        """The patch, with the rater across the cut-off and only the cells that move the index."""
        workspace = self.workspace
        self._on_patch_wanted(case.patch)
        self.tabs.setCurrentWidget(self.scores)
        known = self.scores.scores.rater_names if self.scores.scores else []
        for name in known:
            if workspace.rater_name(name) == case.rater:
                self.scores.choose_rater(name, stay=True)
        own, theirs = (number_text(case.index, each) for each in (case.value, case.reference))
        about = f"{case.index.name} is {own} for {case.rater} and {theirs} for the reference."
        self.scores.overlay.show_index(case.index, about)


def _scrolling(content: QWidget) -> QScrollArea:
    """A tall tab must not make the others taller."""
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area
