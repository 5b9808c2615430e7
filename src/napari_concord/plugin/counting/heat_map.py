"""How dense cells are, as colours to lay over the tissue."""

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from napari_concord.plugin.canvas.modes import XY

_BINS = 384  # along the longer side
_MOST_OPAQUE = 0.7


def heat_map(xy: XY, box: XY, radius_px: float) -> NDArray[np.uint8]:
    """RGBA over the box, as smooth as counts in a circle of that radius. The peak is yellow."""
    extent = box[1] - box[0]
    bins = np.maximum(np.rint(extent / extent.max() * _BINS), 1).astype(int)
    column, row = ((xy - box[0]) * (bins / extent)).astype(int).clip(0, bins - 1).T
    counts = np.bincount(row * bins[0] + column, minlength=bins.prod()).reshape(bins[::-1])
    sigma = max(radius_px / 2 * _BINS / extent.max(), 1)  # a disc's spread along each axis
    density = gaussian_filter(counts.astype(float), sigma)
    density /= density.max()
    colours = colormaps["plasma"](density)
    colours[..., 3] = _MOST_OPAQUE * np.sqrt(density)
    return (255 * colours).astype(np.uint8)
