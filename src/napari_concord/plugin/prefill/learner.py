"""The window's one learning job, and what the study's model has learned."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from psygnal import Signal
from qtpy.QtCore import QObject

from napari_concord.api.learning import Learning
from napari_concord.campaign.opened_packet import is_packet_study
from napari_concord.campaign.plan import campaign_of
from napari_concord.detector.regions import Box
from napari_concord.detector.states import States
from napari_concord.model.messages import Message
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.plugin.context import WindowContext


class Learner(QObject):
    """One for each window. It runs the quick tier and then the slow one."""

    changed = Signal()  # `learning`, `notices`, or which tier is running
    tier_ended = Signal(bool)  # whether it ran to its end; the next has then begun

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.learning: Learning | None = None  # None until there is a state, or someone asks
        self.notices: list[str] = []
        self.is_quick = False  # the quick tier is running
        self.allowed = False  # whoever is at the window may choose the pre-fill, and see it learn
        self.job, self._reading = context.job(report=False), context.job(report=False)
        self._choosing = context.job()
        self._workspace = workspace = context.workspace
        self._wanted = False
        self._rater_id: int | None = None
        self._checked: dict[str, list[Box]] = {}  # by that rater, and not yet learned from
        self.job.failed.connect(self._on_failed)
        workspace.opened.connect(self._on_opened)
        workspace.structure_changed.connect(self._catch_up)
        workspace.readings_changed.connect(self.follow_readings)
        self._on_opened()

    @classmethod
    def of(cls, context: WindowContext) -> "Learner":
        return context.findChild(cls) or cls(context)

    @property
    def state(self) -> str | None:
        """The name of the one in use."""
        return self.learning.state if self.learning else None

    def learn(self, fields: Sequence[Box] = (), start: Path | None = None) -> None:
        """`fields` of the open reading are fully marked. A slow tier gives way to this."""
        workspace, editor = self._workspace, self._workspace.editor
        if not self.allowed:
            return
        if editor and fields:
            if editor.reading.rater_id != self._rater_id:
                self._rater_id, self._checked = editor.reading.rater_id, {}
            self._checked.setdefault(editor.patch.name, []).extend(fields)
        rater = workspace.raters.get(self._rater_id or 0)
        checked = {patch: list(own) for patch, own in self._checked.items() if rater}
        name = rater.name if rater else None
        learn = partial(workspace.actions.learn, checked=checked, rater=name)
        self.notices = []
        self._start(partial(learn, start=start, quick=True), quick=True)

    def stop(self) -> None:
        if self.job.running:
            self.job.cancel()
            self._end(False)

    def use_state(self, name: str | None) -> None:
        """Whatever is being learned would take its place, so that stops."""
        self.stop()
        self.notices = []
        use_state = self._workspace.actions.use_state
        self._choosing.start(lambda _: use_state(name), self._show)

    def look(self) -> None:
        """Read the curve and the states, even if nothing has been learned yet."""
        self._wanted = True
        self._catch_up()

    def follow_readings(self) -> None:
        """The curve gains a point with each finished reading."""
        if self._wanted:
            self._catch_up()

    def _start(self, learn: Callable[[], Learning], quick: bool) -> None:
        def work(progress: Progress) -> tuple[Learning, list[str]]:
            notices: list[str] = []
            with reporting(progress, notices.append):
                return learn(), notices

        self.is_quick = quick
        self.job.start(work, self._on_learned)
        self.changed.emit()

    def _on_learned(self, outcome: tuple[Learning, list[str]]) -> None:
        self._reading.cancel()
        self.learning, notices = outcome
        # That a state is worse must not wait for a glance at the dock.
        if worse := list(filter(_is_about_a_state, notices)):
            self._workspace.told.emit(worse)
        self.notices = [n for n in dict.fromkeys([*notices, *self.notices]) if n not in worse]
        if self.is_quick:
            self._checked = {}
            self._start(self._workspace.actions.learn, quick=False)
        self._end(True)

    def _on_failed(self, message: str) -> None:
        self.notices, self._checked = [message], {}
        self._end(False)

    def _end(self, completed: bool) -> None:
        self.is_quick = False
        self.changed.emit()
        self.tier_ended.emit(completed)

    def _on_opened(self) -> None:
        self.learning, self.notices, self._checked = None, [], {}
        self.is_quick = self._wanted = False
        self._catch_up()

    def _catch_up(self) -> None:
        workspace, study = self._workspace, self._workspace.study
        self.allowed = study is not None and (
            workspace.is_lead or not (campaign_of(workspace.settings) or is_packet_study(study))
        )
        if not (study and self.allowed):
            self.stop()
            self._reading.cancel()
            self.learning, self.notices = None, []
        else:
            learning, wanted = workspace.actions.learning, self._wanted
            self._reading.start(
                lambda _: learning() if wanted or States(study).entries else None, self._show
            )
        self.changed.emit()

    def _show(self, learning: Learning | None) -> None:
        self.learning = learning
        self.changed.emit()


def _is_about_a_state(notice: str) -> bool:
    return isinstance(notice, Message) and any(each.about == "state" for each in notice.remedies)
