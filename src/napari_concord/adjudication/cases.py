"""Each cell of a patch together with what has been decided about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import compress

import numpy as np

from napari_concord.adjudication.ballot import NO_CELL, Ballot
from napari_concord.adjudication.record import Step, detail_of, places_of
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import Rule, match
from napari_concord.model.points import Points
from napari_concord.store.history import Edit

SAME_NUCLEUS_UM = 3.0
"""A cell that is added by hand lies further than this from every other."""

_ONE_BY_ONE = (Step.ACCEPT, Step.SET_CLASS, Step.REJECT, Step.ADD)


class CellState(StrEnum):
    AT_QUORUM = "at quorum"  # waits for the one step that accepts all such cells
    CONTESTED = "contested"
    REOPENED = "reopened"  # it was decided, but the consensus has moved since
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Case:
    """One cell. It does not change; an adjudication replaces it under the same `key`."""

    key: int
    xy: tuple[float, float]
    row: int | None = None  # in the ballot; None if nobody marked it
    marked_by: int = 0
    consensus: int = NO_CELL
    class_id: int = NO_CELL  # in the reference
    decision: Edit | None = None
    consensus_then: int = NO_CELL  # when it was decided
    skipped: Edit | None = None
    comments: tuple[Edit, ...] = ()
    room_vote: Edit | None = None  # the latest

    @property
    def reopened(self) -> bool:
        """Whether the consensus has moved since the decision, and now differs from it."""
        return bool(self.decision) and self.consensus not in (self.consensus_then, self.class_id)

    @property
    def ruled(self) -> bool:
        """Whether it was looked at and decided by itself, and that decision still stands."""
        return bool(self.decision and self.decision.operation in _ONE_BY_ONE and not self.reopened)

    @property
    def state(self) -> CellState:
        if self.reopened:
            return CellState.REOPENED
        if self.class_id:
            return CellState.ACCEPTED
        if self.decision:
            return CellState.REJECTED
        return CellState.AT_QUORUM if self.consensus > 0 else CellState.CONTESTED

    @property
    def needs_decision(self) -> bool:
        return self.state in (CellState.CONTESTED, CellState.REOPENED)

    @property
    def remarks(self) -> list[str]:
        return [detail_of(each)["comment"] for each in self.comments]

    def after(self, edit: Edit, consensus: int) -> "Case":
        """With one more step noted. The class comes from the reading's points, not from here."""
        if edit.operation == Step.COMMENT:
            return replace(self, comments=(*self.comments, edit))
        if edit.operation == Step.ROOM_VOTE:
            return replace(self, room_vote=edit)
        if edit.operation == Step.SKIP:
            return replace(self, skipped=edit)
        return replace(self, decision=edit, consensus_then=consensus, skipped=None)


def cases_of(ballot: Ballot, steps: Iterable[Edit], points: Points, first_key: int) -> list[Case]:
    """The ballot's cells in order, then those of the reference that nobody marked.

    A cell that no step has touched gets the key `first_key` plus its row. Decisions outside the
    counted area stay in the log, and are no cases.
    """
    known, by_hand = _replayed(steps, points)
    counts = ballot.area.holds([case.xy for case in known.values()])
    known = dict(compress(known.items(), counts))
    free = dict.fromkeys(range(len(ballot.centres)))
    by_row = {row: known.pop(first_key + row) for row in free if first_key + row in known}
    image = ballot.patch.image
    close = Reach.of(SAME_NUCLEUS_UM, image.mpp_x, image.mpp_y)
    for added, reach in ((False, ballot.reach), (True, close)):
        rows = [row for row in free if row not in by_row]
        waiting = [case for case in known.values() if (case.key in by_hand) == added]
        for row, case in _paired(ballot, rows, waiting, reach):
            by_row[row] = known.pop(case.key)
    cases = []
    columns = ballot.centres.tolist(), ballot.marked_by.tolist(), ballot.consensus.tolist()
    for row, ((x, y), marked_by, consensus) in enumerate(zip(*columns, strict=True)):
        if row in by_row:
            case = by_row[row]
            xy = case.xy if case.class_id else (x, y)
            cases.append(replace(case, xy=xy, row=row, marked_by=marked_by, consensus=consensus))
        else:
            cases.append(Case(first_key + row, (x, y), row, marked_by, consensus))
    return cases + [case for case in known.values() if case.decision or case.class_id]


def _replayed(steps: Iterable[Edit], points: Points) -> tuple[dict[int, Case], set[int]]:
    """By key, all that the steps and the points speak of; and the keys of cells added by hand."""
    known: dict[int, Case] = {}
    by_hand = set()
    for edit in steps:
        for key, x, y, consensus in places_of(edit):
            known[key] = (known.get(key) or Case(key, (x, y))).after(edit, consensus)
            if edit.operation == Step.ADD:
                by_hand.add(key)
    for key, x, y, class_id in points[["id", "x", "y", "class_id"]].tolist():
        if key not in known:
            by_hand.add(key)
        known[key] = replace(known.get(key) or Case(key, (x, y)), xy=(x, y), class_id=class_id)
    return known, by_hand


def _paired(
    ballot: Ballot, rows: Sequence[int], cases: Sequence[Case], reach: Reach
) -> list[tuple[int, Case]]:
    if not (rows and cases):
        return []
    crowd = Crowd.of([([case.xy for case in cases], np.zeros(len(cases)))])
    partners = match((ballot.centres[rows], np.zeros(len(rows))), crowd, reach, Rule.ANY_CLASS)
    return [(rows[at], case) for at, case in zip(partners.tolist(), cases, strict=True) if at >= 0]
