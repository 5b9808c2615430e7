"""Telling stained tissue from glass."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.slides.colour import WHITE, Rgb
from napari_concord.slides.slide import Slide

_MASK_PX = 2048
_MIN_DOWNSAMPLE = 8  # any finer, and the gaps between fibres would count as glass
_BAND_PX = 2048
# Fixed thresholds, since one fitted to the histogram would halve an image that is all tissue.
_MIN_ABSORBED = 0.07  # of the light that glass lets through, in any colour
_MIN_TINT = 0.025  # between colours; shadows and the coverslip's edge are grey
_DARKEST_GLASS = 200
_BLACK = 40
_GREEN_INK = 20


class TissueMask:
    """Where a slide has tissue. `pixels` is a small boolean picture of the whole slide."""

    def __init__(self, pixels: NDArray[np.bool_], width: int, height: int) -> None:
        self.pixels = pixels
        self._scale_x, self._scale_y = pixels.shape[1] / width, pixels.shape[0] / height
        self._sums = np.pad(pixels.cumsum(0, dtype=float).cumsum(1), ((1, 0), (1, 0)))

    def share(self, x: ArrayLike, y: ArrayLike, width: float, height: float) -> NDArray[np.float64]:
        """The share of tissue in full-resolution rectangles; x and y may be arrays."""
        left, top = np.broadcast_arrays(
            np.multiply(x, self._scale_x), np.multiply(y, self._scale_y)
        )
        across, down = width * self._scale_x, height * self._scale_y
        right, bottom = left + across, top + down
        corners = np.array([[bottom, top, bottom, top], [right, right, left, left]])
        sums = ndimage.map_coordinates(self._sums, corners, order=1, mode="nearest")
        return np.round((sums[0] - sums[1] - sums[2] + sums[3]) / (across * down), 6)


def tissue_mask(slide: Slide, progress: Progress = no_progress) -> TissueMask:
    """Find the tissue on a bright-field slide. With no pyramid, this reads every pixel."""
    downsample = max(_MIN_DOWNSAMPLE, slide.width / _MASK_PX, slide.height / _MASK_PX)
    columns, rows = (max(1, round(side / downsample)) for side in (slide.width, slide.height))
    row_px = slide.height / rows
    stored = slide.levels[slide.best_level(downsample)]
    step = max(1, int(_BAND_PX * stored.downsample / downsample))
    bands = []
    for top in tracked(range(0, rows, step), progress):
        band = min(step, rows - top)
        bands.append(
            slide.read_scaled(0, top * row_px, slide.width, band * row_px, (columns, band))
        )
    stained = _stained(np.concatenate(bands))
    # Closing fills pinholes, and never takes away a lone cell.
    return TissueMask(ndimage.grey_closing(stained, size=3), slide.width, slide.height)


def _stained(pixels: Rgb) -> NDArray[np.bool_]:
    colours = pixels.astype(np.float32)
    absorbed = 1 - colours / _glass_colour(pixels)
    stained = (absorbed.max(axis=2) > _MIN_ABSORBED) & (colours.max(axis=2) > _BLACK)
    tinted = np.ptp(absorbed, axis=2) > _MIN_TINT
    if not tinted.any():  # a grey image
        return stained
    red, green, blue = np.moveaxis(colours, 2, 0)
    return stained & tinted & (green - np.maximum(red, blue) < _GREEN_INK)


def _glass_colour(pixels: Rgb) -> NDArray[np.float64]:
    """The usual colour of what is bright and nearly grey. Pure white may be unscanned."""
    darkest = pixels.min(axis=2)
    glass = (darkest > _DARKEST_GLASS) & (darkest < WHITE) & (np.ptp(pixels, axis=2) < 12)
    return np.median(pixels[glass], axis=0) if glass.mean() > 0.05 else np.full(3, WHITE, float)
