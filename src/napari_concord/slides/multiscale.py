"""A slide as the list of lazy arrays that a viewer takes."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image

from napari_concord.slides.colour import Rgb
from napari_concord.slides.slide import Slide

_COARSEST_PX = 1024  # a viewer loads the coarsest level whole
_OVERVIEW_PX = 2048
# A viewer reads a level until the next is sharp enough, so wider steps mean too many pixels.
_MAX_GAP = 4.5
_MAX_SHRINK = 4

_Reader = Callable[[int, int, int, int], np.ndarray]


class LazyLevel:
    """An array that reads only what is sliced from it: 8-bit RGB, or else one channel's floats."""

    def __init__(self, width: int, height: int, read: _Reader, *, grey: bool = False) -> None:
        self.dtype = np.dtype(np.float32 if grey else np.uint8)
        self.shape = (height, width) if grey else (height, width, 3)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self._read = read

    def __getitem__(self, key: Any) -> np.ndarray:
        keys = list(key) if isinstance(key, tuple) else [key]
        gap = keys.index(...) if ... in keys else len(keys)
        keys[gap : gap + 1] = [slice(None)] * (self.ndim - len(keys) + keys.count(...))
        top, height, rows = _span(keys[0], self.shape[0])
        left, width, columns = _span(keys[1], self.shape[1])
        if width and height:
            pixels = self._read(left, top, width, height)
        else:
            pixels = np.empty((height, width, *self.shape[2:]), self.dtype)
        return pixels[rows, columns, *keys[2:]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


def multiscale(slide: Slide) -> list[LazyLevel]:
    """The stored levels, finest first, with computed ones in wide gaps and down to a small one."""
    overview = cache(lambda: Image.fromarray(slide.thumbnail(_OVERVIEW_PX)))
    arrays = []
    for index, stored in enumerate(slide.levels):
        coarser = slide.levels[index + 1 : index + 2]
        down_to_px = (
            _MAX_GAP * max(coarser[0].width, coarser[0].height) if coarser else _COARSEST_PX
        )
        size, shrink = (stored.width, stored.height), 1
        arrays.append(LazyLevel(*size, partial(slide.read, level=index)))
        while max(size) > down_to_px:
            shrink *= 2
            size = -(-stored.width // shrink), -(-stored.height // shrink)
            if shrink <= _MAX_SHRINK and (coarser or max(size) > _OVERVIEW_PX):
                read = partial(_from_level, slide, index, size)
            elif coarser:
                read = partial(_from_level, slide, index + 1, size)
            else:
                read = partial(_from_overview, overview, size)
            arrays.append(LazyLevel(*size, read))
    return arrays


def _span(key: int | slice, length: int) -> tuple[int, int, int | slice]:
    """The start and length to read for an index, and the index into what was read."""
    chosen = range(length)[key]
    if isinstance(chosen, int):
        return chosen, 1, 0
    if not chosen:
        return 0, 0, slice(None)
    low, high = sorted((chosen[0], chosen[-1]))
    return low, high - low + 1, slice(None, None, chosen.step)


def _from_level(
    slide: Slide, level: int, size: tuple[int, int], x: int, y: int, width: int, height: int
) -> Rgb:
    dx, dy = slide.width / size[0], slide.height / size[1]
    return slide.read_scaled(x * dx, y * dy, width * dx, height * dy, (width, height), level)


def _from_overview(
    overview: Callable[[], Image.Image],
    size: tuple[int, int],
    x: int,
    y: int,
    width: int,
    height: int,
) -> Rgb:
    image = overview()
    left, right = (edge * image.width / size[0] for edge in (x, x + width))
    top, bottom = (edge * image.height / size[1] for edge in (y, y + height))
    box = left, top, right, bottom
    return np.array(image.resize((width, height), Image.Resampling.BILINEAR, box))
