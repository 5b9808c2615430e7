"""Regions to count in or to leave out, and the counted area that they leave of a patch."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points, xy_of

MAX_VERTICES = 1_000_000
MAX_REGIONS = 10_000  # on one patch
_MAX_COORDINATE_PX = 1e9
_EVERYWHERE = shapely.Point(0, 0).buffer(_MAX_COORDINATE_PX, cap_style="square")
_CIRCLE_VERTICES = 256


@dataclass(frozen=True)
class Region:
    """A polygon or several, with holes, in an image's pixels."""

    shape: shapely.Polygon | shapely.MultiPolygon
    leave_out: bool = False
    name: str = ""
    id: int = 0  # a study gives it


def polygon(outline: ArrayLike, holes: Sequence[ArrayLike] = ()) -> shapely.Polygon:
    """From rings of (x, y), refusing one that has no clear inside."""
    try:
        rings = [np.asarray(ring, float) for ring in (outline, *holes)]
    except (TypeError, ValueError):
        rings = []
    if not rings or any(ring.size and ring.shape[1:] != (2,) for ring in rings):
        raise ConcordError("An outline is a list of corners, each of them two numbers: x and y.")
    if not all(np.isfinite(ring).all() for ring in rings):
        raise ConcordError("A corner of the region has no position.")
    if any(len(np.unique(ring, axis=0)) < 3 for ring in rings):
        raise ConcordError("The region is empty: an outline needs at least three corners.")
    return checked_shape(shapely.Polygon(rings[0], rings[1:]))


def checked_shape(shape: shapely.Geometry) -> shapely.Geometry:
    if shapely.get_num_coordinates(shape) > MAX_VERTICES:
        raise ConcordError(f"A region can have at most {MAX_VERTICES:,} corners. Simplify it.")
    if not (abs(shapely.get_coordinates(shape)) < _MAX_COORDINATE_PX).all():
        raise ConcordError("A corner of the region has no position on any image.")
    if shape.geom_type not in ("Polygon", "MultiPolygon") or not shape.convex_hull.area:
        raise ConcordError("The region is empty: it encloses no area.")
    if not shape.is_valid:
        place = shapely.is_valid_reason(shape).partition("[")[2].rstrip("]").split()
        near = f" near ({float(place[0]):,.0f}, {float(place[1]):,.0f})" if place else ""
        raise ConcordError(
            f"The region's outline crosses itself or one of its holes{near}, so its inside is "
            "unclear. Draw it again without the crossing."
        )
    return shape


def circle(centre: ArrayLike, area_mm2: float, mpp_x: float, mpp_y: float) -> shapely.Polygon:
    """Round on the slide, and of exactly that area."""
    if not 0 < area_mm2 < math.inf:
        raise ConcordError(f"A circle's area must be above 0 mm², not {area_mm2:g}.")
    step = math.tau / _CIRCLE_VERTICES
    radius_um = 1000 * math.sqrt(2 * area_mm2 / (_CIRCLE_VERTICES * math.sin(step)))
    angles = step * np.arange(_CIRCLE_VERTICES)
    offsets = radius_um * np.column_stack([np.cos(angles) / mpp_x, np.sin(angles) / mpp_y])
    return shapely.Polygon(np.asarray(centre, float) + offsets)


def polygons_in(shape: shapely.Geometry) -> shapely.Polygon | shapely.MultiPolygon:
    """Without the lines and points that are left where two shapes only touch."""
    found = [part for part in shapely.get_parts(shape) if part.area]
    return found[0] if len(found) == 1 else shapely.MultiPolygon(found)


class CountedArea:
    """A patch's regions to count in, or else all of it, less its regions to leave out."""

    def __init__(
        self, regions: Iterable[Region], x: int, y: int, width: int | None, height: int | None
    ) -> None:
        """The patch's rectangle. Its size may be unknown."""
        self.regions = tuple(regions)
        self._rectangle = x, y, width, height
        self._frame = None
        self._lock = threading.Lock()  # GEOS indexes a prepared shape when it is first asked
        if width and height:
            self._frame = shapely.box(x - 0.5, y - 0.5, x - 0.5 + width, y - 0.5 + height)

    def __reduce__(self) -> tuple[type["CountedArea"], tuple[object, ...]]:
        """Training sends it to other processes, where a lock cannot go."""
        return CountedArea, (self.regions, *self._rectangle)

    @classmethod
    def of(cls, patch: Patch, regions: Iterable[Region] = ()) -> "CountedArea":
        return cls(regions, patch.x, patch.y, patch.width, patch.height)

    @property
    def key(self) -> tuple[int, ...]:
        """Changes whenever a patch's stored regions do."""
        return tuple(region.id for region in self.regions)

    @cached_property
    def shape(self) -> shapely.Geometry | None:
        """None if it is the whole of a patch whose size is unknown, or what is left of that."""
        inside = [region.shape for region in self.regions if not region.leave_out]
        shape = shapely.union_all(inside) if inside else self._frame
        if shape is None:
            return None
        if inside and self._frame:
            shape = polygons_in(shape.intersection(self._frame))
        shape = shape.difference(self._left_out)
        shapely.prepare(shape)
        return shape

    def area_mm2(self, mpp_x: float, mpp_y: float) -> float:
        """NaN if it is unknown."""
        return math.nan if self.shape is None else self.shape.area * mpp_x * mpp_y / 1e6

    def holds(self, xy: ArrayLike) -> NDArray[np.bool_]:
        """Which of the points, shape (n, 2), are counted. One on a border is."""
        x, y = np.asarray(xy, float).reshape(-1, 2).T
        if not self.regions:
            return np.ones(len(x), bool)
        if self.shape is None:
            return ~shapely.contains_xy(self._left_out, x, y)
        with self._lock:
            return shapely.intersects_xy(self.shape, x, y)

    def counted(self, points: Points) -> Points:
        """Those of a reading's points that enter counts and scores."""
        return points[self.holds(xy_of(points))] if self.regions else points

    def touches(self, shape: shapely.Geometry) -> bool:
        """Whether the shape covers some of the patch."""
        frame = self._frame
        return frame is None or bool(frame.intersects(shape) and not frame.touches(shape))

    @property
    def is_whole(self) -> bool:
        """Whether nothing of the patch is left out."""
        return not self.regions or bool(self._frame and self._frame.difference(self.shape).is_empty)

    def gained_since(self, before: "CountedArea") -> shapely.Geometry | None:
        """What counts now and did not then, if anything."""
        if not before.regions or self.key == before.key:
            return None
        now, then = (_EVERYWHERE.difference(each._left_out) if each.shape is None else each.shape
                     for each in (self, before))  # fmt: skip
        gained = now.difference(then)
        return gained if gained.area >= 1 else None

    def share_of(self, regions: Sequence[Region]) -> list[Region]:
        """A whole image's regions, cut to the patch. One beside all those to count in has none."""
        if self._frame is None:
            return list(regions)
        own = [
            each if self._frame.covers(each.shape)
            else replace(each, shape=polygons_in(each.shape.intersection(self._frame)))
            for each in regions if self.touches(each.shape)
        ]  # fmt: skip
        if all(each.leave_out for each in own) and not all(each.leave_out for each in regions):
            return [Region(self._frame, leave_out=True, name="outside the regions")]
        return own

    @cached_property
    def _left_out(self) -> shapely.Geometry:
        return shapely.union_all([region.shape for region in self.regions if region.leave_out])
