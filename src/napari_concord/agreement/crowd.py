"""Several raters' points on one patch, and the match radius in that patch's pixels."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.units import checked_radius_um

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Marks = tuple[ArrayLike, ArrayLike]
"""One reading: positions in pixels, shape (n, 2), x first, and labels, shape (n,)."""


class Reach(NamedTuple):
    """Two points can match if hypot(dx × scale_x, dy × scale_y) is at most `radius`."""

    radius: float
    scale_x: float = 1.0
    scale_y: float = 1.0

    @classmethod
    def of(cls, radius_um: float, mpp_x: float, mpp_y: float | None = None) -> Self:
        """Square pixels are compared in pixels, so that whole-pixel ties stay exact."""
        radius_um = checked_radius_um(radius_um)
        if mpp_y is None or mpp_x == mpp_y:
            return cls(radius_um / float(mpp_x))
        return cls(radius_um, float(mpp_x), float(mpp_y))


def patch_reaches(index: ReadingIndex, radius_um: float) -> list[Reach]:
    """The reach on each patch."""
    sizes = zip(index.patches["mpp_x"], index.patches["mpp_y"], strict=True)
    return [Reach.of(radius_um, mpp_x, mpp_y) for mpp_x, mpp_y in sizes]


class Crowd(NamedTuple):
    """Readings of one patch, end to end: reading i is the rows `offsets[i]:offsets[i + 1]`."""

    xy: Floats
    labels: Labels
    offsets: Ints

    @classmethod
    def of(cls, readings: Sequence[Marks]) -> Self:
        """Copy readings into the one array layout that the compiled loops are built for."""
        positions = [np.asarray(xy, np.float64).reshape(-1, 2) for xy, _ in readings]
        labels = [np.asarray(own, np.int32) for _, own in readings]
        crowd = cls(
            np.ascontiguousarray(np.concatenate([np.empty((0, 2)), *positions])),
            np.concatenate([np.empty(0, np.int32), *labels]),
            np.cumsum([0, *map(len, positions)], dtype=np.int64),
        )
        if len(crowd.xy) != len(crowd.labels):
            raise ValueError("Every point needs one label.")
        return crowd

    @classmethod
    def from_set(cls, readings: ReadingSet, rows: Iterable[int]) -> Self:
        """These readings' points of the scored classes."""
        crowd = cls.of([readings.points(row) for row in rows])
        return crowd.only(readings.classes["scored"].to_numpy(bool))

    @property
    def size(self) -> int:
        """The number of readings."""
        return len(self.offsets) - 1

    def owners(self) -> Ints:
        """For each point, the position of its reading."""
        return np.repeat(np.arange(self.size), np.diff(self.offsets))

    def marks(self, reading: int) -> tuple[Floats, Labels]:
        """Views of one reading's positions and labels."""
        rows = slice(self.offsets[reading], self.offsets[reading + 1])
        return self.xy[rows], self.labels[rows]

    def after(self, reading: int) -> Self:
        """Views of the readings that follow this one."""
        start = self.offsets[reading + 1]
        return type(self)(self.xy[start:], self.labels[start:], self.offsets[reading + 1 :] - start)

    def only(self, scored: Mask) -> Self:
        """Without the points whose class is not scored."""
        return self if scored.all() else self.where(scored[self.labels])

    def where(self, keep: Mask) -> Self:
        """The same readings, with only these points."""
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return type(self)(self.xy[keep], self.labels[keep], kept_before[self.offsets])
