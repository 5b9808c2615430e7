"""The Campaign tab of the Study dock: from sets to merged results."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_concord.campaign.status import CampaignStatus
from napari_concord.campaign.to_do import Step, Task
from napari_concord.model.messages import for_window
from napari_concord.plugin import launch
from napari_concord.plugin.campaign.attention import ConflictsSection, FlagsSection
from napari_concord.plugin.campaign.packets import PacketsSection
from napari_concord.plugin.campaign.progress import ProgressSection
from napari_concord.plugin.campaign.qualification import QualificationSection
from napari_concord.plugin.campaign.section import CampaignSection
from napari_concord.plugin.campaign.set_up import SetUpDialog
from napari_concord.plugin.campaign.sets import SetsSection
from napari_concord.plugin.campaign.team import TeamSection
from napari_concord.plugin.campaign.to_do import ToDoSection, Way
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.dock import Dock, section
from napari_concord.plugin.widgets.text import label

_EVERY_MS = 3000


class CampaignPanel(QWidget):
    """It reads the study only while it is on screen."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.workspace = context.workspace
        self.status: CampaignStatus | None = None
        self._stale = True
        self._dock: Dock | None = None
        self._job = context.job(report=False)
        self.summary, self.notices = label(bold=True), label()
        self.conflicts, self.flags = ConflictsSection(context), FlagsSection(context)
        self.sets, self.team = SetsSection(context), TeamSection(context)
        self.progress, self.packets = ProgressSection(context), PacketsSection(context)
        self.qualification = QualificationSection(context)
        self.to_do = ToDoSection(context, self._ways(context))
        self.sections = {
            self.to_do: section("Still to do", self.to_do, expanded=True),
            self.conflicts: section("Conflicts", self.conflicts, expanded=True),
            self.sets: section("1  Sets", self.sets),
            self.team: section("2  Team and queues", self.team),
            self.qualification: section("3  Qualification", self.qualification),
            self.packets: section("4  Packets", self.packets),
            self.progress: section("5  Progress", self.progress),
            self.flags: section("Unusable", self.flags),
        }
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.setSpacing(2)
        for widget in (self.summary, self.notices, *self.sections.values()):
            layout.addWidget(widget)
        layout.addStretch()
        self.sections[self.conflicts].heading.toggled.connect(lambda _: self.conflicts.put_away())
        self.progress.round.activated.connect(lambda _: self._on_changed())
        self._job.failed.connect(self._notify)
        self.workspace.opened.connect(self._on_opened)
        self.workspace.structure_changed.connect(self._on_changed)
        self.workspace.readings_changed.connect(self._on_changed)
        timer = QTimer(self, interval=_EVERY_MS)
        timer.timeout.connect(self.catch_up)
        timer.start()
        self._on_opened()

    def _ways(self, context: WindowContext) -> dict[Step, Way]:
        def unfolding(content: CampaignSection) -> Way:
            return "Show", lambda _: self.unfold(content)

        def to_candidate(task: Task) -> None:
            self.unfold(self.qualification)
            self.qualification.choose(next(iter(task.raters), None))

        def in_packets(choose: Callable[[], object], _: Task) -> None:
            self.unfold(self.packets)
            choose()

        return {
            Step.SET_UP: ("Set up…", lambda _: SetUpDialog(context, self._on_set_up).open()),
            Step.TEAM: unfolding(self.team),
            Step.SHARE: ("Share", lambda task: self.to_do.share(task)),
            Step.QUALIFICATION: ("Show", to_candidate),
            Step.WRITE: ("Write…", partial(in_packets, self.packets.write_for_all)),
            Step.MERGE: ("Merge…", partial(in_packets, self.packets.choose_files)),
            Step.PROGRESS: unfolding(self.progress),
            Step.CONFLICTS: unfolding(self.conflicts),
            Step.FLAGS: unfolding(self.flags),
            Step.REVIEW: ("Review", lambda _: launch.show_dock(context, "Review")),
        }

    def unfold(self, content: CampaignSection | None) -> None:
        """Of the numbered steps, only this one stays open."""
        for each in (self.sets, self.team, self.qualification, self.packets, self.progress):
            self.sections[each].heading.setChecked(each is content)
        if content:
            self.sections[content].heading.setChecked(True)

    def _on_set_up(self, outcome: str) -> None:
        self.unfold(None)
        self.to_do.bar.say(outcome)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._follow_dock()
            self._on_fronted(event.type() == QEvent.Type.Show)
        return super().event(event)

    def _follow_dock(self) -> None:
        """A dock that another one covers still counts as visible to Qt."""
        holder = self.parentWidget()
        while holder and not isinstance(holder, Dock):
            holder = holder.parentWidget()
        if isinstance(holder, Dock) and self._dock is None:
            self._dock = holder
            holder.fronted.connect(self._on_fronted)

    def _on_fronted(self, in_front: bool) -> None:
        if in_front:
            self.catch_up()
        elif self.workspace.study:
            self.conflicts.put_away()

    def catch_up(self) -> None:
        study, status = self.workspace.study, self.status
        on_screen = self.isVisible() and (self._dock is None or self._dock.in_front)
        if study and self.workspace.is_lead and on_screen and not self._job.running:
            campaign, round = self.workspace.actions.campaign, self.progress.round.currentData()
            since = None if self._stale else status
            self._job.start(lambda _: campaign.status(round, since=since), self._show)

    def _on_opened(self) -> None:
        self.status = None
        self.progress.round.clear()
        self.summary.setText("Reading the study…" if self.workspace.study else "Open a study.")
        for widget in (self.notices, *self.sections.values()):
            widget.hide()
        self._on_changed()

    def _on_changed(self) -> None:
        self._stale = True
        self._job.cancel()
        if self.status and self.workspace.masked:
            self._show_sections(self.status)  # true names must not wait for the worker
        self.catch_up()

    def _show(self, status: CampaignStatus) -> None:
        if self.status is None:
            self._unfold_next_step(status)
        self.status, self._stale = status, False
        plan = status.campaign.plan if status.campaign else None
        self.summary.setText(
            f"Round {self.workspace.settings.round}: {plan}."
            if plan
            else "No campaign yet: everyone reads every patch."
        )
        self._notify("\n".join(f"⚠ {for_window(notice)}" for notice in status.notices))
        self._show_sections(status)

    def _show_sections(self, status: CampaignStatus) -> None:
        waiting = {
            self.conflicts: status.conflicts,
            self.flags: status.flags,
            self.to_do: status.to_do,
        }
        for content, fold in self.sections.items():
            content.show_status(status)
            fold.setVisible(content not in waiting or bool(waiting[content]))
        self.sections[self.conflicts].heading.setText(f"Conflicts ({len(status.conflicts):,})")
        self.sections[self.flags].heading.setText(f"Flagged as unusable ({len(status.flags):,})")

    def _notify(self, text: str) -> None:
        self.notices.setText(text)
        self.notices.setVisible(bool(text))

    def _unfold_next_step(self, status: CampaignStatus) -> None:
        unsplit = status.sets[None] == status.sets.total()
        # With nothing done by hand yet, the list's one button is the way.
        self.unfold(self.progress if status.campaign else None if unsplit else self.team)
