"""Each tool's coordinates, and the centres of outlines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_concord.formats.options import ImageInfo
from napari_concord.model.units import checked_mpp

XY = tuple[float, float]
Polygon = Sequence[Sequence[XY]]  # its outer ring, then its holes
_FILLED_SHARE = 0.9999  # of its box, from which a shape is a rectangle
_ELLIPSE_VERTICES = 64
_DECIMALS = 6  # so that adding and taking away half a pixel gives back the same number


@dataclass(frozen=True)
class Axes:
    """How a format measures positions."""

    first_centre: float = 0.0  # 0.5 where the origin is the first pixel's corner
    unit_um: float | None = None  # None for pixels
    from_bounds: bool = False  # measured from the scanned rectangle, not the whole glass

    def to_pixels(self, xy: ArrayLike, info: ImageInfo, subject: object) -> NDArray[np.float64]:
        """A file's positions, shape (n, 2), as they are stored here."""
        positions = np.asarray(xy, dtype=float).reshape(-1, 2)
        if self == CENTRE or not len(positions):
            return positions
        if self.unit_um:
            subject = f"{subject} measures in {'mm' if self.unit_um > 1 else 'µm'}, and its image"
            mpp = [checked_mpp(size, subject) for size in (info.mpp_x, info.mpp_y)]
            positions = positions * self.unit_um / mpp
        return np.round(positions + self._shift(info), _DECIMALS)

    def from_pixels(self, xy: ArrayLike, info: ImageInfo) -> NDArray[np.float64]:
        """The inverse of `to_pixels`."""
        positions = np.asarray(xy, dtype=float).reshape(-1, 2)
        if self == CENTRE or not len(positions):
            return positions
        positions = np.round(positions - self._shift(info), _DECIMALS)
        if self.unit_um:
            mpp = [checked_mpp(size, "The image") for size in (info.mpp_x, info.mpp_y)]
            return positions * mpp / self.unit_um
        return positions

    def _shift(self, info: ImageInfo) -> NDArray[np.float64]:
        return np.asarray(info.bounds_offset if self.from_bounds else (0, 0)) - self.first_centre


CENTRE = Axes()
CORNER = Axes(first_centre=0.5)
QUPATH = Axes(first_centre=0.5, from_bounds=True)


class Outline(NamedTuple):
    """A closed shape, reduced to what an import needs."""

    centre: XY
    low: XY
    high: XY
    is_rectangle: bool  # upright, so that it can be a patch
    polygons: Sequence[Polygon] = ()  # none for a shape that can only be a cell


def outline(*rings: Sequence[XY]) -> Outline:
    """The shape made of one or more polygons without holes."""
    return with_holes([[ring] for ring in rings])


def with_holes(polygons: Sequence[Polygon]) -> Outline:
    """Its centre is that of the outer rings."""
    rings = [polygon[0] for polygon in polygons]
    xs, ys = zip(*(vertex for ring in rings for vertex in ring), strict=True)
    (left, top), (right, bottom) = low, high = (min(xs), min(ys)), (max(xs), max(ys))
    moments = [_area_and_centroid(ring) for ring in rings]
    area = sum(part for part, _ in moments)
    x, y = (sum(part * centroid[axis] for part, centroid in moments) for axis in (0, 1))
    # A line has no area, and a figure of eight can have its centroid anywhere.
    if not area or not (left <= x / area <= right and top <= y / area <= bottom):
        return Outline(((left + right) / 2, (top + bottom) / 2), low, high, False, polygons)
    fills_its_box = area >= _FILLED_SHARE * (right - left) * (bottom - top)
    is_rectangle = fills_its_box and all(len(polygon) == 1 for polygon in polygons)
    return Outline((x / area, y / area), low, high, is_rectangle, polygons)


