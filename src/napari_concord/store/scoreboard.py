"""Live scores, which recompute only the patches whose readings have changed."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement.cells import Cells
from napari_concord.agreement.crowd import Crowd, Floats, Labels, Reach, patch_reaches
from napari_concord.agreement.patch_score import PatchScore
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import PatchScorer, voter_rows, with_kappa_all
from napari_concord.agreement.selection import Selection, select
from napari_concord.agreement.threads import in_threads
from napari_concord.model.entities import TRIAL_ROUND, PatchSet, Reading, State
from napari_concord.model.points import Points, xy_of
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.regions import CountedArea
from napari_concord.model.reporting import reporting
from napari_concord.store.caveats import caveats
from napari_concord.store.decisions import rejected_uuids
from napari_concord.store.history import gather_whole
from napari_concord.store.indexing import index_of, labels_of, reading_frame, with_outside
from napari_concord.store.regions import counted_areas, drop_outside
from napari_concord.store.sent_back import first_versions, scored_readings
from napari_concord.store.study import Study

Marks = tuple[Floats, Labels]


@dataclass(frozen=True)
class View:
    """How to score. What is None follows the study's settings, or `select`'s defaults."""

    anchor: str | None = None
    radius_um: float | None = None
    round: int | None = None
    assisted: bool | None = None


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """The scores of a study's controls at one moment.

    A board never changes, so a worker can build the next one while the window reads this one.
    """

    view: View
    radius_um: float
    quorum: float
    labels: NDArray[np.int32]  # by class id
    readings: Sequence[Reading]  # the rows of `index.readings`
    marks: Sequence[Marks]  # likewise; only the points that count
    areas: Mapping[int, CountedArea]  # by id, for the patches that have regions
    index: ReadingIndex
    selection: Selection
    reaches: Sequence[Reach]
    damage: Sequence[str]  # which readings were left out
    caveats: Sequence[str]  # what the study's files held that is not scored
    revision: int  # the study's
    sent_back: frozenset[str]  # the readings whose first version is the one scored
    rejected: frozenset[str]
    # By patch row. Each result is kept beside all that it was computed from.
    _results: Mapping[int, tuple[Hashable, PatchScore]]
    _cells: Mapping[int, tuple[Hashable, Cells]]

    @classmethod
    def load(
        cls,
        study: Study,
        view: View | None = None,
        previous: "Scoreboard | None" = None,
        progress: Progress = no_progress,
    ) -> "Scoreboard":
        """Score the finished readings, reusing all of `previous` that still holds."""
        view = view or View()
        with study.connection():
            settings, labels = study.settings, labels_of(study)
            view_anchor = view.anchor or study.anchor_name()
            patches = study.patches(set=PatchSet.CONTROL) or study.patches()
            readings = scored_readings(study, patches)
            firsts, rejected = frozenset(first_versions(study)), frozenset(rejected_uuids(study))
            revision = study.revision()
            current = previous and previous.revision == revision
            ignored = previous.caveats if previous and current else caveats(study)
            areas = previous.areas if previous and current else counted_areas(study, patches)
            if previous and not np.array_equal(previous.labels, labels):
                previous = None
            known = previous._marks_within(areas) if previous else {}
            fresh = [reading for reading in readings if reading.head not in known]
            damage: list[str] = []
            with reporting(notify=damage.append):
                known |= _whole_marks(study, fresh, labels, areas, progress)
            readings = [reading for reading in readings if reading.head in known]
            marks = [known[reading.head] for reading in readings]
            index = _with_outside(index_of(study, readings, patches, areas), readings, marks, areas)
        radius_um = view.radius_um or settings.radius_um
        board = cls(
            replace(view, anchor=view_anchor),
            radius_um,
            settings.quorum,
            labels,
            readings,
            marks,
            areas,
            index,
            select(index, view_anchor, view.round, view.assisted),
            patch_reaches(index, radius_um),
            damage,
            ignored,
            revision,
            firsts,
            rejected,
            previous._results if previous else {},
            previous._cells if previous else {},
        )
        return board._rescored(list(board.selection.patches), progress)

    def with_edit(self, reading: Reading, points: Points) -> "Scoreboard":
        """The board with the reading being edited as it now stands, provisional if it is open."""
        patch = self.patch_row(reading.patch_id)
        known = points["class_id"].max(initial=0) < len(self.labels)
        if patch is None or not known or reading.rater_id not in self.index.raters["id"].to_numpy():
            return self  # no control, or newer than this board and left to the next `load`
        if reading.uuid in self.sent_back or reading.round == TRIAL_ROUND:
            return self
        readings, marks = list(self.readings), list(self.marks)
        row = next((row for row, own in enumerate(readings) if own.uuid == reading.uuid), None)
        area = self.areas.get(reading.patch_id)
        counted = area.counted(points) if area else points
        mine = (xy_of(counted), self.labels[counted["class_id"]])
        if row is not None and _eligibility(readings[row]) == _eligibility(reading):
            if readings[row].head == reading.head:
                return self
            readings[row], marks[row] = reading, mine
            index, outside = self.index, len(points) - len(counted)
            if area and outside != index.readings["outside"].iat[row]:
                index = _with_outside(index, readings, marks, self.areas)
            board = replace(self, readings=readings, marks=marks, index=index)
            return board._rescored([patch] if patch in self.selection.patches else [])
        counts = reading.state in (State.OPEN, State.FINISHED)
        if row is None and not counts:
            return self
        # At most one open reading shows: the one in hand.
        kept = [r for r, own in enumerate(readings) if r != row and own.state == State.FINISHED]
        readings = [readings[r] for r in kept] + [reading] * counts
        marks = [marks[r] for r in kept] + [mine] * counts
        frame = reading_frame(readings, self.index.raters, self.index.patches, self.rejected)
        index = _with_outside(replace(self.index, readings=frame), readings, marks, self.areas)
        selection = select(index, self.view.anchor, self.view.round, self.view.assisted)
        board = replace(self, readings=readings, marks=marks, index=index, selection=selection)
        return board._rescored(list(selection.patches))

    def with_cells(self, progress: Progress = no_progress) -> "Scoreboard":
        """The board with `kappa_all` and alpha, which for a crowd belong in a worker."""
        cells = {}
        for patch, chosen in tracked(self.selection.patches.items(), progress):
            own = self.cells(patch) or self._scorer.cells(chosen)
            cells[patch] = (self._results[patch][0], own)
        return replace(self, _cells=cells)

    def with_cells_of(self, other: "Scoreboard") -> "Scoreboard":
        """Take over the cells that a worker found for an earlier board, where they still hold."""
        return replace(self, _cells={**self._cells, **other._cells})

    def cells(self, patch_row: int) -> Cells | None:
        """The cells of a patch's `voter_rows`, if `with_cells` has seen them as they now are."""
        inputs, cells = self._cells.get(patch_row, (None, None))
        return cells if inputs == self._results[patch_row][0] else None

    def patch_row(self, patch_id: int) -> int | None:
        """A patch's row in `index.patches`; None if it is not scored."""
        rows = np.flatnonzero(self.index.patches["id"].to_numpy() == patch_id)
        return int(rows[0]) if len(rows) else None

    @cached_property
    def scores(self) -> Scores:
        """`kappa_all` and alpha are undefined until `with_cells` has seen every patch as it is."""
        results = {patch: self._results[patch][1] for patch in self.selection.patches}
        prefills = self._scorer.prefill_counts(self.selection, results)
        scores = Scores(
            self.index, self.selection, self.radius_um, results, prefills, quorum=self.quorum
        )
        cells = {p: own for p in results if (own := self.cells(p)) is not None}
        if cells and len(cells) == len(results):
            return with_kappa_all(scores, cells)
        return replace(scores, kappa_all={patch: own.kappa_all for patch, own in cells.items()})

    @property
    def notices(self) -> list[str]:
        """What to know before trusting `scores`."""
        return [*self.damage, *self.caveats, *self.scores.notices]

    def reading_set(self) -> ReadingSet:
        """The readings behind `scores`, for the analyses that need points."""
        index, crowd = self.index, Crowd.of(self.marks)
        frames = (index.classes, index.raters, index.patches, index.readings)
        return ReadingSet(*frames, crowd.offsets, crowd.xy, crowd.labels)

    def _marks_within(self, areas: Mapping[int, CountedArea]) -> dict[str | None, Marks]:
        """By head, those that still hold under these counted areas."""
        redrawn = {
            id_ for id_ in {*areas, *self.areas} if _key(areas, id_) != _key(self.areas, id_)
        }
        pairs = zip(self.readings, self.marks, strict=True)
        return {own.head: marks for own, marks in pairs if own.patch_id not in redrawn}

    @cached_property
    def _scorer(self) -> PatchScorer:
        return PatchScorer(self.index, self.marks.__getitem__, self.reaches, self.quorum)

    def _rescored(self, patches: Sequence[int], progress: Progress = no_progress) -> "Scoreboard":
        results, scored = dict(self._results), tuple(self.index.classes["scored"])
        readings, stale, ids = self.readings, {}, self.index.patches["id"].to_numpy()
        for patch in patches:
            chosen = self.selection.patches[patch]
            inputs = (
                readings[chosen.anchor].head if chosen.anchor >= 0 else self.quorum,
                tuple(readings[row].head for row in chosen.others.tolist()),
                chosen.people.tobytes(),
                len(voter_rows(self.index, chosen)),  # which says whether the anchor is a person
                *(scored, self.reaches[patch], _key(self.areas, ids[patch])),
            )
            if patch not in results or results[patch][0] != inputs:
                stale[patch] = inputs
        score, work = self._scorer.score, [self.selection.patches[patch] for patch in stale]
        found = in_threads(score, work, progress) if len(work) > 1 else map(score, work)
        results.update(zip(stale, zip(stale.values(), found, strict=True), strict=True))
        return replace(self, _results=results)


