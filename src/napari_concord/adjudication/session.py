"""Adjudicating one patch. Every step is saved at once, and writes only the reference's reading."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.adjudication.ballot import NO_CELL, Ballot
from napari_concord.adjudication.cases import SAME_NUCLEUS_UM, Case, CellState, cases_of
from napari_concord.adjudication.progress import (
    adjudicated_readings,
    ensure_adjudicated_rater,
)
from napari_concord.adjudication.record import VERSION, Record, Step, detail_of, places_of
from napari_concord.adjudication.room import RoomVote, Vote
from napari_concord.agreement.cells import TIED
from napari_concord.model.entities import Patch, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.points import new_points
from napari_concord.model.regions import CountedArea
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.changes import Change
from napari_concord.store.history import Edit, ReadingMoved

MAX_COMMENT_LENGTH = 2_000

OneOrMore = Case | Sequence[Case]
"""Several cells are decided as one step."""


class Adjudication:
    """Opening one writes nothing, and resumes where the last one stopped.

    `patch` is a patch, its name, or its ballot if that is at hand. With `in_meeting`, the log
    says that the steps were taken in a discrepancy meeting.
    """

    def __init__(
        self, study: Study, patch: Patch | Ballot | str, *, in_meeting: bool = False
    ) -> None:
        patch = study.patch(patch) if isinstance(patch, str) else patch
        self.ballot = patch if isinstance(patch, Ballot) else Ballot.of(study, patch)
        self.study, self.patch, self._in_meeting = study, self.ballot.patch, in_meeting
        reading = adjudicated_readings(study, patch_id=self.patch.id).get(self.patch.id)
        self.record = Record(study, reading) if reading else None
        self._first_key = secrets.randbits(62)
        self._gather()

    @property
    def finished(self) -> bool:
        return bool(self.record and self.record.reading.state == State.FINISHED)

    def at_quorum(self) -> list[Case]:
        """The consensus cells that are still to be accepted."""
        return [case for case in self.cases.values() if case.state == CellState.AT_QUORUM]

    def to_decide(self) -> list[Case]:
        """The contested cells that are still undecided, and the reopened ones.

        The most marked come first, so that stray clicks are left for last; then the skipped.
        """
        cases = [case for case in self.cases.values() if case.needs_decision]
        edits = self.record.in_force if self.record else []
        turn = {edit.uuid: number for number, edit in enumerate(edits, 1)}
        return sorted(cases, key=lambda c: (turn[c.skipped.uuid] if c.skipped else 0, -c.marked_by))

    def is_close(self, case: Case) -> bool:
        return case.row is not None and bool(self.ballot.close[case.row])

    def close_votes(self) -> list[Case]:
        """The cells that won by a single vote, and that nobody has looked at one by one."""
        cases = filter(self.is_close, self.cases.values())
        return [case for case in cases if not (case.ruled or case.reopened)]

    def case_marked_at(self, xy: tuple[float, float]) -> Case | None:
        """The cell that a rater's point stands for. In dense tissue it need not be the nearest."""
        if (row := self.ballot.row_of(xy)) is None:
            return self.nearest(xy, SAME_NUCLEUS_UM)
        return next(case for case in self.cases.values() if case.row == row)

    def nearest(self, xy: ArrayLike, within_um: float) -> Case | None:
        cases, image = list(self.cases.values()), self.patch.image
        offsets = np.array([case.xy for case in cases]).reshape(-1, 2) - np.asarray(xy, float)
        distances_um = np.hypot(*(offsets * (image.mpp_x, image.mpp_y)).T)
        near = distances_um.min(initial=np.inf) <= within_um
        return cases[int(distances_um.argmin())] if near else None

    def case_at(self, xy: tuple[float, float]) -> Case:
        """The cell that someone names by its position."""
        within_um = self.study.settings.radius_um / 2
        if case := self.nearest(xy, within_um):
            return case
        raise ConcordError(
            f"'{self.patch.name}' has no cell within {within_um:g} µm of x {xy[0]:g}, y {xy[1]:g}.",
            Remedy(command="List its cells with 'concord adjudicate cells'.", window=""),
        )

    def accept_quorum(self) -> int:
        """Accept every consensus cell, as one step; returns how many."""
        cases = self.at_quorum()
        self._decide(Step.ACCEPT_QUORUM, cases, [case.consensus for case in cases])
        return len(cases)

    def accept(self, chosen: OneOrMore) -> None:
        """With the class that most of those who marked it gave, unless it has been given one."""
        cases = self._each_now(chosen)
        class_ids = [self._usual_class(case) for case in cases]
        which = "this cell" if len(cases) == 1 else "one cell"
        if TIED in class_ids:
            raise ConcordError(f"The votes on {which}'s class are tied. Choose a class.")
        if NO_CELL in class_ids:
            raise ConcordError(f"Nobody marked {which}. Choose a class.")
        self._decide(Step.ACCEPT, cases, class_ids)

    def set_class(self, chosen: OneOrMore, class_id: int) -> None:
        cases = self._each_now(chosen)
        self._decide(Step.SET_CLASS, cases, [self._checked(class_id)] * len(cases))

    def reject(self, chosen: OneOrMore) -> None:
        cases = self._each_now(chosen)
        self._decide(Step.REJECT, cases, [NO_CELL] * len(cases))

    def take_room_vote(self, case: Case, votes: Sequence[Vote]) -> RoomVote:
        """It is only recorded: it decides nothing, and changes nobody's reading."""
        case, names = self._now(case), {each.id: each.name for each in self.study.raters()}
        for class_id in {answer for _, answer in votes} - {NO_CELL}:
            self._checked(class_id)
        vote = RoomVote.counted(self.ballot, case.row, votes, names)
        self._save(Step.ROOM_VOTE, [case], Change(), room=asdict(vote), meeting=True)
        return vote

    def skip(self, case: Case) -> None:
        """Send a cell that needs a decision to the back of the line."""
        if (case := self._now(case)).needs_decision:
            self._save(Step.SKIP, [case], Change())

    def add(self, xy: ArrayLike, class_id: int) -> Case:
        """A cell that everyone missed."""
        x, y = np.asarray(xy, dtype=float).tolist()
        if not self.patch.holds((x, y)).all():
            raise ConcordError("That point is outside the patch.")
        if not self.ballot.area.holds((x, y)).all():
            raise ConcordError("That point is outside the area that is counted.")
        if self.nearest((x, y), SAME_NUCLEUS_UM):
            raise ConcordError("There is already a cell there. Decide that one instead.")
        case = Case(secrets.randbits(62), (x, y))
        self._decide(Step.ADD, [case], [self._checked(class_id)])
        return self.cases[case.key]

    def comment(self, case: Case | None, text: str) -> None:
        """On a cell or, given None, on the whole patch."""
        text = text.strip()
        if not 0 < len(text) <= MAX_COMMENT_LENGTH:
            raise ConcordError(f"A comment has from 1 to {MAX_COMMENT_LENGTH:,} characters.")
        self._save(Step.COMMENT, [self._now(case)] if case else [], Change(), comment=text)

    def undo(self) -> Edit | None:
        """Take back the last step and return it. One from before the finish reopens the patch."""
        if not (self.record and self.record.can_undo):
            return None
        edit = self.record.done[-1]
        if self._in_meeting and "meeting" not in detail_of(edit):
            return None  # a slip in a meeting must not unpick the work that the lead did before it
        self._write(self.record.undo)
        self._gather()
        return edit

    def redo(self) -> Edit | None:
        if not (self.record and self.record.can_redo):
            return None
        self._write(self.record.redo)
        self._gather()
        return self.record.done[-1]

    def case_of(self, edit: Edit) -> Case | None:
        """The cell that a step was about, if it was about a single one."""
        places = places_of(edit)
        if len(places) != 1:
            return None
        key, x, y, _ = places[0]
        return self.cases.get(key) or self.nearest((x, y), SAME_NUCLEUS_UM)

    def must_decide(self) -> list[Case]:
        """The cells to decide that have a quorum. Left out, they would count against most."""
        return [case for case in self.to_decide() if case.consensus != NO_CELL]

    def finish(self, *, rest_by_consensus: bool = False) -> None:
        """From now on the patch counts as a reference, based on the readings of this ballot.

        With `rest_by_consensus`, undecided cells are accepted if at quorum and else rejected.
        """
        if ties := self.must_decide():
            raise ConcordError(
                f"A decision is still needed on {counted(len(ties), 'cell')} that most people "
                "marked, because the class is tied or the votes have changed."
            )
        rest = self.to_decide()
        if not rest_by_consensus and (undecided := len(rest) + len(self.at_quorum())):
            raise ConcordError(
                f"'{self.patch.name}' has {counted(undecided, 'cell')} undecided.",
                Remedy(command="Decide them, or pass --rest-by-consensus.", window="Decide them."),
            )
        self.accept_quorum()
        self._decide(Step.REJECT_REST, rest, [NO_CELL] * len(rest))
        record = self._begun()
        if not self.finished or record.reading.based_on != self.ballot.heads:
            self._write(lambda: record.finish({"based_on": self.ballot.heads}))

    def reopen_beyond(self, before: CountedArea) -> bool:
        """Reopen a finished patch if its area has gained cells that nobody decided.

        Left finished, the reference would lack them, and whoever marked them would be wrong.
        """
        undecided = [case.xy for case in (*self.at_quorum(), *self.to_decide())]
        if not (self.record and self.finished) or before.holds(undecided).all():
            return False
        self._write(self.record.reopen)
        return True

    def _now(self, case: Case) -> Case:
        """A case that the caller has held on to, as it stands after the steps since."""
        if now := self.cases.get(case.key) or self.nearest(case.xy, SAME_NUCLEUS_UM):
            return now
        raise ConcordError("That cell is no longer on the patch.")

    def _each_now(self, chosen: OneOrMore) -> list[Case]:
        cases = map(self._now, [chosen] if isinstance(chosen, Case) else chosen)
        return list({case.key: case for case in cases}.values())

    def _usual_class(self, case: Case) -> int:
        leading = NO_CELL if case.row is None else int(self.ballot.leading[case.row])
        return case.class_id if case.state == CellState.ACCEPTED or not leading else leading

    def _checked(self, class_id: int) -> int:
        if class_id not in self.ballot.classes:
            raise ConcordError("That class is not in the study.")
        return class_id

    def _decide(self, step: Step, cases: Sequence[Case], class_ids: Sequence[int]) -> None:
        if not cases:
            return
        keys = [case.key for case in cases]
        points = new_points([case.xy for case in cases], class_ids)
        points["id"] = keys
        old = self.record.points if self.record else new_points()
        change = Change(old[np.isin(old["id"], keys)], points[points["class_id"] != NO_CELL])
        self._save(step, cases, change)
        for key, class_id in zip(keys, class_ids, strict=True):
            self.cases[key] = replace(self.cases[key], class_id=class_id)

    def _save(self, step: Step, cases: Sequence[Case], change: Change, **detail: Any) -> None:
        record = self._begun()
        detail |= {"version": VERSION, "cells": [[c.key, *c.xy, c.consensus] for c in cases]}
        detail["votes"] = self.ballot.tallies(case.row for case in cases)
        if self._in_meeting:
            detail["meeting"] = True
        if record.reading.based_on is None:
            detail["based_on"] = self.ballot.heads
        self._write(lambda: record.apply(step.value, change, detail))
        for case in cases:
            self.cases[case.key] = case.after(record.done[-1], case.consensus)

    def _begun(self) -> Record:
        """An anchor serves its own round and the later ones, so the reading joins the first."""
        if self.record is None:
            if not self.ballot.voters:
                raise ConcordError(f"Nobody has finished '{self.patch.name}', so it has no votes.")
            rater = ensure_adjudicated_rater(self.study)
            first = min(each.round for each in self.ballot.seen)
            blank = self.study.reading(self.patch.id, rater.id, first)
            self.record = Record(self.study, blank)
            if blank.head:
                self._gather()
                raise ReadingMoved(
                    "This patch was begun in another window, so the last step was not saved. "
                    "Check the cells as they now stand, and repeat it."
                )
        return self.record

    def _write(self, save: Callable[[], None]) -> None:
        try:
            save()
        except ReadingMoved:
            self._gather()
            raise

    def _gather(self) -> None:
        record = self.record
        steps, points = (record.in_force, record.points) if record else ([], new_points())
        cases = cases_of(self.ballot, steps, points, self._first_key)
        self.cases = {case.key: case for case in cases}
