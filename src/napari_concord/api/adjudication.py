"""A study's adjudication and discrepancy meetings."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TypeAlias, cast

import pandas as pd

from napari_concord.adjudication import agenda as agendas
from napari_concord.adjudication.agenda import Agenda, Topic
from napari_concord.adjudication.ballot import NO_CELL
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.examples import save_example
from napari_concord.adjudication.log import cell_table, decision_log, describe, write_log
from napari_concord.adjudication.majority import uncontested
from napari_concord.adjudication.progress import status_table
from napari_concord.adjudication.room import MAX_HANDS, Vote
from napari_concord.adjudication.session import Adjudication
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.minutes import write_minutes
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.model.outputs import check_output
from napari_concord.model.progress import stage, tracked
from napari_concord.model.reporting import current_progress, tell
from napari_concord.render.csv import checked_csv
from napari_concord.store import Study as Store

PatchGiven: TypeAlias = str | Adjudication
CellGiven: TypeAlias = tuple[float, float] | Case
CellsGiven: TypeAlias = CellGiven | Sequence[CellGiven]


class StudyAdjudication:
    """What `study.adjudication` offers.

    A `patch` is a name, or what `open` returned. A `cell` is an (x, y) in image pixels, within
    half the study's radius of the cell. Like a click, each step is saved as it is taken.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def status(self) -> pd.DataFrame:
        """The patches that several people read, by id: patch, set, people, status and cells."""
        return status_table(self._store)

    def open(self, patch: PatchGiven, *, in_meeting: bool = False) -> Adjudication:
        """Count a patch's votes once for many steps, which `in_meeting` logs as a meeting's."""
        if isinstance(patch, Adjudication):
            return patch
        return Adjudication(self._store, patch, in_meeting=in_meeting)

    def cells(self, patch: PatchGiven) -> pd.DataFrame:
        """A row for each cell: x, y, state, class, marked_by, votes, comments and close."""
        return cell_table(self.open(patch))

    def accept_quorum(self, patch: PatchGiven) -> int:
        """Accept every consensus cell, as one step. Returns how many."""
        return self.open(patch).accept_quorum()

    def accept(self, patch: PatchGiven, cell: CellsGiven, cell_class: str | None = None) -> None:
        """Keep a cell, by default with the class that most of those who marked it gave.

        A list of cells is one step.
        """
        opened, cases = self._all_found(patch, cell)
        if cell_class is None:
            opened.accept(cases)
        else:
            opened.set_class(cases, self._store.cell_class(cell_class).id)

    def reject(self, patch: PatchGiven, cell: CellsGiven) -> None:
        """Leave a cell out of the reference. A list of cells is one step."""
        Adjudication.reject(*self._all_found(patch, cell))

    def vote(
        self,
        patch: PatchGiven,
        cell: CellGiven,
        people: Mapping[str, str] | None = None,
        *,
        hands: Mapping[str, int] | None = None,
    ) -> int:
        """Record how a meeting voted before it saw the earlier votes; it decides nothing.

        `people` gives each person's answer, a class or "not marked"; or else `hands` gives each
        answer's count. Returns how many changed their mind: for hands, at least so many did.
        """
        store, (opened, case) = self._store, self._found(patch, cell)

        def answer(name: str) -> int:
            return NO_CELL if folded(name) == NOT_MARKED else store.cell_class(name).id

        votes: list[Vote] = [(store.rater(who).id, answer(a)) for who, a in (people or {}).items()]
        for name, count in (hands or {}).items():
            if not 0 <= count <= MAX_HANDS:
                raise ConcordError(f"An answer has from 0 to {MAX_HANDS:,} hands, not {count:,}.")
            votes += [(None, answer(name))] * count
        return opened.take_room_vote(case, votes).changed

    def skip(self, patch: PatchGiven, cell: CellGiven) -> None:
        """Send a cell that waits for a decision to the back of the line."""
        Adjudication.skip(*self._found(patch, cell))

    def add(self, patch: PatchGiven, xy: tuple[float, float], cell_class: str) -> Case:
        """Add a cell that everyone missed, and return it."""
        return self.open(patch).add(xy, self._store.cell_class(cell_class).id)

    def comment(self, patch: PatchGiven, text: str, cell: CellGiven | None = None) -> None:
        """Comment on a cell or, with none, on the whole patch."""
        opened, case = (self.open(patch), None) if cell is None else self._found(patch, cell)
        opened.comment(case, text)

    def undo(self, patch: PatchGiven) -> str | None:
        """Take back the last step, and say what it was. One from before the finish reopens the
        patch. In a meeting, only a meeting's steps are taken back.
        """
        opened = self.open(patch)
        edit = opened.undo()
        return describe(edit, opened.ballot.classes) if edit else None

    def redo(self, patch: PatchGiven) -> str | None:
        """Take the last undone step again, and say what it was."""
        opened = self.open(patch)
        edit = opened.redo()
        return describe(edit, opened.ballot.classes) if edit else None

    def finish(self, patch: PatchGiven, *, rest_by_consensus: bool = False) -> None:
        """Let the patch count as a reference.

        With `rest_by_consensus`, undecided cells are accepted if at quorum and else rejected.
        """
        self.open(patch).finish(rest_by_consensus=rest_by_consensus)

    def finish_all(self, *, keep_close: bool = False, dry_run: bool = False) -> pd.DataFrame:
        """Finish by majority every patch that has no contested cell, all or nothing.

        `keep_close` also leaves those where a cell won by a single vote. Returns a row for each
        patch that was unfinished: patch, finished, and its contested and close cells.
        """
        counting, saving = (stage(current_progress(), number, 2) for number in range(2))
        ready, table = uncontested(self._store, keep_close, counting)
        if not dry_run:  # the votes were counted first, so that nobody's click waits for that
            with all_or_nothing(self._store):
                for each in tracked(ready, saving):
                    each.finish(rest_by_consensus=True)
        return table

    def save_example(self, patch: PatchGiven, cell: CellGiven) -> bool:
        """Put an accepted cell's picture in its class's guideline. False if it is there already."""
        opened, case = self._found(patch, cell)
        is_new = save_example(self._store, opened.patch, case)
        if is_new and agendas.blind_controls(self._store, [opened.patch.id]):
            tell("That cell is on a blind control, so its picture gives annotators an answer.")
        return is_new

    def log(self) -> pd.DataFrame:
        """Who decided what: a row for each cell of each step, the undone ones too."""
        return decision_log(self._store, current_progress())

    def write_log(self, path: str | os.PathLike[str]) -> int:
        """Write the `log` as CSV. Returns the number of rows."""
        return write_log(self._store, checked_csv(path), current_progress())

    def gather_agenda(
        self,
        answers: Names = (),
        *,
        most_agreeing: float = Topic.most_agreeing,
        most_cells: int = Topic.most_cells,
        with_decided: bool = False,
        with_blind: bool = False,
    ) -> Agenda:
        """The most evenly split cells of all patches, for a meeting. Nothing is written.

        Up to two `answers`, each a class or "not marked", must be among a cell's two commonest,
        and no answer may have a share of the people above `most_agreeing`. `with_decided` also
        takes cells that were decided one by one, and `with_blind` the controls still blind.
        """
        topic = Topic(name_list(answers), most_agreeing, most_cells, with_decided, with_blind)
        return agendas.gather_agenda(self._store, topic, current_progress())

    def keep_agenda(self, agenda: Agenda) -> None:
        """Make it the agenda that the Meeting tab takes up, and that the minutes follow."""
        if not agenda.items:
            raise ConcordError("No cell fits, so the last agenda stays. Allow a wider split.")
        with all_or_nothing(self._store):
            agendas.keep_agenda(self._store, agenda)

    def last_agenda(self) -> Agenda | None:
        """The agenda that was last kept."""
        return agendas.last_agenda(self._store)

    def expose(self, patches: Names) -> list[str]:
        """Record that patches were shown with their answers, so that none is served as a blind
        control again. Returns the names of the controls that were blind until now.
        """
        with all_or_nothing(self._store):
            ids = [self._store.patch(name).id for name in name_list(patches)]
            return [patch.name for patch in agendas.expose(self._store, ids)]

    def write_minutes(
        self,
        path: str | os.PathLike[str],
        agenda: Agenda | None = None,
        *,
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        """Write a meeting's decisions as HTML, by default the last one's, and expose its controls.

        `aliases` maps true names to those to print in their place.
        """
        check_output(path)
        if (agenda := agenda or self.last_agenda()) is None:
            raise ConcordError(
                f"{self._store.location} has had no meeting.",
                Remedy(
                    command="Hold one in the Review dock, or use 'concord adjudicate agenda'.",
                    window="Press “Gather the agenda”.",
                ),
            )
        tell(*write_minutes(self._store, agenda, Path(path), aliases, current_progress()))
        agendas.keep_agenda(self._store, agenda)

    def _found(self, patch: PatchGiven, cell: CellGiven) -> tuple[Adjudication, Case]:
        opened = self.open(patch)
        return opened, cell if isinstance(cell, Case) else opened.case_at(cell)

    def _all_found(self, patch: PatchGiven, given: CellsGiven) -> tuple[Adjudication, list[Case]]:
        opened = self.open(patch)
        is_one = isinstance(given, Case) or any(isinstance(each, Real) for each in given)
        cells = cast(Sequence[CellGiven], [given] if is_one else given)
        return opened, [self._found(opened, cell)[1] for cell in cells]


class AdjudicationActions(StudyBase):
    @property
    def adjudication(self) -> StudyAdjudication:
        """Deciding cells, and holding meetings."""
        return StudyAdjudication(self._store)