def _whole_marks(
    study: Study,
    readings: Sequence[Reading],
    labels: NDArray[np.int32],
    areas: Mapping[int, CountedArea],
    progress: Progress,
) -> dict[str | None, Marks]:
    """By head, for the readings that are not damaged.

    They are converted together, which for a crowd's small readings is several times faster.
    """
    whole, points, offsets = gather_whole(study, readings, progress)
    points, offsets = drop_outside(areas, whole, points, offsets)
    xy, own = xy_of(points), labels[points["class_id"]]
    spans = zip(whole, pairwise(offsets.tolist()), strict=True)
    return {reading.head: (xy[start:stop], own[start:stop]) for reading, (start, stop) in spans}


def _with_outside(
    index: ReadingIndex,
    readings: Sequence[Reading],
    marks: Sequence[Marks],
    areas: Mapping[int, CountedArea],
) -> ReadingIndex:
    if not areas:
        return index
    counted = np.array([len(labels) for _, labels in marks], int)
    return replace(index, readings=with_outside(index.readings, readings, counted))


def _key(areas: Mapping[int, CountedArea], patch_id: int) -> tuple[int, ...]:
    return areas[patch_id].key if patch_id in areas else ()


def _eligibility(reading: Reading) -> Hashable:
    """All of a reading that decides whether and where it counts."""
    return reading.state, reading.assisted, reading.assisted_by, tuple(reading.based_on or ())
