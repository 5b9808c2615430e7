"""One patch's result: every reading against the anchor's, and Fleiss' kappa on its cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.agreement.coefficients import f1, fleiss_kappa
from napari_concord.agreement.crowd import Crowd, Ints, Labels, Marks, Mask, Reach
from napari_concord.agreement.matching import match
from napari_concord.agreement.neighbours import compiled


@dataclass(frozen=True)
class PatchScore:
    counts: Ints  # [reading, class, TP/FP/FN]; zero for a class that is not scored
    anchor_cells: Ints  # by class
    people: int  # the raters in the kappa
    kappa: float
    observed_agreement: float

    @cached_property
    def f1(self) -> float:
        """Pooled over raters and classes."""
        return float(f1(self.counts.sum(axis=(0, 1))))

    @cached_property
    def kappa_note(self) -> str:
        """Why kappa is undefined, or ""."""
        if not np.isnan(self.kappa):
            return ""
        if self.people < 2:
            return "fewer than two people besides the anchor"
        if not self.anchor_cells.any():
            return "the anchor marked no cells"
        return "all ratings fall in one category"


def score_patch(
    anchor: Marks, crowd: Crowd, reach: Reach, scored: ArrayLike, people: ArrayLike
) -> PatchScore:
    """`scored` says which classes count, and `people` which readings enter the kappa."""
    scored, people = np.array(scored, bool), np.array(people, bool)
    anchor_xy, anchor_labels, _ = Crowd.of([anchor]).only(scored)
    crowd = crowd.only(scored)
    if len(people) != crowd.size or crowd.labels.max(initial=-1) >= len(scored):
        raise ValueError("`people` needs one entry for each reading, and `scored` for each class.")
    partners = match((anchor_xy, anchor_labels), crowd, reach)

    counts = np.zeros((crowd.size, len(scored), 3), np.int64)
    votes = np.zeros(len(anchor_labels), np.int64)
    _count(crowd.labels, crowd.offsets, partners, people, counts, votes)
    anchor_cells = np.bincount(anchor_labels, minlength=len(scored))
    counts[:, :, 2] = anchor_cells - counts[:, :, 0]

    raters = int(people.sum())
    ratings = np.zeros((len(votes), len(scored) + 1), np.int64)
    ratings[np.arange(len(votes)), anchor_labels] = votes
    ratings[:, -1] = raters - votes
    return PatchScore(counts, anchor_cells, raters, *fleiss_kappa(ratings))


@compiled
def _count(
    labels: Labels, offsets: Ints, partners: Labels, people: Mask, counts: Ints, votes: Ints
) -> None:
    """Add up each reading's TP and FP, and how many people matched each of the anchor's points."""
    for reading in range(len(offsets) - 1):
        for point in range(offsets[reading], offsets[reading + 1]):
            counts[reading, labels[point], int(partners[point] < 0)] += 1
            if partners[point] >= 0:
                votes[partners[point]] += people[reading]
