"""A tile's masks: its cells by class, and the pixels that say nothing about cells."""

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_concord.agreement.crowd import Floats
from napari_concord.detector.regions import Box

Plane = NDArray[np.uint8]

IGNORED = 255
MAX_CLASSES = 255
_BAND_PX = 1_000_000


def disks(
    tile: Box, xy: Floats, values: NDArray[np.integer], radius_um: float, mpp: tuple[float, float]
) -> Plane:
    """Each pixel whose centre is within the radius of a point takes the nearest one's value."""
    mask = np.zeros((tile.height, tile.width), np.uint8)
    if not radius_um:
        return mask
    xy, reach = xy - tile[:2], radius_um / np.array(mpp) + 1e-9
    lows = np.maximum(np.ceil(xy - reach), 0).astype(int)
    highs = np.minimum(np.floor(xy + reach) + 1, tile[2:]).astype(int)
    touching = np.flatnonzero((lows < highs).all(axis=1))
    if not len(touching):
        return mask
    # Squared distances, in radii.
    least = np.full(mask.shape, np.nextafter(1, 2, dtype=np.float32))
    for row in touching.tolist():
        (left, top), (right, bottom) = lows[row].tolist(), highs[row].tolist()
        across = (np.arange(left, right) - xy[row, 0]) / reach[0]
        down = (np.arange(top, bottom) - xy[row, 1]) / reach[1]
        squared, window = across**2 + down[:, None] ** 2, np.s_[top:bottom, left:right]
        mask[window][squared < least[window]] = values[row]
        np.minimum(least[window], squared, out=least[window])
    return mask


def outside(tile: Box, counted: shapely.Geometry) -> Plane:
    """`IGNORED` where a pixel's centre is not in the shape, whose border is inside."""
    mask = np.full((tile.height, tile.width), IGNORED, np.uint8)
    left, top, right, bottom = counted.bounds
    xs, ys = tile.x + np.arange(tile.width), tile.y + np.arange(tile.height)
    if np.isclose(counted.area, (right - left) * (bottom - top), rtol=0, atol=1e-6):  # a rectangle
        mask[((ys >= top) & (ys <= bottom))[:, None] & (xs >= left) & (xs <= right)] = 0
        return mask
    shapely.prepare(counted)
    rows = max(1, _BAND_PX // tile.width)
    for start in range(0, tile.height, rows):
        band = slice(start, start + rows)
        mask[band][shapely.intersects_xy(counted, xs, ys[band, None])] = 0
    return mask
