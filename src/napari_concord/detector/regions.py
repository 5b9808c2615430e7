"""Pixels to detect in or learn from, read only when they are needed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_concord.slides import Slide


class Box(NamedTuple):
    """Pixels x … x + width − 1 and y … y + height − 1."""

    x: int
    y: int
    width: int
    height: int

    def within(self, other: "Box") -> "Box":
        """The part that lies on `other`; its width or height is 0 if there is none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def holds(self, xy: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which points, shape (n, 2), lie on it. Boxes that touch never share a point."""
        offset = xy - (self.x - 0.5, self.y - 0.5)
        return np.all((offset >= 0) & (offset < (self.width, self.height)), axis=1)


@dataclass(frozen=True)
class Region:
    """A box of an image. `slide()` is called for each read, from any thread."""

    name: str
    box: Box
    mpp_x: float
    mpp_y: float
    slide: Callable[[], Slide]

    @property
    def area_mm2(self) -> float:
        return self.box.width * self.mpp_x * self.box.height * self.mpp_y / 1e6


@dataclass(frozen=True)
class Example:
    """A region with all its cells: `points()` gives image positions (n, 2) and class indices.

    In validation, a cell on whose class the raters are split has the index `TIED`.
    """

    region: Region
    points: Callable[[], tuple[NDArray[np.float64], NDArray[np.int64]]]


@dataclass(frozen=True)
class TrainingData:
    classes: Sequence[str]
    train: Sequence[Example]
    validation: Sequence[Example]
    radius_um: float = 10.0
    unscored: Collection[str] = ()  # classes that are learned, but are no part of mF1
