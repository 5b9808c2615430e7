"""Pixels to detect in or learn from, read only when they are needed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_concord.model.regions import CountedArea
from napari_concord.slides import Slide

T = TypeVar("T")

SAMPLES, _SAMPLE_SIDE_PX = 6, 512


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
    counted: CountedArea | None = None  # where cells are marked, if not everywhere

    @property
    def area_mm2(self) -> float:
        return self.box.width * self.mpp_x * self.box.height * self.mpp_y / 1e6

    @property
    def counted_mm2(self) -> float:
        if self.counted is None or self.counted.shape is None:
            return self.area_mm2
        x, y, width, height = self.box
        frame = shapely.box(x - 0.5, y - 0.5, x - 0.5 + width, y - 0.5 + height)
        return self.counted.shape.intersection(frame).area * self.mpp_x * self.mpp_y / 1e6

    def counts(self, xy: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which points lie where cells are marked."""
        return self.counted.holds(xy) if self.counted is not None else np.ones(len(xy), bool)

    def piece(self, side_um: float, centre: NDArray[np.float64] | None = None) -> Box:
        """A box on it of at most this side, as near to `centre` as it can lie."""
        corner, extent = np.array(self.box[:2]), np.array(self.box[2:])
        size = np.minimum(np.ceil(side_um / np.array([self.mpp_x, self.mpp_y])), extent)
        middle = corner + extent / 2 if centre is None else centre
        start = np.clip(middle - size / 2, corner, corner + extent - size)
        return Box(*start.astype(int).tolist(), *size.astype(int).tolist())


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


def thinned(items: Sequence[T], most: int) -> Sequence[T]:
    """An even sample."""
    count = min(most, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def cut_to(example: Example, box: Box) -> Example:
    def points() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        xy, labels = example.points()
        return xy[box.holds(xy)], labels[box.holds(xy)]

    return Example(replace(example.region, box=box), points)


def samples_of(examples: Sequence[Example], mpp: float) -> list[Example]:
    """A few pieces of bounded size, each around the cell nearest to the middle of them all."""
    samples = []
    for example in thinned(examples, SAMPLES):
        xy = example.points()[0]
        centre = xy[np.abs(xy - np.median(xy, axis=0)).sum(axis=1).argmin()] if len(xy) else None
        samples.append(cut_to(example, example.region.piece(_SAMPLE_SIDE_PX * mpp, centre)))
    return samples
