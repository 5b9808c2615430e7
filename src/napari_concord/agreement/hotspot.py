"""The circle of a given area that holds the most points."""

import math

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from napari_concord.model.progress import Progress, no_progress

_FIRST_GRID = 256  # squares along a side, at most
_MOST_SQUARES = 512  # that are looked into at each step
_FINEST_UM = 0.05
_QUARTERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) / 4


def hotspot_centre(
    xy_um: ArrayLike, radius_um: float, box_um: ArrayLike, progress: Progress = no_progress
) -> NDArray[np.float64]:
    """Where a circle within the box holds the most points, of which there is at least one.

    The box is [[left, top], [right, bottom]], and has room for the circle. Squares of possible
    centres are quartered for as long as one could still hold a better circle. That is exact,
    unless hundreds of places nearly tie, as on even tissue: then the likeliest are followed.
    """
    xy = np.asarray(xy_um, float).reshape(-1, 2)
    allowed = np.asarray(box_um, float) + np.array([[radius_um], [-radius_um]])
    low, high = np.clip([xy.min(axis=0), xy.max(axis=0)], *allowed)
    tree = KDTree(xy, balanced_tree=False)
    side = max(radius_um / 2, (high - low).max() / _FIRST_GRID)
    axes = [np.arange(start, stop + side, side) for start, stop in zip(low, high, strict=True)]
    squares = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    best, most = low, 0
    steps = max(math.ceil(math.log2(side / _FINEST_UM)), 1)
    for step in range(steps):
        progress(step, steps)
        centres = squares.clip(low, high)
        counts = tree.query_ball_point(centres, radius_um, return_length=True)
        if counts.max() > most:
            best, most = centres[counts.argmax()], counts.max()
        bounds = tree.query_ball_point(centres, radius_um + side / math.sqrt(2), return_length=True)
        in_reach = (np.abs(squares - centres) <= side / 2).all(axis=1)
        hopeful = np.flatnonzero((bounds > most) & in_reach)
        if not len(hopeful):
            break
        followed = hopeful[np.argsort(-(counts + bounds)[hopeful], kind="stable")[:_MOST_SQUARES]]
        squares = (squares[followed, None] + side * _QUARTERS).reshape(-1, 2)
        side /= 2
    return _centred(tree, best, radius_um, allowed)


def _centred(
    tree: KDTree, centre: NDArray[np.float64], radius_um: float, allowed: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Of the circles that hold the same points, the one that has them in its middle."""
    held = tree.data[tree.query_ball_point(centre, radius_um)]
    if not len(held):
        return centre
    around = shapely.minimum_bounding_circle(shapely.multipoints(held).convex_hull)
    middle = np.clip(shapely.get_coordinates(around.centroid)[0], *allowed)
    enough = tree.query_ball_point(middle, radius_um, return_length=True) >= len(held)
    return middle if enough else centre
