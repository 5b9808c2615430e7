"""What every image offers, whatever its format."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from napari_concord.model.errors import ConcordError
from napari_concord.slides.channels import MAX_CHANNELS, Channels, Intensities, mixed, usual_mix
from napari_concord.slides.colour import Rgb, blank

MAX_PIECE_PX = 500_000_000  # the most that is ever decoded or returned in one piece
_BLOCK_PX = 2048  # the side of the pieces in which a large region is shrunk
_EXACT_THUMBNAIL_PX = 150_000_000  # about a second of decoding
_SPOTS = 32  # along each side of a level that is too large to read whole
_SPOT_PX = 16


@dataclass(frozen=True)
class Level:
    """One stored resolution."""

    width: int
    height: int
    downsample: float
    tile_width: int  # reading any pixel decodes a piece this wide


class Slide(ABC):
    """A lazily read image, which several threads may read at once.

    `mpp` is the (x, y) size of a pixel in µm as the file states it, unchecked, or None.
    Coordinates count from the corner of the full slide. `bounds_offset` is the (x, y) of the
    scanned rectangle within it, from which QuPath counts.

    Every read but `read_channel` gives 8-bit RGB, in which any `channels` are mixed.
    """

    path: Path
    levels: tuple[Level, ...]  # finest first
    mpp: tuple[float, float] | None = None
    bounds_offset: tuple[int, int] = (0, 0)
    unshown: tuple[str, ...] = ()  # sentences on what the file holds beyond the pixels read
    channels: Channels = ()  # none for a plain 8-bit picture
    planes: int = 1  # the focal planes that can be chosen from
    usual_plane: int = 1  # the one in focus, or else the first

    @property
    def width(self) -> int:
        return self.levels[0].width

    @property
    def height(self) -> int:
        return self.levels[0].height

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Rgb:
        """A rectangle given in the level's own pixels, white beyond the edges."""
        x, y, width, height = int(x), int(y), int(width), int(height)
        check_piece(width, height, self.path, "Use smaller patches.")
        left, top = max(x, 0), max(y, 0)
        right = min(x + width, self.levels[level].width)
        bottom = min(y + height, self.levels[level].height)
        if right <= left or bottom <= top:
            return blank(width, height)
        with reading(self.path, f" at x={left}, y={top} of level {level}"):
            inside = self._read_inside(left, top, right - left, bottom - top, level)
        if inside.shape[:2] == (height, width):
            return np.require(inside, requirements=("C", "W"))
        pixels = blank(width, height)
        pixels[top - y : bottom - y, left - x : right - x] = inside
        return pixels

    def read_channel(
        self, channel: int, x: int, y: int, width: int, height: int, level: int = 0
    ) -> Intensities:
        """One of `channels`, in a rectangle that lies within the level."""
        check_piece(width, height, self.path, "Use smaller patches.")
        with reading(self.path, f" at x={x}, y={y} of level {level}"):
            return self._read_channel(channel, int(x), int(y), int(width), int(height), level)

    @property
    def step(self) -> float:
        """Between neighbouring `Intensities`, or 0 if the samples are not whole numbers."""
        return 0.0

    def read_scaled(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        size: tuple[int, int],
        level: int | None = None,
    ) -> Rgb:
        """A full-resolution rectangle, resampled to `size`, (width, height), in bounded memory.

        (x, y) is the rectangle's outer corner, with the slide's outer corner at (0, 0). The
        pixels come from the best level, unless one is named.
        """
        check_piece(*size, self.path, "Use smaller patches.")
        if level is None:
            level = self.best_level(min(width / size[0], height / size[1]))
        stored = self.levels[level]
        to_level = np.array([stored.width / self.width, stored.height / self.height])
        corner, step = to_level * (x, y), to_level * (width, height) / size
        block_width = max(_BLOCK_PX, stored.tile_width)  # so that no strip is decoded twice
        block = np.divide((block_width, _BLOCK_PX**2 / block_width), np.maximum(step, 1))
        columns, rows = np.ceil(block).astype(int)
        pixels = blank(*size)
        for top, left in product(range(0, size[1], rows), range(0, size[0], columns)):
            piece = pixels[top : top + rows, left : left + columns]
            start = corner + step * (left, top)
            piece[:] = self._resample(level, start, step, (piece.shape[1], piece.shape[0]))
        return pixels

    def best_level(self, downsample: float) -> int:
        """The coarsest level that has the detail asked for."""
        # Odd sizes make a level's downsample 2.0005, say, which should serve a request for 2.
        fine_enough = sum(level.downsample <= downsample * 1.01 for level in self.levels)
        return max(fine_enough - 1, 0)

    def thumbnail(self, max_px: int = 1024) -> Rgb:
        """The whole image, at most `max_px` a side. It is blurred if every level is huge."""
        shrink = max(1, self.width / max_px, self.height / max_px)
        size = max(1, round(self.width / shrink)), max(1, round(self.height / shrink))
        for index in range(self.best_level(shrink), len(self.levels)):
            if self.levels[index].width * self.levels[index].height <= _EXACT_THUMBNAIL_PX:
                return self.read_scaled(0, 0, self.width, self.height, size, index)
        return np.array(Image.fromarray(self._sketch()).resize(size, Image.Resampling.BILINEAR))

    @abstractmethod
    def close(self) -> None:
        """Release the file and any decoded pixels."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        """A rectangle that lies within the level, in an array that the caller may keep."""

    def _read_channel(
        self, channel: int, x: int, y: int, width: int, height: int, level: int
    ) -> Intensities:
        raise IndexError("it has no channels")

    def _mixed(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        read = partial(self._read_channel, x=x, y=y, width=width, height=height, level=level)
        return mixed(read, usual_mix(self.channels), width, height)

    def _resample(
        self, level: int, start: np.ndarray, step: np.ndarray, size: tuple[int, int]
    ) -> Rgb:
        end = start + step * size
        enlarging = step.max() < 1
        margin = int(enlarging)  # interpolation needs the neighbours, or seams would show
        low = np.floor(start + 1e-6).astype(int) - margin
        extent = np.maximum(np.ceil(end - 1e-6).astype(int) + margin - low, 1)
        source = Image.fromarray(self.read(low[0], low[1], extent[0], extent[1], level))
        left, top = np.maximum(start - low, 0)
        right, bottom = np.minimum(end - low, extent)
        method = Image.Resampling.BILINEAR if enlarging else Image.Resampling.BOX
        return np.asarray(source.resize(size, method, box=(left, top, right, bottom)))

    def _sketch(self) -> Rgb:
        """A rough picture of the slide, from a grid of small spots of its coarsest level."""
        index, level = len(self.levels) - 1, self.levels[-1]
        rows = []
        for y in _spot_starts(level.height):
            if level.tile_width * _SPOTS >= level.width:
                band = self.read(0, y, level.width, _SPOT_PX, index)
                spots = np.array_split(band, min(_SPOTS**2, level.width), axis=1)
            else:
                starts = _spot_starts(level.width)
                spots = [self.read(x, y, _SPOT_PX, _SPOT_PX, index) for x in starts]
            rows.append([spot.mean(axis=(0, 1)) for spot in spots])
        return np.rint(rows).astype(np.uint8)


def _spot_starts(length: int) -> list[int]:
    # Tiles measure multiples of 16, so a spot that starts on one costs a single tile.
    return [int((i + 0.5) * length / _SPOTS) // _SPOT_PX * _SPOT_PX for i in range(_SPOTS)]


def middle(level: Level) -> tuple[int, int, int, int]:
    """The x, y, width and height of a central part that is quick to read."""
    width, height = min(level.width, _BLOCK_PX), min(level.height, _BLOCK_PX)
    return (level.width - width) // 2, (level.height - height) // 2, width, height


def pyramid(sizes: list[tuple[int, int, int]]) -> tuple[Level, ...]:
    """Levels from their (width, height, tile width), finest first."""
    full_width, full_height, _ = sizes[0]
    if min(min(size) for size in sizes) < 1:
        raise ValueError("it has no pixels")
    return tuple(
        Level(width, height, math.sqrt(full_width / width * full_height / height), tile_width)
        for width, height, tile_width in sizes
    )


def unshown_of(channels: int, planes: int, plane: str = "first") -> tuple[str, ...]:
    """What is lost where an image has this many channels, and focal planes or time points."""
    too_many = channels > MAX_CHANNELS
    lost = [f"Only the first {MAX_CHANNELS} of {channels:,} channels are shown."] * too_many
    lost += [f"Only the {plane} of {planes:,} planes or time points is shown."] * (planes > 1)
    return tuple(lost)


def check_piece(width: int, height: int, path: Path, remedy: str) -> None:
    """Refuse to hold more pixels at once than an ordinary computer can."""
    if width * height > MAX_PIECE_PX:
        raise ConcordError(
            f"{path}: {width:,} × {height:,} pixels are too many to read in one piece "
            f"(the limit is {MAX_PIECE_PX:,}). {remedy}"
        )


@contextmanager
def reading(path: Path, place: str = "") -> Iterator[None]:
    """Name the file and the cause of a failure. Decoders share no exception class."""
    try:
        yield
    except ConcordError:
        raise
    except Exception as error:
        if not path.exists():
            raise ConcordError(
                f"The image {path} is missing. Put it back, or relink the folder if it has moved."
            ) from error
        if isinstance(error, PermissionError):
            raise ConcordError(f"Cannot read {path}: permission denied.") from error
        cause = str(error).rstrip(". ") or type(error).__name__
        raise ConcordError(
            f"Cannot read {path}{place}: {cause}. "
            "If the file is damaged or incomplete, copy it again from its source."
        ) from error
