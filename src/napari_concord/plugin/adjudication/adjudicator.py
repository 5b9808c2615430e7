"""The shown patch's adjudication and the cell in hand: what Adjudicate and Meeting share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from psygnal import Signal

from napari_concord.adjudication.ballot import NO_CELL, Ballot
from napari_concord.adjudication.cases import SAME_NUCLEUS_UM, Case
from napari_concord.adjudication.log import describe
from napari_concord.adjudication.masking import masked
from napari_concord.adjudication.progress import AdjudicationProgress, progress_by_patch
from napari_concord.adjudication.record import votes_of
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.adjudication import StudyAdjudication
from napari_concord.model.entities import Patch
from napari_concord.model.progress import Progress
from napari_concord.plugin.adjudication.markers import draw_cases
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.store import Study
from napari_concord.store.history import Edit, ReadingMoved

T = TypeVar("T")

WIDEST_KEPT_UM = 250.0  # a user's own zoom is kept from cell to cell, up to this

_CLOSE_UP_UM = 90.0
_POINTING_PX = 10
_NOTHING_TO_UNDO = "There is nothing to undo on this patch."


class Poll(NamedTuple):
    """A meeting's vote on the cell in hand, while it is being taken."""

    answers: Mapping[int, list[str]]  # by class id or `NO_CELL`; a raised hand has an empty name
    prompt: str
    can_pass: bool
    can_undo: bool


