"""The people's majority as a reference, with each of them left out of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.agreement.cells import (
    DEFAULT_QUORUM,
    TIED,
    Cells,
    group_cells,
    votes_needed,
    winners,
)
from napari_concord.agreement.coefficients import counts_of
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Mask, Reach
from napari_concord.agreement.grouping import order_within
from napari_concord.agreement.matching import Rule, confusions, match
from napari_concord.agreement.patch_score import PatchScore, score_patch


class Consensus:
    """The vote on one patch. `crowd` may hold models and references; only `people` vote.

    `cells` spares grouping the people's points, where that has been done.
    """

    def __init__(
        self,
        crowd: Crowd,
        reach: Reach,
        people: ArrayLike,
        classes: int,
        quorum: float = DEFAULT_QUORUM,
        cells: Cells | None = None,
    ) -> None:
        self._crowd, self._reach, self._quorum = crowd, reach, quorum
        self._people: Mask = np.asarray(people, bool)
        self._voters = Crowd.of([crowd.marks(own) for own in np.flatnonzero(self._people).tolist()])
        self.cells = cells or group_cells(self._voters, reach, classes)

    def marks(self) -> tuple[Floats, Labels]:
        """The consensus of everyone, without the cells whose class is tied."""
        settled = ~self.cells.contested(self._quorum)
        return self.cells.centres[settled], self.cells.labels[settled]

    def references(self) -> Iterator[tuple[tuple[Floats, Labels], Crowd]]:
        """For each reading of the crowd, the consensus without its vote, and the reading.

        A cell whose class is tied is left out of both, with the reading's point on it.
        """
        of_voters = self.voters_references()
        for reading, person in enumerate(self._people.tolist()):
            yield next(of_voters) if person else self.shared_reference([reading])

    def shared_reference(self, readings: Sequence[int]) -> tuple[tuple[Floats, Labels], Crowd]:
        """Likewise for readings that have no vote, which can be matched together."""
        agreed = self.cells.at_quorum(self._quorum)
        crowd = Crowd.of([self._crowd.marks(each) for each in readings])
        return self._without_ties(self.cells.centres[agreed], self.cells.labels[agreed], crowd)

    def voters_references(self) -> Iterator[tuple[tuple[Floats, Labels], Crowd]]:
        cells, voters = self.cells, self._voters
        labels, marked_by = cells.labels, cells.marked_by
        centres_without = _medians_without(voters.xy, cells.cell)
        labels_without = winners(
            cells.votes[cells.cell] - (voters.labels[:, None] == np.arange(cells.votes.shape[1]))
        )
        for voter in range(voters.size):
            rows = slice(voters.offsets[voter], voters.offsets[voter + 1])
            own = cells.cell[rows]
            xy, label, votes = cells.centres.copy(), labels.copy(), marked_by.copy()
            xy[own], label[own] = centres_without[rows], labels_without[rows]
            votes[own] -= 1
            agreed = votes >= votes_needed(cells.raters - 1, self._quorum)
            yield self._without_ties(xy[agreed], label[agreed], Crowd.of([voters.marks(voter)]))

    def _without_ties(
        self, xy: Floats, labels: Labels, rater: Crowd
    ) -> tuple[tuple[Floats, Labels], Crowd]:
        tied = labels == TIED
        if tied.any():
            partners = match((xy, labels), rater, self._reach, Rule.ANY_CLASS)
            rater = rater.where((partners < 0) | ~tied[partners])
        return (xy[~tied], labels[~tied]), rater


def score_patch_by_consensus(
    crowd: Crowd,
    reach: Reach,
    scored: ArrayLike,
    people: ArrayLike,
    quorum: float = DEFAULT_QUORUM,
    cells: Cells | None = None,
) -> PatchScore:
    """Like `score_patch`. Kappa is that of all the people, on the consensus cells."""
    scored = np.asarray(scored, bool)
    crowd = crowd.only(scored)
    consensus = Consensus(crowd, reach, people, len(scored), quorum, cells)
    whole = score_patch(consensus.marks(), crowd, reach, scored, people)
    counts, votes = whole.counts.copy(), np.asarray(people, bool)
    contests = list(zip(np.flatnonzero(votes)[:, None], consensus.voters_references(), strict=True))
    if len(others := np.flatnonzero(~votes)):
        contests.append((others, consensus.shared_reference(others.tolist())))
    for rows, (reference, raters) in contests:
        counts[rows] = counts_of(confusions(reference, raters, reach, Rule.SAME_CLASS, len(scored)))
    return replace(whole, counts=counts)


def _medians_without(xy: Floats, cell: Ints) -> Floats:
    """For each point, the median of the other points of its cell; its own place if alone."""
    sizes = np.bincount(cell)
    start, others = (np.cumsum(sizes) - sizes)[cell], sizes[cell] - 1
    centres = np.zeros_like(xy)
    for axis, values in enumerate(xy.T):
        order = order_within(cell, values)
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        for middle in (start + (others - 1) // 2, start + others // 2):
            source = np.where(others > 0, middle + (middle >= place), place)
            centres[:, axis] += values[order[source]] / 2
    return centres
