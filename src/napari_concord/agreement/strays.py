"""Bringing home the points that merging left beside a crowd's cell."""

import numpy as np

from napari_concord.agreement.crowd import Crowd, Ints, Reach
from napari_concord.agreement.grouping import medians
from napari_concord.agreement.neighbours import SLACK

_STRAY_SHARE = 1 / 8  # of the raters
_NEAR_SHARE = 0.75  # of the radius


def absorb_strays(crowd: Crowd, cells: Ints, reach: Reach) -> Ints:
    """Move each point that few share into the majority's cell beside it, where the rules allow.

    Among many loose clicks, some land nearer to the next cell than to their own, which then has
    two clicks of one rater. One of the two moves to the neighbour that the rater seemed to have
    missed. Cells are numbered from 0 without gaps, before and after.
    """
    sizes = np.bincount(cells)
    large = np.flatnonzero(2 * sizes > crowd.size)
    strays = np.flatnonzero(sizes[cells] <= _STRAY_SHARE * crowd.size)
    if not (len(large) and len(strays)):
        return cells
    strays, homes, rivals, aways = _moves(crowd, cells, large, strays, reach)
    while len(strays):
        moved = cells.copy()
        moved[rivals], moved[strays] = aways, homes
        moved = np.unique(moved, return_inverse=True)[1]
        spoilt = _too_wide(crowd, moved, reach)
        if not len(spoilt):
            return moved
        # The cells were compact before, so this always drops a move.
        blamed = np.unique(cells[np.isin(moved, spoilt)])
        safe = ~np.isin([cells[strays], homes, aways], blamed).any(axis=0)
        strays, homes, rivals, aways = (own[safe] for own in (strays, homes, rivals, aways))
    return cells


def _moves(
    crowd: Crowd, cells: Ints, large: Ints, strays: Ints, reach: Reach
) -> tuple[Ints, Ints, Ints, Ints]:
    """Strays and their new cells, and the points that give way (or the same again) and theirs."""
    from scipy.spatial import KDTree  # slow to import, and only a crowd gets here

    scale, within = (reach.scale_x, reach.scale_y), _NEAR_SHARE * reach.radius
    tree, owners = KDTree(medians(crowd.xy, cells)[large] * scale), crowd.owners()
    # Each rater's point in each large cell. The tree answers "none near" with the last row.
    held = np.full((len(large) + 1, crowd.size), -1)
    members = np.flatnonzero(np.isin(cells, large))
    held[np.searchsorted(large, cells[members]), owners[members]] = members

    distances, near = tree.query(crowd.xy[strays] * scale, 2, distance_upper_bound=within)
    vacant = (held[near, owners[strays, None]] < 0) & (near < len(large))
    choice = (np.arange(len(strays)), vacant.argmax(axis=1))
    distances, homes = distances[choice], near[choice]
    order = np.lexsort((crowd.labels[strays], *crowd.xy[strays].T, distances))
    order = order[homes[order] < len(large)]
    order = order[_firsts(homes[order] * crowd.size + owners[strays[order]])]
    strays, homes = strays[order], homes[order]

    rivals = held[homes, owners[strays]]
    first, second = tree.query(crowd.xy[rivals] * scale, 2, distance_upper_bound=within)[1].T
    aways = np.where(rivals < 0, homes, np.where(first == homes, second, first))
    rivals = np.where(rivals < 0, strays, rivals)
    free = np.flatnonzero((aways < len(large)) & (held[aways, owners[strays]] < 0))
    free = free[_firsts(aways[free] * crowd.size + owners[strays[free]])]
    return strays[free], large[homes[free]], rivals[free], large[aways[free]]


def _firsts(keys: Ints) -> Ints:
    return np.sort(np.unique(keys, return_index=True)[1])


def _too_wide(crowd: Crowd, cells: Ints, reach: Reach) -> Ints:
    dx, dy = (crowd.xy - medians(crowd.xy, cells)[cells]).T
    squared = (dx * reach.scale_x) ** 2 + (dy * reach.scale_y) ** 2
    return np.unique(cells[squared > reach.radius**2 * (1 + SLACK)])
