"""A study's adjudication and discrepancy meetings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from napari_concord.adjudication import agenda as agendas
from napari_concord.adjudication.agenda import Agenda, Topic
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.examples import save_example
from napari_concord.adjudication.log import cell_table, decision_log, describe, write_log
from napari_concord.adjudication.progress import status_table
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.minutes import write_minutes
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import current_progress, tell
from napari_concord.store import Study as Store

PatchGiven: TypeAlias = str | Adjudication
CellGiven: TypeAlias = tuple[float, float] | Case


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
        """A row for each cell: x, y, state, class, marked_by, votes and comments."""
        return cell_table(self.open(patch))

    def accept_quorum(self, patch: PatchGiven) -> int:
        """Accept every consensus cell, as one step. Returns how many."""
        return self.open(patch).accept_quorum()

    def accept(self, patch: PatchGiven, cell: CellGiven, cell_class: str | None = None) -> None:
        """Keep a cell, by default with the class that most of those who marked it gave."""
        opened, case = self._found(patch, cell)
        if cell_class is None:
            opened.accept(case)
        else:
            opened.set_class(case, self._store.cell_class(cell_class).id)

    def reject(self, patch: PatchGiven, cell: CellGiven) -> None:
        """Leave a cell out of the reference."""
        Adjudication.reject(*self._found(patch, cell))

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
        check_output(path)
        return write_log(self._store, Path(path), current_progress())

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


class AdjudicationActions(StudyBase):
    @property
    def adjudication(self) -> StudyAdjudication:
        """Deciding cells, and holding meetings."""
        return StudyAdjudication(self._store)
