"""A map of where points are, for when they are too many to draw."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from napari_concord.model.points import Points
from napari_concord.plugin.canvas.modes import XY

_BINS = 160  # along the longer side
_MOST_OPAQUE = 0.8


def density_map(points: Points, box: XY, colours: Mapping[int, str]) -> NDArray[np.uint8]:
    """RGBA over the box: the classes' colours mixed, more opaque where there are more points."""
    extent = box[1] - box[0]
    columns, rows = np.maximum(np.rint(extent / extent.max() * _BINS), 1).astype(int)
    column = ((points["x"] - box[0, 0]) * (columns / extent[0])).astype(int).clip(0, columns - 1)
    row = ((points["y"] - box[0, 1]) * (rows / extent[1])).astype(int).clip(0, rows - 1)
    bins, class_ids = row * columns + column, np.ascontiguousarray(points["class_id"])
    counts = np.column_stack(
        [np.bincount(bins[class_ids == each], minlength=rows * columns) for each in colours]
    )
    total = counts.sum(axis=1)
    rgb = counts @ np.array([to_rgb(each) for each in colours.values()])
    rgb /= np.maximum(total, 1)[:, None]
    full = np.percentile(total[total > 0], 99) if total.any() else 1
    alpha = _MOST_OPAQUE * np.minimum(total / full, 1)
    return (255 * np.column_stack([rgb, alpha])).astype(np.uint8).reshape(rows, columns, 4)
