"""Cells: all raters' points on a patch grouped by place, and the votes that each one got."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_concord.agreement.coefficients import fleiss_kappa, krippendorff_alpha
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Mask, Reach
from napari_concord.agreement.grouping import group_points, medians
from napari_concord.agreement.regrouping import regroup
from napari_concord.model.errors import ConcordError

DEFAULT_QUORUM = 0.5
TIED = -1


@dataclass(frozen=True)
class Cells:
    """The cells of one patch, from left to right."""

    cell: Ints  # of each point of the crowd
    centres: Floats  # shape (cells, 2): the median of each cell's points
    votes: Ints  # [cell, class]
    raters: int

    @property
    def marked_by(self) -> Ints:
        """How many raters marked each cell."""
        return self.votes.sum(axis=1)

    @property
    def labels(self) -> Labels:
        """Each cell's most frequent class, or `TIED`."""
        return winners(self.votes)

    @property
    def ratings(self) -> Ints:
        """Raters by [cell, class], with "not marked" last."""
        return np.column_stack([self.votes, self.raters - self.marked_by])

    @cached_property
    def kappa_all(self) -> float:
        return fleiss_kappa(self.ratings)[0]

    def at_quorum(self, quorum: float = DEFAULT_QUORUM) -> Mask:
        """The consensus cells, class ties included."""
        return self.marked_by >= votes_needed(self.raters, quorum)

    def contested(self, quorum: float = DEFAULT_QUORUM) -> Mask:
        """The cells that the consensus leaves open: short of the quorum, or tied between classes.

        This is the word's only meaning. A close vote is `split`, whatever its outcome.
        """
        return ~self.at_quorum(quorum) | (self.labels == TIED)

    @property
    def lead(self) -> Ints:
        """The votes by which each cell's commonest answer (a class, or no mark) leads the next."""
        ranked = np.sort(self.ratings, axis=1)
        return ranked[:, -1] - ranked[:, -2:][:, 0]

    @property
    def split(self) -> Mask:
        """The cells whose `lead` is at most a third of the people."""
        return 3 * self.lead <= self.raters


def group_cells(crowd: Crowd, reach: Reach, classes: int) -> Cells:
    """Group the points of a crowd of people into cells, ignoring class."""
    group = group_points(crowd.xy, crowd.labels, crowd.owners(), reach)
    group = regroup(crowd, np.unique(group, return_inverse=True)[1], reach)
    centres = medians(crowd.xy, group)
    order = np.lexsort((centres[:, 1], centres[:, 0]))
    cell = np.argsort(order)[group]
    votes = np.bincount(cell * classes + crowd.labels, minlength=len(order) * classes)
    return Cells(cell, centres[order], votes.reshape(len(order), classes), crowd.size)


def winners(votes: Ints) -> Labels:
    """The class with the most votes in each row, or `TIED`."""
    if not votes.size:
        return np.empty(0, np.int32)
    tied = np.sum(votes == votes.max(axis=1, keepdims=True), axis=1) > 1
    return np.where(tied, TIED, votes.argmax(axis=1)).astype(np.int32)


def checked_quorum(quorum: float) -> float:
    """A share of the people. A cell needs more than this, or everyone if it is 1."""
    if not 0 <= quorum <= 1:
        raise ConcordError(f"The quorum is a share of the raters, from 0 to 1, not {quorum:g}.")
    return float(quorum)


def votes_needed(raters: int, quorum: float) -> int:
    """The fewest votes that are more than this share of the raters, and at most all of them."""
    # 0.58 × 50 comes out just under 29.
    return max(1, min(raters, int(checked_quorum(quorum) * raters + 1e-9) + 1))


def crowd_agreement(cells: Mapping[int, Cells]) -> tuple[dict[int, float], float]:
    """`kappa_all` of each patch, and Krippendorff's alpha over all of them."""
    alpha = krippendorff_alpha(own.ratings for own in cells.values())
    return {patch: own.kappa_all for patch, own in cells.items()}, alpha
