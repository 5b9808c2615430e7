"""The votes that a meeting takes on a cell before it sees the earlier ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from napari_concord.adjudication.ballot import Ballot
from napari_concord.adjudication.record import detail_of
from napari_concord.model.errors import ConcordError
from napari_concord.store.history import Edit

MAX_HANDS = 1_000

Vote = tuple[int | None, int]
"""A person's id, or None for a raised hand, and a class id or `NO_CELL`."""


@dataclass(frozen=True)
class RoomVote:
    """As it is stored. Names are those of the day, so that later repairs leave it as it was."""

    tally: str
    answers: Sequence[tuple[str | None, str]]  # who, if they were named, and what they said
    compared: int  # of the votes, those that could be set against an earlier one
    changed: int
    by_name: bool  # a show of hands only tells how many changed their mind at the least

    @classmethod
    def counted(
        cls, ballot: Ballot, row: int | None, votes: Sequence[Vote], names: Mapping[int, str]
    ) -> Self:
        """Hands are taken to be those of people who read the patch, unless there are more."""
        who = [rater for rater, _ in votes if rater is not None]
        if not 0 < len(votes) <= MAX_HANDS:
            raise ConcordError(f"A room has from 1 to {MAX_HANDS:,} votes.")
        if len(set(who)) not in (0, len(votes)):
            raise ConcordError("Give each person one vote, or count hands with no names.")
        earlier, now = ballot.answers(row), Counter(answer for _, answer in votes)
        if who:
            said = {rater: answer for answer, raters in earlier.items() for rater in raters}
            pairs = [(said[rater], answer) for rater, answer in votes if rater in said]
            compared, changed = len(pairs), sum(then != answer for then, answer in pairs)
        else:
            compared = min(len(votes), len(ballot.voters))
            changed = compared - sum(min(n, len(earlier.get(a, ()))) for a, n in now.items())
        answers = [(names[r] if r is not None else None, ballot.answer_name(a)) for r, a in votes]
        return cls(ballot.worded(now), answers, compared, changed, bool(who))

    @classmethod
    def of(cls, edit: Edit | None) -> Self | None:
        stored = detail_of(edit).get("room") if edit else None
        return cls(**stored) if stored else None

    def describe(self) -> str:
        """As in "tumor 4, other 1; 2 of 5 changed their mind"."""
        least = "at least " * (not self.by_name)
        change = f"; {least}{self.changed} of {self.compared} changed their mind"
        return self.tally + change * bool(self.compared)
