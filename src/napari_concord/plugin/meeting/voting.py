"""Taking the room's votes on a cell while the earlier ones stay hidden."""

from collections import Counter
from enum import StrEnum
from functools import partial

from napari_concord.adjudication.ballot import NO_CELL
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.room import RoomVote
from napari_concord.api.adjudication import StudyAdjudication
from napari_concord.model.words import counted
from napari_concord.plugin.adjudication.adjudicator import Adjudicator, Poll
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.names import natural_order

_Turn = tuple[int | None, int | None]
"""Whose it was, or None for a hand; and their answer, or None if they are absent."""


class Voting(StrEnum):
    NONE = "Show the earlier votes at once"
    BY_NAME = "The room votes first, by name"
    HANDS = "The room votes first, by show of hands"


class MeetingAdjudicator(Adjudicator):
    """Until a cell is revealed, the keys that would decide it give the room's votes instead."""

    def __init__(self, context: WindowContext) -> None:
        self._voting = Voting.NONE
        self._turns: dict[object, list[_Turn]] = {}  # they wait for whoever comes back to the cell
        self._waived: set[object] = set()  # revealed with no vote
        super().__init__(context, in_meeting=True)
        context.workspace.opened.connect(self._forget)

    @property
    def votes_first(self) -> bool:
        return self._voting != Voting.NONE

    def set_voting(self, voting: Voting) -> None:
        self._voting = voting
        self._redraw()

    def hides(self, case: Case | None) -> bool:
        """Whether a cell's earlier votes are still to be revealed."""
        is_known = case and (case.room_vote or case.ruled or self._place(case) in self._waived)
        return self.votes_first and not is_known

    def poll(self) -> Poll | None:
        if not (self.adjudication and self.case and self.hides(self.case)):
            return None
        turns, name_of = self._taken(), self.workspace.rater_name
        answers: dict[int, list[str]] = {}
        for rater, answer in turns:
            if answer is not None:
                answers.setdefault(answer, []).append(name_of(rater) if rater else "")
        voter, people = self._next_voter(), len(self.adjudication.ballot.voters)
        if not self._by_name:
            prompt = f"Press an answer's key once for each hand: {len(turns)} so far."
        elif voter:
            prompt = f"What does {name_of(voter)} say now? ({len(turns) + 1} of {people})"
        else:
            prompt = "Everyone has had a turn. Reveal the earlier votes."
        return Poll(answers, prompt, can_pass=voter is not None, can_undo=bool(turns))

    def accept(self) -> None:
        if self.poll():
            self._reveal()
        else:
            super().accept()

    def reject(self) -> None:
        if self.poll():
            self._vote(NO_CELL)
        else:
            super().reject()

    def set_class(self, class_id: int) -> None:
        if self.poll():
            self._vote(class_id)
        else:
            super().set_class(class_id)

    def skip(self) -> None:
        if (poll := self.poll()) is None:
            super().skip()
        elif poll.can_pass:
            self._vote(None)

    def undo(self) -> None:
        if (poll := self.poll()) and poll.can_undo:
            self._taken().pop()
            self._redraw()
        else:
            super().undo()

    def click(self, xy: XY) -> None:
        """Where the cells are hidden, a click must not add one."""
        if self.pointed_at(xy) or not self.votes_first:
            super().click(xy)

    def right_click(self, xy: XY) -> None:
        if not self.hides(self.pointed_at(xy)):
            super().right_click(xy)

    @property
    def _by_name(self) -> bool:
        """Calling on "Rater 3" would tell the room who that is."""
        return self._voting == Voting.BY_NAME and not self.workspace.masked

    def _place(self, case: Case) -> object:
        """Unlike its key, this outlasts a change of patch."""
        return self.adjudication and self.adjudication.patch.id, case.xy

    def _taken(self) -> list[_Turn]:
        assert self.case
        return self._turns.setdefault((self._place(self.case), self._by_name), [])

    def _next_voter(self) -> int | None:
        assert self.adjudication
        done, known = {rater for rater, _ in self._taken()}, self.workspace.raters
        voters = self.adjudication.ballot.voters if self._by_name else ()
        left = [each.rater_id for each in voters if each.rater_id in known.keys() - done]
        return min(left, key=lambda rater: natural_order(known[rater].name), default=None)

    def _vote(self, answer: int | None) -> None:
        if (voter := self._next_voter()) or not self._by_name:
            self._taken().append((voter, answer))
            self._redraw()

    def _reveal(self) -> None:
        assert self.adjudication
        assert self.case
        name_of, raters = self.adjudication.ballot.answer_name, self.workspace.raters
        votes = [(rater, name_of(answer)) for rater, answer in self._taken() if answer is not None]
        if not votes:
            self._waived.add(self._place(self.case))
            self._redraw()
            return
        people = {raters[rater].name: answer for rater, answer in votes if rater}
        hands = Counter(answer for rater, answer in votes if rater is None)
        self.write(partial(StudyAdjudication.vote, hands=hands), self.case, people)
        if room := RoomVote.of(self.case.room_vote):
            self.tell(f"Recorded {counted(len(votes), 'vote')}: {room.describe()}.")

    def _forget(self) -> None:
        self._turns, self._waived = {}, set()
