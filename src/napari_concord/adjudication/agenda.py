"""The cells to discuss in a meeting, and the record of which controls it showed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from heapq import nsmallest
from itertools import groupby

import numpy as np

from napari_concord.adjudication.ballot import NO_CELL, Ballot
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.session import Adjudication
from napari_concord.agreement.crowd import Ints, Mask
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.model.entities import Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.names import folded
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.store import Study
from napari_concord.store.events import last_event, record
from napari_concord.store.patches import update_patches
from napari_concord.store.study import batches
from napari_concord.store.voters import people_by_patch

MAX_ITEMS = 500


@dataclass(frozen=True)
class Topic:
    """Which cells an agenda takes. An answer is the name of a class, or "not marked"."""

    answers: Sequence[str] = ()  # up to two, which must be among a cell's two commonest
    most_agreeing: float = 2 / 3  # no answer may have a larger share of the people
    most_cells: int = 20
    with_decided: bool = False  # also the cells that were already decided one by one
    with_blind: bool = True  # also the controls that are still blind

    def describe(self) -> str:
        answers = " against ".join(self.answers) + " against any" * (len(self.answers) == 1)
        split = f"no answer has over {self.most_agreeing:.0%} of the people"
        if self.most_agreeing >= 1:
            split = "anyone disagrees"
        return f"Cells where {split}" + (f", {answers}." if answers else ".")


@dataclass(frozen=True)
class Item:
    patch_id: int
    x: float
    y: float
    votes: str  # as they stood when the agenda was gathered


@dataclass(frozen=True)
class Agenda:
    topic: str
    items: Sequence[Item]
    matching: int  # how many cells fit the topic, before the list was cut short


@dataclass(frozen=True)
class OpenAgenda(Event):
    action = "open agenda"
    version: int
    topic: str
    items: Sequence[tuple[int, float, float, str]]  # the fields of each `Item`
    matching: int


def gather_agenda(
    study: Study, topic: Topic | None = None, progress: Progress = no_progress
) -> Agenda:
    """The most evenly split cells of all patches, each patch's together. Nothing is written."""
    topic = topic or Topic()
    answers = _checked(study, topic)
    shared = people_by_patch(study)
    patches = [p for p in study.patches() if p.id in shared and (topic.with_blind or not _blind(p))]
    best: list[tuple[float, int, Item]] = []
    matching = 0
    for patch in tracked(patches, progress):
        ballot = Ballot.of(study, patch)
        counts = ballot.counts()
        rows = np.flatnonzero(_fitting(ballot, counts, answers, topic.most_agreeing))
        if len(rows) and not topic.with_decided:
            ruled = [
                c.row
                for c in Adjudication(study, ballot).cases.values()
                if c.row is not None and c.ruled
            ]
            rows = np.setdiff1d(rows, ruled)
        matching += len(rows)
        second, first = np.sort(counts[rows], axis=1)[:, -2:].reshape(-1, 2).T
        # With one vote added to the margin, two people who differ say less than ten who are split.
        margins = (first - second + 1) / len(ballot.voters)
        ranked = sorted(zip(margins.tolist(), rows.tolist(), strict=True))
        for turn, (margin, row) in enumerate(ranked[: topic.most_cells]):
            x, y = ballot.centres[row].tolist()
            best.append((margin, turn, Item(patch.id, x, y, ballot.tally(row))))
        # Among equals, every patch has its turn before one has a second.
        best = nsmallest(topic.most_cells, best, key=lambda each: each[:2])
    by_patch: dict[int, list[Item]] = {}
    for *_, item in best:
        by_patch.setdefault(item.patch_id, []).append(item)
    return Agenda(topic.describe(), [item for own in by_patch.values() for item in own], matching)


def _checked(study: Study, topic: Topic) -> list[int]:
    if not 0 < topic.most_agreeing <= 1:
        raise ConcordError("The vote split is a share of the people, above 0 and up to 1.")
    if not 1 <= topic.most_cells <= MAX_ITEMS:
        raise ConcordError(f"An agenda holds from 1 to {MAX_ITEMS} cells.")
    ids = [NO_CELL if folded(n) == NOT_MARKED else study.cell_class(n).id for n in topic.answers]
    if len(set(ids)) != len(ids) or len(ids) > 2:
        raise ConcordError("Name one answer, or two different ones, to find disputes between.")
    return ids


def _fitting(ballot: Ballot, counts: Ints, answers: Sequence[int], most_agreeing: float) -> Mask:
    people, columns = len(ballot.voters), [NO_CELL, *ballot.classes]
    if len(columns) < 2:
        return np.zeros(len(counts), bool)
    second, first = np.sort(counts, axis=1)[:, -2:].T
    fitting = (second > 0) & (first <= most_agreeing * people + 1e-9)
    own = counts[:, [columns.index(answer) for answer in answers]]
    if len(answers) == 2:
        return fitting & (own.sum(axis=1) == first + second)
    return fitting & (own >= second[:, None]).all(axis=1)


def case_at(adjudication: Adjudication, item: Item) -> Case | None:
    """An item's cell as it now stands. None if all who marked it have since taken that back."""
    return adjudication.nearest((item.x, item.y), adjudication.study.settings.radius_um / 2)


def verdict(adjudication: Adjudication, case: Case | None) -> str:
    """A class's name or "rejected". Empty unless the cell was decided by itself."""
    if case is None or not case.ruled:
        return ""
    return adjudication.ballot.answer_name(case.class_id) if case.class_id else "rejected"


def outcomes(
    study: Study, agenda: Agenda, progress: Progress = no_progress
) -> Iterator[tuple[Item, Adjudication, Case | None]]:
    """Each item in order, with its patch's adjudication and its cell."""
    for patch_id, items in groupby(tracked(agenda.items, progress), lambda item: item.patch_id):
        adjudication = Adjudication(study, study.patch(patch_id))
        for item in items:
            yield item, adjudication, case_at(adjudication, item)


def keep_agenda(study: Study, agenda: Agenda) -> None:
    """Store it in the study, so that the meeting can be resumed and its decisions exported."""
    if agenda != last_agenda(study):
        items = [astuple(item) for item in agenda.items]
        record(study, OpenAgenda(OpenAgenda.newest_version, agenda.topic, items, agenda.matching))


def last_agenda(study: Study) -> Agenda | None:
    """The one that was last kept."""
    stored = last_event(study, OpenAgenda)
    if stored is None:
        return None
    items = [Item(*item) for item in stored.items]
    there = {patch.id for patch in study.patches(id=[item.patch_id for item in items])}
    return Agenda(stored.topic, [item for item in items if item.patch_id in there], stored.matching)


def blind_controls(study: Study, patch_ids: Iterable[int]) -> list[Patch]:
    """Those of the patches that are controls, and that showing would expose."""
    return [patch for patch in _unexposed(study, patch_ids) if _blind(patch)]


def expose(study: Study, patch_ids: Iterable[int]) -> list[Patch]:
    """Call before showing patches with their answers. Returns the controls that were blind.

    Other patches are marked too, in case they are made controls later.
    """
    with study.transaction():
        if fresh := _unexposed(study, patch_ids):
            update_patches(study, [patch.id for patch in fresh], exposed=True)
    return [patch for patch in fresh if _blind(patch)]


def _unexposed(study: Study, patch_ids: Iterable[int]) -> list[Patch]:
    chosen = batches(sorted(set(patch_ids)))
    return [p for ids in chosen for p in study.patches(with_excluded=True, id=ids, exposed=False)]


def _blind(patch: Patch) -> bool:
    return patch.set == PatchSet.CONTROL and not patch.exposed
