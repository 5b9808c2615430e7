"""The compiled loops that group many raters' points into cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement import neighbours as near
from napari_concord.agreement.crowd import Floats, Ints, Labels, Reach
from napari_concord.agreement.neighbours import compiled, inlined

# Shares of the radius. Most points have joined a cell by the time the wide shells are listed, so
# few of a crowd's millions of pairs are ever sorted.
_SHELLS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)


class _Groups(NamedTuple):
    """A partition of the points. A group goes by the row of one of its points."""

    xy: Floats
    group: Ints  # of each point
    following: Ints  # each group's points form a ring
    size: Ints
    raters: NDArray[np.uint64]  # a bit for each rater in the group
    box: Floats  # least x and y, greatest x and y


def group_points(xy: Floats, labels: Labels, owners: Ints, reach: Reach) -> Ints:
    """A number for each point, shared by the points of one cell.

    Pairs merge nearest first, unless a cell would get two points of one rater or a point out of
    reach of its median.
    """
    order = sorted_rows(np.column_stack([xy, labels, owners]))
    xy, labels, owners = xy[order], labels[order], owners[order]
    rows, readings = np.arange(len(xy)), int(owners.max(initial=0)) + 1
    bits = np.zeros((len(xy), (readings + 63) // 64), np.uint64)
    bits[rows, owners // 64] = np.uint64(1) << (owners % 64).astype(np.uint64)
    groups = _Groups(xy, rows.copy(), rows.copy(), np.ones_like(rows), bits, np.hstack([xy, xy]))

    # Raters who accept one pre-fill share places exactly, and need no list of pairs.
    repeated = np.flatnonzero((xy[1:] == xy[:-1]).all(axis=1) & (labels[1:] == labels[:-1]))
    _merge(groups, repeated, repeated + 1, reach)
    for share in _SHELLS if readings > 2 else _SHELLS[-1:]:
        pairs = _open_pairs(groups, labels, reach._replace(radius=reach.radius * share), readings)
        ends = pairs[sorted_rows(pairs), near.FIRST :].astype(int)
        _merge(groups, ends[:, 0].copy(), ends[:, 1].copy(), reach)

    cells = np.empty_like(rows)
    cells[order] = groups.group
    return cells


def medians(xy: Floats, cells: Ints) -> Floats:
    """The coordinate-wise median of each cell, for cells numbered from 0 without gaps."""
    sizes = np.bincount(cells)
    starts = np.cumsum(sizes) - sizes
    ordered = np.column_stack([axis[order_within(cells, axis)] for axis in xy.T])
    return (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2


def order_within(cells: Ints, values: Floats) -> Ints:
    """The rows by cell, then by value. Two plain sorts are ten times as fast as a lexsort."""
    order, count = np.argsort(values), len(values)
    return order[np.sort(cells[order] * count + np.arange(count)) % max(count, 1)]


def sorted_rows(table: Floats) -> Ints:
    """Rows in order of their columns, with a lexsort only for those that tie in the first."""
    order = np.argsort(table[:, 0])
    equal = np.diff(table[order, 0], prepend=np.nan, append=np.nan) == 0
    tied = equal[:-1] | equal[1:]
    order[tied] = order[tied][np.lexsort(table[order[tied]].T[::-1])]
    return order


def _open_pairs(groups: _Groups, labels: Labels, shell: Reach, readings: int) -> Floats:
    # Two groups that each hold most of the raters share one, so every open pair has a point in
    # a small group. Late in the merging those are few.
    is_small = 2 * groups.size[groups.group] <= readings
    small = np.flatnonzero(is_small)
    starts, members = near.hash_points(groups.xy[small], shell)
    hashed = (starts, small[members].astype(np.uint32), is_small)
    budget = near.FREE_CANDIDATES + near.CANDIDATES_PER_POINT * len(labels) * readings
    count = 4 * len(labels)
    while True:
        pairs = np.empty((count, near.PAIR_COLUMNS))
        count = _list_open_pairs(groups, labels, hashed, shell, budget, pairs)
        if not 0 <= count <= near.FREE_CANDIDATES + 8 * len(labels):
            raise near.PiledUp
        if count <= len(pairs):
            return pairs[:count]


@inlined
def _share_a_rater(raters: NDArray[np.uint64], one: int, other: int) -> bool:
    shared = np.uint64(0)
    for word in range(raters.shape[1]):
        shared |= raters[one, word] & raters[other, word]
    return bool(shared != 0)


@compiled
def _list_open_pairs(
    groups: _Groups,
    labels: Labels,
    hashed: tuple,
    shell: Reach,
    budget: int,
    pairs: Floats,
) -> int:
    """Write the pairs that could still merge while they fit. Their number, or -1 to refuse."""
    xy, group, raters = groups.xy, groups.group, groups.raters
    starts, members, is_small = hashed
    limit, count = near.squared_limit(shell), 0
    for point in range(len(xy)):
        x, y, own = xy[point, 0], xy[point, 1], group[point]
        bucket = near.bucket_at(x, y, shell, len(starts) - 1)
        budget -= starts[bucket + 1] - starts[bucket]
        if budget < 0:
            return -1
        for entry in range(starts[bucket], starts[bucket + 1]):
            other = members[entry]
            if other >= point and is_small[point]:
                break
            squared = near.squared_distance(x - xy[other, 0], y - xy[other, 1], shell)
            if squared > limit or _share_a_rater(raters, own, group[other]):
                continue
            if count < len(pairs):
                pairs[count, near.SQUARED_DISTANCE] = squared
                pairs[count, near.SUM_X] = x + xy[other, 0]
                pairs[count, near.SUM_Y] = y + xy[other, 1]
                pairs[count, near.CLASSES] = near.class_order(labels[point], labels[other])
                pairs[count, near.FIRST] = other
                pairs[count, near.SECOND] = point
            count += 1
    return count


@compiled
def _merge(groups: _Groups, firsts: Ints, seconds: Ints, reach: Reach) -> None:
    """Join the groups of each pair of points in turn, where the rules allow."""
    xy, group, following, size, raters, box = groups
    for pair in range(len(firsts)):
        kept, lost = group[firsts[pair]], group[seconds[pair]]
        if _share_a_rater(raters, kept, lost):
            continue
        if size[kept] < size[lost]:
            kept, lost = lost, kept
        left, top = min(box[kept, 0], box[lost, 0]), min(box[kept, 1], box[lost, 1])
        right, bottom = max(box[kept, 2], box[lost, 2]), max(box[kept, 3], box[lost, 3])
        # Exchanging two links makes one ring of two, and doing so again parts them.
        following[kept], following[lost] = following[lost], following[kept]
        wide = near.squared_distance(right - left, bottom - top, reach) > near.squared_limit(reach)
        if wide and not _is_compact(_ring(xy, following, kept, size[kept] + size[lost]), reach):
            following[kept], following[lost] = following[lost], following[kept]
            continue
        point = kept
        for _ in range(size[lost]):
            point = following[point]
            group[point] = kept
        size[kept] += size[lost]
        for word in range(raters.shape[1]):
            raters[kept, word] |= raters[lost, word]
        box[kept, 0], box[kept, 1], box[kept, 2], box[kept, 3] = left, top, right, bottom


@compiled
def _ring(xy: Floats, following: Ints, point: int, size: int) -> Floats:
    members = np.empty((size, 2))
    for place in range(size):
        members[place, 0], members[place, 1] = xy[point, 0], xy[point, 1]
        point = following[point]
    return members


@compiled
def _is_compact(xy: Floats, reach: Reach) -> bool:
    """Whether every point lies within reach of the median."""
    x, y = np.median(xy[:, 0]), np.median(xy[:, 1])
    farthest = 0.0
    for point in range(len(xy)):
        farthest = max(farthest, near.squared_distance(xy[point, 0] - x, xy[point, 1] - y, reach))
    return farthest <= near.squared_limit(reach)
