"""Compiled building blocks of matching and grouping: a spatial hash, and pairs in order."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba import njit
from numpy.typing import NDArray

from napari_concord.agreement.crowd import Floats, Ints, Reach
from napari_concord.model.errors import ConcordError

compiled = njit(cache=True, nogil=True)
inlined = njit(cache=True, nogil=True, inline="always")

Members = NDArray[np.uint32]  # unsigned, so that numba checks for no negative index

SLACK = 1e-9

# A pair of points is a row of floats, and rows compare column by column. The class column only
# separates points at the very same place, so that row order never decides.
SQUARED_DISTANCE, SUM_X, SUM_Y, CLASSES, FIRST, SECOND = range(6)
PAIR_COLUMNS = 6

# Looking at more candidates than this is refused. Packed lymphocytes need about 20 for each
# point at the default radius.
FREE_CANDIDATES = 8_000_000
CANDIDATES_PER_POINT = 48


class PiledUp(ConcordError):
    """The refusal to spend quadratic time on one heap of points."""

    def __init__(self, patch: str = "this patch") -> None:
        super().__init__(
            f"Too many points on {patch} lie within the match radius of each other. Check that "
            "the coordinates are pixels and that the pixel size is right, or use a smaller radius."
        )


@contextmanager
def naming_patch(name: str) -> Iterator[None]:
    """Put the patch's name into a refusal."""
    try:
        yield
    except PiledUp:
        raise PiledUp(f"the patch '{name}'") from None


@compiled
def squared_limit(reach: Reach) -> float:
    """The largest squared distance that counts as within the radius."""
    return reach.radius * reach.radius * (1 + SLACK)


@compiled
def squared_distance(dx: float, dy: float, reach: Reach) -> float:
    """In the units of the radius."""
    return (dx * reach.scale_x) ** 2 + (dy * reach.scale_y) ** 2


@compiled
def two_least(least: float, second: float, value: float) -> tuple[float, float]:
    """The two least of three values, of which the first two are in order."""
    low, high = (value, least) if value < least else (least, value)
    return low, high if high < second else second


@compiled
def _tile(x: float, y: float, reach: Reach) -> tuple[int, int]:
    # Tiles a little wider than the radius keep a pair at the very limit in adjacent ones.
    per_unit = 1 / (reach.radius * 1.0001 + 1e-6)
    return math.floor(x * reach.scale_x * per_unit), math.floor(y * reach.scale_y * per_unit)


@compiled
def _bucket(column: int, row: int, buckets: int) -> int:
    return (column + ((row * 0x9E3779B1) >> 7)) & (buckets - 1)


@compiled
def bucket_at(x: float, y: float, reach: Reach, buckets: int) -> int:
    """The bucket of `hash_points` that holds every point within reach of this place."""
    column, row = _tile(x, y, reach)
    return _bucket(column, row, buckets)


@compiled
def hash_points(xy: Floats, reach: Reach) -> tuple[Ints, Members]:
    """Bucket b holds the points `members[starts[b]:starts[b + 1]]`, in ascending order.

    Each point is entered under its own tile and the eight around it, so a look-up reads one
    bucket. Hashing keeps memory proportional to the points, however far apart they lie.
    """
    buckets = 64
    while buckets < 8 * len(xy):
        buckets *= 2
    starts = np.zeros(buckets + 1, np.int64)
    entries = np.empty(9 * len(xy), np.int32)
    for point in range(len(xy)):
        column, row = _tile(xy[point, 0], xy[point, 1], reach)
        for step in range(9):
            bucket = _bucket(column + step % 3 - 1, row + step // 3 - 1, buckets)
            entries[9 * point + step] = bucket
            starts[bucket] += 1
    for bucket in range(buckets):
        starts[bucket + 1] += starts[bucket]
    members = np.empty(len(entries), np.uint32)
    for entry in range(len(entries) - 1, -1, -1):
        starts[entries[entry]] -= 1
        members[starts[entries[entry]]] = entry // 9
    return starts, members


@compiled
def class_order(first: int, second: int) -> int:
    """Among pairs at the same two places, those of one class come first."""
    return 0 if first == second else 1 + first + second


@inlined
def precedes(pairs: Floats, one: int, other: int) -> bool:
    """Nearest first, then by midpoint, x before y."""
    column = 0
    while column < PAIR_COLUMNS - 1 and pairs[one, column] == pairs[other, column]:
        column += 1
    return pairs[one, column] < pairs[other, column]


@compiled
def nearest_first(pairs: Floats) -> Ints:
    """The rows of `pairs` in order. A merge sort, since numba has no lexsort."""
    count, width = len(pairs), 1
    rows, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    for row in range(count):
        rows[row] = row
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, stop):
                take_left = right == stop
                if left < middle and right < stop:
                    take_left = precedes(pairs, rows[left], rows[right])
                spare[place] = rows[left if take_left else right]
                left += take_left
                right += not take_left
        rows, spare, width = spare, rows, 2 * width
    return rows
