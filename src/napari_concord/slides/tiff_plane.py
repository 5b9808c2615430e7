"""The tiles or strips of one TIFF page, decoded on demand."""

import os
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFrame, TiffPage

from napari_concord.slides.slide import check_piece

Samples = NDArray[Any]
"""Shape (height, width, channels), as stored."""

_THREADS = min(os.cpu_count() or 1, 8)
_PX_PER_THREAD = 200_000  # below this, starting a thread costs more than it saves
_RAW_STRIP_ROWS = 16
_JPEG = {COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY}
_J2K_CHROMA_STEP = 46  # where a codestream gives its second component's subsampling


class TileCache:
    """The most recently used tiles. The last always stays, for it may be a whole image."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._bytes = 0
        self._tiles: OrderedDict[object, Samples] = OrderedDict()
        self._lock = Lock()

    def get(self, key: object, decode: Callable[[], Samples]) -> Samples:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        tile = decode()
        with self._lock:
            if self._limit_bytes and key not in self._tiles:
                self._tiles[key] = tile
                self._bytes += tile.nbytes
            while self._bytes > self._limit_bytes and len(self._tiles) > 1:
                self._bytes -= self._tiles.popitem(last=False)[1].nbytes
        return tile

    def clear(self) -> None:
        with self._lock:
            self._tiles.clear()
            self._bytes = 0


class Plane:
    """One page, or one colour of a page that stores its colours apart.

    Each read opens the file anew, so threads and forked processes share no file position.
    """

    def __init__(self, page: TiffPage | TiffFrame, sample: int, cache: TileCache) -> None:
        layout = page.keyframe
        assert layout is not None
        self._path = Path(page.parent.filehandle.path)
        self._cache = cache
        self._layout = layout
        self._offsets, self._counts = page.dataoffsets, page.databytecounts
        self._decode = partial(
            layout.decode, jpegtables=page.jpegtables, jpegheader=layout.jpegheader
        )
        separate, _, self.height, self.width, self._channels = layout.shaped
        self._dtype = np.dtype(layout.dtype).newbyteorder(page.parent.byteorder)
        self.tile_width = layout.tilewidth or self.width
        self._tile_height = layout.tilelength or layout.rowsperstrip
        self._raw = not layout.is_tiled and layout.is_final and separate == 1
        if self._raw:
            self._cut_into_strips()
        check_piece(self.tile_width, self._tile_height, self._path, "Save it as a tiled TIFF.")
        self._columns = -(-self.width // self.tile_width)
        tiles = self._columns * -(-self.height // self._tile_height)
        self._first = sample * tiles
        if min(len(self._offsets), len(self._counts)) < self._first + tiles:
            raise ValueError("some of its tiles are not listed")

    def read(self, x: int, y: int, width: int, height: int) -> Samples:
        """A rectangle within the page, with zeros where a tile is absent."""
        pixels = np.empty((height, width, self._channels), self._dtype.newbyteorder("="))
        tiles = self._tiles(x, y, width, height)
        work_px = len(tiles) * self.tile_width * self._tile_height
        threads = max(1, min(_THREADS, len(tiles), work_px // _PX_PER_THREAD))
        paste = partial(self._paste, pixels, x, y)
        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(paste, [tiles[i::threads] for i in range(1, threads)])
            paste(tiles[::threads])
            list(others)
        return pixels

    def absent(self, x: int, y: int, width: int, height: int) -> list[tuple[slice, slice]]:
        """The pieces of a rectangle for which a sparse file stores no tile."""
        tiles = self._tiles(x, y, width, height)
        return [self._piece(x, y, *tile) for tile in tiles if self._index(*tile) is None]

    def _tiles(self, x: int, y: int, width: int, height: int) -> list[tuple[int, int]]:
        rows = range(y // self._tile_height, (y + height - 1) // self._tile_height + 1)
        columns = range(x // self.tile_width, (x + width - 1) // self.tile_width + 1)
        return list(product(rows, columns))

    def _index(self, row: int, column: int) -> int | None:
        index = self._first + row * self._columns + column
        return index if self._offsets[index] and self._counts[index] else None

    def _piece(self, x: int, y: int, row: int, column: int) -> tuple[slice, slice]:
        """Where a tile lies in a rectangle that starts at (x, y)."""
        top, left = row * self._tile_height - y, column * self.tile_width - x
        return slice(max(top, 0), top + self._tile_height), slice(
            max(left, 0), left + self.tile_width
        )

    def _cut_into_strips(self) -> None:
        """Uncompressed rows can be found anywhere, however long the file's own strips are."""
        row_bytes = self.width * self._channels * self._dtype.itemsize
        tops = range(0, self.height, _RAW_STRIP_ROWS)
        self._tile_height = _RAW_STRIP_ROWS
        self._counts = tuple(min(_RAW_STRIP_ROWS, self.height - top) * row_bytes for top in tops)
        self._offsets = tuple(self._offsets[0] + top * row_bytes for top in tops)

    def _paste(self, pixels: Samples, x: int, y: int, tiles: list[tuple[int, int]]) -> None:
        with self._path.open("rb", buffering=0) as file:

            def load(index: int) -> Samples:
                file.seek(self._offsets[index])
                data = file.read(self._counts[index])
                if len(data) < self._counts[index]:
                    raise ValueError("the file is truncated")
                return self._samples(data, index)

            for row, column in tiles:
                top, left = row * self._tile_height - y, column * self.tile_width - x
                target = pixels[self._piece(x, y, row, column)]
                if (index := self._index(row, column)) is not None:
                    tile = self._cache.get((id(self), index), partial(load, index))
                    tile = tile[max(-top, 0) :, max(-left, 0) :]
                    target[:] = tile[: target.shape[0], : target.shape[1]]
                else:
                    target[:] = 0

    def _samples(self, data: bytes, index: int) -> Samples:
        if self._raw:
            tile = np.frombuffer(data, self._dtype).reshape(-1, self.width, self._channels)
        else:
            tile = np.asarray(self._decode(data, index)[0])[0]
        if self._is_still_ycbcr(data):
            size = tile.shape[1], tile.shape[0]
            return np.asarray(Image.frombytes("YCbCr", size, tile.tobytes()).convert("RGB"))
        return tile

    def _is_still_ycbcr(self, data: bytes) -> bool:
        if self._layout.compression == COMPRESSION.APERIO_JP2000_YCBC:
            # The decoder takes a bare codestream for YCbCr only if its chroma is subsampled.
            return data[_J2K_CHROMA_STEP] == 1
        return (
            self._layout.photometric == PHOTOMETRIC.YCBCR
            and self._layout.compression not in _JPEG
            and self._channels == 3
        )
