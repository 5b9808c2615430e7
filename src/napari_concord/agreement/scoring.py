"""Scores a whole set of readings against one anchor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_concord.agreement.cells import (
    DEFAULT_QUORUM,
    Cells,
    checked_quorum,
    crowd_agreement,
    group_cells,
)
from napari_concord.agreement.consensus import Consensus, score_patch_by_consensus
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Marks, Reach, patch_reaches
from napari_concord.agreement.neighbours import naming_patch
from napari_concord.agreement.patch_score import PatchScore, score_patch
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.selection import PatchReadings, Selection, select
from napari_concord.agreement.threads import in_threads
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.units import DEFAULT_RADIUS_UM, checked_radius_um


class PatchScorer:
    """Computes one patch at a time. `marks` gives the points of a row of `index.readings`."""

    def __init__(
        self,
        index: ReadingIndex,
        marks: Callable[[int], Marks],
        reaches: Sequence[Reach],
        quorum: float = DEFAULT_QUORUM,
    ) -> None:
        self._index, self._marks, self._reaches, self._quorum = index, marks, reaches, quorum
        self._scored = index.classes["scored"].to_numpy(bool)
        self._names = index.patches["name"].array

    def score(self, chosen: PatchReadings, cells: Cells | None = None) -> PatchScore:
        """Against the anchor's reading or, if there is none, the consensus, of `cells` if given."""
        job = (self._crowd(chosen.others), self._reaches[chosen.patch], self._scored, chosen.people)
        with naming_patch(self._names[chosen.patch]):
            if chosen.anchor < 0:
                return score_patch_by_consensus(*job, self._quorum, cells)
            return score_patch(self._marks(chosen.anchor), *job)

    def cells(self, chosen: PatchReadings) -> Cells:
        """The cells of the crowd of `voter_rows`."""
        crowd = self._crowd(voter_rows(self._index, chosen)).only(self._scored)
        with naming_patch(self._names[chosen.patch]):
            return group_cells(crowd, self._reaches[chosen.patch], len(self._scored))

    def prefill_counts(
        self, selection: Selection, results: Mapping[int, PatchScore]
    ) -> dict[int, Ints]:
        """What `Scores` takes as `prefill_counts`."""
        counts, patches = {}, self._index.readings["patch"].to_numpy()
        for row in set(selection.prefills.values()):
            chosen = selection.patches[patches[row]]
            if row in chosen.others:
                counts[row] = results[chosen.patch].counts[chosen.others == row][0]
                continue
            # A pre-fill of an earlier round has no result yet. Only a consensus needs the voters.
            voters = chosen.others[chosen.people & (chosen.anchor < 0)]
            rows = np.append(voters, row)
            counts[row] = self.score(chosen._replace(others=rows, people=rows != row)).counts[-1]
        return counts

    def _crowd(self, rows: Ints) -> Crowd:
        return Crowd.of([self._marks(row) for row in rows.tolist()])


def score(
    readings: ReadingSet,
    *,
    anchor: str | None = None,
    radius_um: float = DEFAULT_RADIUS_UM,
    round: int | None = None,
    assisted: bool | None = None,
    quorum: float = DEFAULT_QUORUM,
    progress: Progress = no_progress,
) -> Scores:
    """Each rater's conformity with the anchor, and each patch's kappa.

    `anchor` is a rater's name or "consensus"; see `select` for the defaults. `quorum` is the
    share of the people that a consensus cell must exceed.
    """
    selection = select(readings, anchor, round, assisted, among_models=True)
    return score_selection(readings, selection, radius_um, quorum, progress)


def score_selection(
    readings: ReadingSet,
    selection: Selection,
    radius_um: float,
    quorum: float,
    progress: Progress,
    cells: Mapping[int, Cells] | None = None,
) -> Scores:
    """Score readings that are already chosen. A consensus can reuse the same people's `cells`."""
    radius_um, quorum = checked_radius_um(radius_um), checked_quorum(quorum)
    scorer = PatchScorer(readings, readings.points, patch_reaches(readings, radius_um), quorum)
    chosen, known = tracked(selection.patches.values(), progress), cells or {}
    results = {own.patch: scorer.score(own, known.get(own.patch)) for own in chosen}
    prefills = scorer.prefill_counts(selection, results)
    return Scores(readings, selection, radius_um, results, prefills, quorum=quorum)


def rescore(
    readings: ReadingSet, scores: Scores, round: int, assisted: bool, progress: Progress
) -> Scores:
    """The scores of another round or kind of reading, against the same anchor."""
    if (round, assisted) == (scores.selection.round, scores.selection.assisted):
        return scores
    selection = select(readings, scores.anchor, round, assisted)
    return score_selection(readings, selection, scores.radius_um, scores.quorum, progress)


def voter_rows(index: ReadingIndex, chosen: PatchReadings) -> Ints:
    """The readings of all the people who finished a patch, the anchor's included."""
    rows, raters = chosen.others[chosen.people], index.readings["rater"].to_numpy()
    by_person = (
        chosen.anchor >= 0 and index.raters["kind"].iat[raters[chosen.anchor]] == Kind.PERSON
    )
    if by_person and not index.is_rejected()[chosen.anchor]:
        rows = np.append(rows, chosen.anchor)
    return rows[np.argsort(raters[rows])]


def patch_cells(
    readings: ReadingSet, scores: Scores, progress: Progress = no_progress
) -> dict[int, Cells]:
    """The cells of each scored patch, from the crowd of its `voter_rows`."""
    scorer = PatchScorer(readings, readings.points, patch_reaches(readings, scores.radius_um))
    chosen = scores.selection.patches
    return dict(zip(chosen, in_threads(scorer.cells, chosen.values(), progress), strict=True))


def with_kappa_all(scores: Scores, cells: dict[int, Cells]) -> Scores:
    """The same scores, with `kappa_all` and `alpha` from the result of `patch_cells`."""
    kappa_all, alpha = crowd_agreement(cells)
    return replace(scores, kappa_all=kappa_all, alpha=alpha)


class Contest(NamedTuple):
    """Readings of one patch, and the points that they were scored against."""

    patch: int
    anchor: tuple[Floats, Labels]
    crowd: Crowd
    reach: Reach
    places: slice  # of the crowd's readings, in `Scores.rows`


def contests(readings: ReadingSet, scores: Scores, progress: Progress) -> Iterator[Contest]:
    """What lies behind the scores: one for each patch or, against the consensus, each reading."""
    reaches, start = patch_reaches(readings, scores.radius_um), 0
    for patch, anchor, others, people in tracked(scores.selection.patches.values(), progress):
        crowd, reach = Crowd.from_set(readings, others), reaches[patch]
        if scores.selection.by_consensus:
            vote = Consensus(crowd, reach, people, len(readings.classes), scores.quorum)
            for place, (reference, rater) in enumerate(vote.references(), start):
                yield Contest(patch, reference, rater, reach, slice(place, place + 1))
        elif crowd.size:
            marks = Crowd.from_set(readings, [anchor]).marks(0)
            yield Contest(patch, marks, crowd, reach, slice(start, start + crowd.size))
        start += crowd.size