class Adjudicator:
    """While active it follows the workspace's patch, and draws that patch's cells."""

    changed = Signal()
    arrived = Signal()  # another patch's cells are ready
    leaving = Signal()  # `case` is about to be another
    centred = Signal()  # `case` was brought to the middle of the view
    settled = Signal(Case)  # that cell was decided or skipped
    passed = Signal()  # the user moves on without a step
    comment_wanted = Signal()

    def __init__(self, context: WindowContext, *, in_meeting: bool = False) -> None:
        self.context, self._in_meeting = context, in_meeting
        self.workspace = workspace = context.workspace
        self.adjudication: Adjudication | None = None
        self.news: frozenset[int] = frozenset()  # whose readings came after the finish
        self.why_not = ""  # there is no adjudication
        self.active = False
        self._key: int | None = None
        self._last_class_id: int | None = None
        self._told = ""
        self._markers = context.canvas.markers("meeting" if in_meeting else "adjudication")
        self._job = context.job(report=False)
        self._job.failed.connect(self._on_failed)
        workspace.patch_shown.connect(self._restart)
        workspace.closing.connect(self._drop)
        workspace.structure_changed.connect(self._on_structure_changed)
        LiveScores.of(context).changed.connect(self.reload)

    @property
    def case(self) -> Case | None:
        adjudication, key = self.adjudication, self._key
        return adjudication.cases.get(key) if adjudication and key is not None else None

    @property
    def votes_first(self) -> bool:
        """Whether a room has yet to vote, so that only the cell in hand may be shown."""
        return False

    def hides(self, case: Case | None) -> bool:
        return False

    def poll(self) -> Poll | None:
        return None

    def aliases(self) -> dict[str, str]:
        workspace = self.workspace
        return {each.name: workspace.rater_name(each.id) for each in workspace.raters.values()}

    def masked(self, text: str) -> str:
        """For what people typed, and for who did something."""
        return masked(text, self.aliases()) if self.workspace.masked else text

    def set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self._restart()

    def reload(self) -> None:
        """Count the votes again, in the background. The cell in hand stays so."""
        study, patch = self.workspace.study, self.workspace.patch
        if self.active and study and patch:
            self._job.start(partial(_count, study, patch), self._on_counted)

    def show(self, case: Case | None, *, centre: bool = True) -> None:
        """Take a cell in hand or, given None, step back to the whole patch."""
        if (case.key if case else None) != self._key:
            self.leaving.emit()
        first, self._key = self._key is None, case.key if case else None
        view = self.context.canvas.view
        if centre and case and self.adjudication:
            width_um = np.ptp(view.box(), axis=0).min() * view.frame.um_per_px
            zoom_in = width_um > (_CLOSE_UP_UM if first else WIDEST_KEPT_UM)
            view.centre_on(case.xy, _CLOSE_UP_UM if zoom_in else None)
            if not (self._in_meeting or self._told):  # or they would pass for the last cell's
                self.tell(f"Votes: {self.adjudication.ballot.tally(case.row)}.")
        elif centre:
            self.context.canvas.fit_patch()
        self._redraw()
        if centre:
            self.centred.emit()

    def tell(self, text: str) -> None:
        """A hint, after what the step that led here did."""
        self.workspace.hint.emit(f"{self._told} {text}".strip())

    def telling(self, text: str, move_on: Callable[[], object]) -> None:
        """Say what a step did, and keep that ahead of any hint that moving on gives."""
        self._told = text
        try:
            self.tell("")
            move_on()
        finally:
            self._told = ""

    def accept(self) -> None:
        self._settle(StudyAdjudication.accept)

    def reject(self) -> None:
        self._settle(StudyAdjudication.reject)

    def set_class(self, class_id: int) -> None:
        self._last_class_id = class_id
        self._settle(partial(StudyAdjudication.accept, cell_class=self._class_name(class_id)))

    def decide_many(self, cases: Sequence[Case], class_id: int | None) -> None:
        """As one step. `NO_CELL` rejects them, and None accepts each as it was voted."""
        if class_id == NO_CELL:
            self.write(StudyAdjudication.reject, cases)
        else:
            self.write(
                StudyAdjudication.accept, cases, self._class_name(class_id) if class_id else None
            )
        self.tell(self.last_step())

    def last_step(self) -> str:
        """As a sentence, with the votes if it was about one cell."""
        assert self.adjudication
        assert self.adjudication.record
        edit = self.adjudication.record.done[-1]
        said, votes = describe(edit, self.adjudication.ballot.classes), votes_of(edit)
        tally = f" Its votes: {votes[0]}." if len(votes) == 1 else ""
        return f"{said[0].upper()}{said[1:]}.{tally}"

    def skip(self) -> None:
        """Only a cell to decide has a line to go to the back of; a meeting has its agenda."""
        if self.case and self.case.needs_decision and not self._in_meeting:
            self._settle(StudyAdjudication.skip)
        elif self.adjudication:
            self.passed.emit()

    def comment(self, text: str) -> None:
        if self.adjudication:
            self.write(StudyAdjudication.comment, text, self.case)

    def undo(self) -> None:
        adjudication = self.adjudication
        if not (adjudication and adjudication.record and adjudication.record.done):
            self.tell(_NOTHING_TO_UNDO)
            return
        edit, finished = adjudication.record.done[-1], adjudication.finished
        if said := self.write(StudyAdjudication.undo):
            reopened = finished and not adjudication.finished
            again = " The patch counts again once you finish it." * reopened
            self._show_step(f"Undone: {self.masked(said)}.{again}", edit)
        else:
            self.tell(_NOTHING_TO_UNDO)

    def redo(self) -> None:
        record = self.adjudication.record if self.adjudication else None
        if record and (said := self.write(StudyAdjudication.redo)):
            self._show_step(f"Redone: {self.masked(said)}.", record.done[-1])

    def save_example(self) -> None:
        if (adjudication := self.adjudication) and (case := self._in_hand()):
            new = self.workspace.actions.adjudication.save_example(adjudication, case)
            self.workspace.refresh()
            name = adjudication.ballot.answer_name(case.class_id)
            self.tell(f"{'Saved to' if new else 'Already in'} the guideline for {name}.")

    def pointed_at(self, xy: XY, um_per_screen_px: float | None = None) -> Case | None:
        canvas = self.context.canvas
        pixel_um = um_per_screen_px or canvas.view.frame.um_per_px / canvas.view.zoom
        within_um = max(SAME_NUCLEUS_UM, canvas.marker_um * 0.75, _POINTING_PX * pixel_um)
        return self.adjudication.nearest(xy, within_um) if self.adjudication else None

    def click(self, xy: XY) -> None:
        """Take the cell there in hand or, where there is none, add one."""
        adjudication, case = self.adjudication, self.pointed_at(xy)
        if case:
            self.show(case, centre=False)
        elif adjudication and (classes := adjudication.ballot.classes):
            class_id = self._last_class_id if self._last_class_id in classes else min(classes)
            assert class_id is not None
            self.leaving.emit()
            added = self.write(StudyAdjudication.add, xy, self._class_name(class_id))
            self.show(added, centre=False)
            change = " A class's key changes that." * (len(classes) > 1)
            self.tell(f"Added as {classes[class_id].name}.{change}")

    def right_click(self, xy: XY) -> None:
        if case := self.pointed_at(xy):
            self.show(case, centre=False)
            self.write(StudyAdjudication.reject, case)

    def write(self, step: Callable[..., T], *args: object) -> T:
        """Call a method of `StudyAdjudication` on the shown patch, and let the window catch up."""
        assert self.adjudication
        adjudication = self.adjudication
        before = adjudication.record is None, adjudication.finished
        try:
            outcome = step(self.workspace.actions.adjudication, adjudication, *args)
        except ReadingMoved:
            self._redraw()
            raise
        self.workspace.problem.emit("")
        self._redraw()
        if adjudication.finished or before != (False, False):
            self.workspace.refresh(readings=True)
        return outcome

    def _in_hand(self) -> Case | None:
        if self.adjudication and self.case is None:
            self.tell("No cell is chosen. Click one, or step to the next.")
        return self.case

    def _settle(self, decide: Callable[..., None]) -> None:
        if self.adjudication and (case := self._in_hand()):
            self.write(decide, case)
            self.telling(self.last_step(), lambda: self.settled.emit(case))

    def _class_name(self, class_id: int) -> str:
        """A class that was merged away has none, and is refused."""
        return next((each.name for each in self.workspace.classes if each.id == class_id), "")

    def _show_step(self, text: str, edit: Edit) -> None:
        case = self.adjudication.case_of(edit) if self.adjudication else None
        self.telling(text, lambda: self.show(case))

    def _restart(self) -> None:
        if not (self.active or self.adjudication or self.why_not):
            return  # a tab that is not in front adds nothing to a change of patch
        self._drop()
        self.why_not = "Counting the votes…" if self.active and self.workspace.patch else ""
        self._redraw()
        self.reload()

    def _drop(self) -> None:
        self.leaving.emit()
        self._job.cancel()
        self.adjudication, self._key, self.news = None, None, frozenset()

    def _on_structure_changed(self) -> None:
        if self.active:
            self.changed.emit()  # a name must be masked at once, not after the count
            self.reload()

    def _on_counted(self, counted: tuple[Ballot, AdjudicationProgress | None]) -> None:
        (ballot, stored), study = counted, self.workspace.study
        assert study
        if not ballot.voters:
            self._on_failed("Nobody has finished this patch, so it has no votes.")
            return
        first, held = self.adjudication is None, self.case
        self.news = stored.news if stored else frozenset()
        if not self._is_current(ballot, stored):
            # Here and not in the worker, so that it has every step that was taken meanwhile.
            fresh = self.adjudication = Adjudication(study, ballot, in_meeting=self._in_meeting)
            case = fresh.nearest(held.xy, study.settings.radius_um / 2) if held else None
            self._key = case.key if case else None
        self._redraw()
        if first:
            self.arrived.emit()

    def _is_current(self, ballot: Ballot, stored: AdjudicationProgress | None) -> bool:
        if self.adjudication is None or self.adjudication.ballot.terms != ballot.terms:
            return False
        record = self.adjudication.record
        known = {edit.uuid for edit in record.log} if record else set()
        return stored is None or stored.reading.head in known

    def _on_failed(self, message: str) -> None:
        self._drop()
        self.why_not = message
        self._redraw()

    def _redraw(self) -> None:
        if self.adjudication:
            cases = self.adjudication.cases.values()
            shown = (c for c in cases if c.ruled) if self.votes_first else cases
            draw_cases(self._markers, self.adjudication, shown, self.case)
        else:
            self._markers.clear()
        self.changed.emit()


def _count(
    study: Study, patch: Patch, _progress: Progress
) -> tuple[Ballot, AdjudicationProgress | None]:
    return Ballot.of(study, patch), progress_by_patch(study, patch_id=patch.id).get(patch.id)