def outlines(xy: NDArray[np.float64], sizes: Sequence[int]) -> list[Outline]:
    """As `outline` of each of many rings, whose vertices follow each other. It keeps none."""
    starts = np.cumsum([0, *sizes[:-1]])
    low, high = np.minimum.reduceat(xy, starts), np.maximum.reduceat(xy, starts)
    # Each ring starts at (0, 0), so the step from one ring to the next adds nothing.
    here = xy - np.repeat(xy[starts], sizes, axis=0)
    ahead = np.roll(here, -1, axis=0)
    cross = here[:, 0] * ahead[:, 1] - ahead[:, 0] * here[:, 1]
    twice_area = np.add.reduceat(cross, starts)
    moments = np.add.reduceat((here + ahead) * cross[:, None], starts)
    with np.errstate(all="ignore"):
        centres = xy[starts] + moments / (3 * twice_area[:, None])
    is_sound = np.all((low <= centres) & (centres <= high), axis=1)
    centres = np.where(is_sound[:, None], centres, (low + high) / 2)
    fills_its_box = is_sound & (np.abs(twice_area) / 2 >= _FILLED_SHARE * (high - low).prod(axis=1))
    pairs = (zip(*each.T.tolist(), strict=True) for each in (centres, low, high))
    return list(map(Outline, *pairs, fills_its_box.tolist()))


def nested(rings: Sequence[Sequence[XY]]) -> list[list[Sequence[XY]]]:
    """Rings as polygons, where one that lies within another is its hole, and so on in turn."""
    if len(rings) == 1:
        return [[rings[0]]]
    import shapely

    rings = [ring for ring in rings if len(ring) > 2]
    shapes = [shapely.Polygon(ring) for ring in rings]
    around: dict[int, list[int]] = defaultdict(list)
    for inner, outer in shapely.STRtree(shapes).query(shapes, "within").T.tolist():
        around[inner] += [outer] * (shapes[outer].area > shapes[inner].area)
    polygons = {place: [ring] for place, ring in enumerate(rings) if len(around[place]) % 2 == 0}
    for place, ring in enumerate(rings):
        if place not in polygons:
            polygons[min(around[place], key=lambda outer: shapes[outer].area)].append(ring)
    return list(polygons.values())


def box(corner: XY, opposite: XY, degrees: float = 0) -> Outline:
    """A rectangle, turned clockwise about its centre."""
    return _inscribed(corner, opposite, degrees, [(-1, -1), (1, -1), (1, 1), (-1, 1)])


def ellipse(corner: XY, opposite: XY, degrees: float = 0) -> Outline:
    """The ellipse within that rectangle."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return _inscribed(corner, opposite, degrees, circle)._replace(is_rectangle=False)


def _inscribed(corner: XY, opposite: XY, degrees: float, unit_ring: ArrayLike) -> Outline:
    (left, right), (top, bottom) = (sorted(pair) for pair in zip(corner, opposite, strict=True))
    centre = ((left + right) / 2, (top + bottom) / 2)
    ring = np.multiply(unit_ring, ((right - left) / 2, (bottom - top) / 2))
    if degrees:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        ring = ring @ [[cos, sin], [-sin, cos]]
    return Outline(centre, (left, top), (right, bottom), not degrees, [[(ring + centre).tolist()]])


def _area_and_centroid(ring: Sequence[XY]) -> tuple[float, XY]:
    """The shoelace formula, measured from the first vertex to keep its precision."""
    x0, y0 = ring[0]
    twice_area = moment_x = moment_y = last_x = last_y = 0.0
    for x, y in ring:
        x, y = x - x0, y - y0
        cross = last_x * y - x * last_y
        twice_area += cross
        moment_x += (last_x + x) * cross
        moment_y += (last_y + y) * cross
        last_x, last_y = x, y
    if not twice_area:
        return 0.0, (x0, y0)
    return abs(twice_area) / 2, (x0 + moment_x / (3 * twice_area), y0 + moment_y / (3 * twice_area))


def whole_pixels(xy: NDArray[np.float64]) -> NDArray[np.int64]:
    """Halves round towards zero, so that a point on an image's outer edge stays on the image."""
    return (np.sign(xy) * np.ceil(np.abs(xy) - 0.5)).astype(np.int64)
