"""Drawing patches at random from a slide's tissue."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress
from napari_concord.slides.slide import Slide
from napari_concord.slides.tissue import TissueMask, tissue_mask

Rectangle = tuple[int, int, int, int]
"""x, y, width and height, in full-resolution pixels."""

MIN_TISSUE_SHARE = 0.9
_GRIDS = 32
_MAX_PLACES = 1000  # along each side of a grid


def size_px(size_um: float, mpp: tuple[float, float]) -> tuple[int, int]:
    """The width and height of a square that measures `size_um` a side."""
    if not 0 < size_um < math.inf:
        raise ConcordError(f"A patch's size must be above 0 µm, not {size_um:g}.")
    return max(1, round(size_um / mpp[0])), max(1, round(size_um / mpp[1]))


def sample_rectangles(
    slide: Slide,
    count: int,
    width: int,
    height: int,
    *,
    seed: int = 0,
    avoid: Sequence[Rectangle] = (),
    progress: Progress = no_progress,
) -> list[Rectangle]:
    """Rectangles of tissue, in reading order, that overlap neither each other nor `avoid`.

    They are drawn from a randomly shifted grid, which favours no part of the tissue and packs it
    tightly. If too few fit, other shifts are tried before giving up.
    """
    if min(count, width, height) < 1 or seed < 0:
        raise ConcordError(
            "The number of patches and their size must be at least 1, and the seed at least 0."
        )
    if width > slide.width or height > slide.height:
        raise ConcordError(
            f"{slide.path} measures {slide.width:,} × {slide.height:,} pixels, which is less "
            f"than a patch of {width:,} × {height:,}. Ask for smaller patches."
        )
    mask = tissue_mask(slide, progress)
    rng = np.random.default_rng(seed)
    most = 0
    for attempt in range(1, _GRIDS + 1):
        shift_x, shift_y = rng.random(2) if attempt < _GRIDS else (0, 0)
        xs, ys = _starts(slide.width, width, shift_x), _starts(slide.height, height, shift_y)
        places = _free_tissue(mask, xs, ys, width, height, avoid)
        if len(places) >= count:
            chosen = places[np.sort(rng.choice(len(places), count, replace=False))]
            return [(int(xs[column]), int(ys[row]), width, height) for row, column in chosen]
        most = max(most, len(places))
    raise ConcordError(
        f"{slide.path}: found free tissue for only {most:,} of the {count:,} patches of "
        f"{width:,} × {height:,} pixels. Ask for fewer or smaller patches."
    )


def _starts(length: int, size: int, shift: float) -> NDArray[np.int64]:
    step = max(size, length // _MAX_PLACES)
    stop = length - size + 1
    return np.arange(int(shift * min(step, stop)), stop, step)


def _free_tissue(
    mask: TissueMask,
    xs: NDArray[np.int64],
    ys: NDArray[np.int64],
    width: int,
    height: int,
    avoid: Sequence[Rectangle],
) -> NDArray[np.intp]:
    """The (row, column) of each place in the grid that can be used."""
    usable = mask.share(xs, ys[:, np.newaxis], width, height) >= MIN_TISSUE_SHARE
    for x, y, taken_width, taken_height in avoid:
        rows = slice(*ys.searchsorted([y - height + 1, y + taken_height]))
        columns = slice(*xs.searchsorted([x - width + 1, x + taken_width]))
        usable[rows, columns] = False
    return np.argwhere(usable)
