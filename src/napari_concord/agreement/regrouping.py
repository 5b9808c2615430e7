"""Mending a crowd's cells where loose clicks broke them into fragments.

Merging the nearest pairs cannot undo an early mistake. So the well-marked groups serve as centres,
centres that share one cell are made one, and each rater's points are dealt to them afresh.
"""

import numpy as np

from napari_concord.agreement import neighbours as near
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Mask, Reach
from napari_concord.agreement.grouping import group_points, medians, sorted_rows
from napari_concord.agreement.neighbours import SLACK, compiled

_FEWEST_RATERS = 4  # with fewer, no cell can break into two groups
_ROUNDS = 4
_CENTRE_SHARE = 0.2  # of the raters, above which a group serves as a centre
_APART_SDS = 3.5  # how far apart two fragments of a cell may lie, in SDs of the clicks' scatter
_NONE = -1


def regroup(crowd: Crowd, cells: Ints, reach: Reach) -> Ints:
    """Cells are numbered from 0 without gaps, before and after, and keep their rules."""
    if crowd.size < _FEWEST_RATERS:
        return cells
    owners = crowd.owners()
    # By rater and then by place, so that row order decides nothing.
    order = sorted_rows(np.column_stack([crowd.xy, crowd.labels, owners]))
    order = order[np.argsort(owners[order], kind="stable")]
    crowd, dealt = Crowd(crowd.xy[order], crowd.labels[order], crowd.offsets), cells[order]
    square = crowd._replace(xy=crowd.xy * (reach.scale_x, reach.scale_y))
    for _ in range(_ROUNDS):
        is_centre = np.bincount(dealt + 1)[1:] > max(1, _CENTRE_SHARE * crowd.size)
        if not is_centre.any():
            return cells
        before, dealt = dealt, _deal_again(square, owners, dealt, is_centre, reach.radius)
        if np.array_equal(before, dealt):
            break
    _drop_distant(crowd.xy, dealt, reach)
    rest = np.flatnonzero(dealt == _NONE)
    apart = group_points(crowd.xy[rest], crowd.labels[rest], owners[rest], reach)
    dealt[rest] = dealt.max() + 1 + apart
    mended = np.empty_like(cells)
    mended[order] = np.unique(dealt, return_inverse=True)[1]
    return mended


def _deal_again(crowd: Crowd, owners: Ints, cells: Ints, is_centre: Mask, radius: float) -> Ints:
    """The centre of each point, or `_NONE`. Positions are in the units of the radius."""
    members = np.flatnonzero(np.append(is_centre, False)[cells])
    xy, cell = crowd.xy[members], (np.cumsum(is_centre) - 1)[cells[members]]
    sizes = np.bincount(cell)
    centres = np.column_stack([np.bincount(cell, axis) / sizes for axis in xy.T])
    variance = np.sum((xy - centres[cell]) ** 2) / (2 * np.sum(sizes - 1))
    scatter = _APART_SDS * np.sqrt(variance)
    marked = np.zeros((len(sizes), crowd.size), bool)
    marked[cell, owners[members]] = True
    centres, marked = _joined(centres, marked, np.clip(scatter, radius / 2, radius))
    # For normal scatter, squared distance less this orders the centres by their likelihood.
    share = marked.sum(axis=1) / (crowd.size + 1)
    pull = 2 * variance * np.log(share / (1 - share))
    return _deal(crowd.xy, crowd.offsets, centres, pull, Reach(radius))


def _joined(centres: Floats, marked: Mask, within: float) -> tuple[Floats, Mask]:
    """Make one of neighbouring centres that mostly different raters marked, nearest first.

    Two true cells stay apart, since most raters of one have also marked the other.
    """
    from scipy.spatial import KDTree  # slow to import, and only a crowd gets here

    sizes = marked.sum(axis=1)
    pairs = KDTree(centres).query_pairs(within, output_type="ndarray")
    pairs = pairs[2 * marked[pairs].all(axis=1).sum(axis=1) < sizes[pairs].min(axis=1)]
    apart = np.hypot(*(centres[pairs[:, 0]] - centres[pairs[:, 1]]).T)
    kept, joined = np.ones(len(sizes), bool), np.zeros(len(sizes), bool)
    for pair in pairs[np.lexsort((pairs[:, 1], pairs[:, 0], apart))]:
        if not joined[pair].any():
            centres[pair[0]] = np.average(centres[pair], axis=0, weights=sizes[pair])
            marked[pair[0]] |= marked[pair[1]]
            joined[pair], kept[pair[1]] = True, False
    return centres[kept], marked[kept]


@compiled
def _deal(xy: Floats, offsets: Ints, centres: Floats, pull: Floats, reach: Reach) -> Ints:
    """Give each centre at most one point of each rater, the likeliest pairs first."""
    starts, members = near.hash_points(centres, reach)
    limit, cells = near.squared_limit(reach), np.full(len(xy), _NONE)
    holders = np.full(len(centres), _NONE)  # the latest point; an earlier rater's leaves it free
    firsts = np.zeros(len(xy) + 1, np.int64)  # where each point's pairs start
    for rater in range(len(offsets) - 1):
        start, stop, most = offsets[rater], offsets[rater + 1], 0
        for point in range(start, stop):
            bucket = near.bucket_at(xy[point, 0], xy[point, 1], reach, len(starts) - 1)
            most += starts[bucket + 1] - starts[bucket]
        costs, points, homes = np.empty(most), np.empty(most, np.int64), np.empty(most, np.int64)
        count = firsts[start] = 0
        for point in range(start, stop):
            x, y = xy[point, 0], xy[point, 1]
            bucket = near.bucket_at(x, y, reach, len(starts) - 1)
            for home in members[starts[bucket] : starts[bucket + 1]]:
                squared = near.squared_distance(x - centres[home, 0], y - centres[home, 1], reach)
                if squared <= limit:
                    costs[count], points[count], homes[count] = squared - pull[home], point, home
                    count += 1
            firsts[point + 1] = count
        order = np.argsort(costs[:count], kind="mergesort")
        for pair in order:
            if cells[points[pair]] == _NONE and holders[homes[pair]] < start:
                cells[points[pair]], holders[homes[pair]] = homes[pair], points[pair]
        # A click that landed nearer to the next cell than to its own gives way to that cell's.
        for pair in order:
            if cells[points[pair]] != _NONE:
                continue
            rival, away = holders[homes[pair]], _NONE
            for other in range(firsts[rival], firsts[rival + 1]):
                if holders[homes[other]] < start and (away == _NONE or costs[other] < costs[away]):
                    away = other
            if away != _NONE and costs[away] + costs[pair] < limit:
                cells[rival], holders[homes[away]] = homes[away], rival
                cells[points[pair]], holders[homes[pair]] = homes[pair], points[pair]
    return cells


def _drop_distant(xy: Floats, cells: Ints, reach: Reach) -> None:
    """Take out of their cells the points that lie beyond reach of its median."""
    members = np.flatnonzero(cells != _NONE)
    while len(members):
        cell = np.unique(cells[members], return_inverse=True)[1]
        dx, dy = (xy[members] - medians(xy[members], cell)[cell]).T
        far = (dx * reach.scale_x) ** 2 + (dy * reach.scale_y) ** 2 > reach.radius**2 * (1 + SLACK)
        cells[members[far]] = _NONE
        members = members[np.isin(cell, cell[far]) & ~far]
