"""Writing pyramidal TIFFs: small ones from pixels, and huge ones from a repeated picture."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from napari_concord.slides.colour import Rgb

_TILE_PX = 256


def write_pyramid(path: Path, pixels: Rgb, mpp: float, *, quality: int = 80) -> None:
    """JPEG tiles, in levels that halve until one is small."""
    image = Image.fromarray(pixels)
    with tifffile.TiffWriter(path) as file:
        for shrink in _shrinks(*image.size, step=2):
            level = np.asarray(image.reduce(shrink))
            file.write(level, compressionargs={"level": quality}, **_page(mpp, shrink))


def write_repeated_pyramid(
    path: Path, size_px: tuple[int, int], pixels: Rgb, mpp: float, *, levels: int | None = None
) -> None:
    """A slide of any size, (width, height), covered with copies of `pixels`.

    `pixels` is at least 256 a side. Each level stores one tile, at which all its entries point,
    so 100,000² pixels take a few megabytes. `levels=1` leaves out the pyramid.
    """
    width, height = size_px
    shrinks = list(_shrinks(width, height, step=4))[:levels]
    tile = Image.fromarray(pixels[:_TILE_PX, :_TILE_PX])
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for shrink in shrinks:
            small = np.asarray(tile.reduce(min(shrink, _TILE_PX)))
            copies = _TILE_PX // len(small)
            encoded = imagecodecs.jpeg_encode(np.tile(small, (copies, copies, 1)), level=80)
            shape = -(-height // shrink), -(-width // shrink), 3
            count = -(-shape[0] // _TILE_PX) * -(-shape[1] // _TILE_PX)
            tiles = iter([bytes(encoded), *[b""] * (count - 1)])
            file.write(tiles, shape=shape, dtype=np.uint8, **_page(mpp, shrink))
    with tifffile.TiffFile(path, mode="r+") as written:
        for page in written.pages:
            for name in "TileOffsets", "TileByteCounts":
                tag = page.aspage().tags[name]
                tag.overwrite(tag.value[:1] * tag.count)


def _shrinks(width: int, height: int, step: int) -> Iterator[int]:
    shrink = 1
    yield shrink
    while max(width, height) > 4 * _TILE_PX * shrink:
        shrink *= step
        yield shrink


def _page(mpp: float, shrink: int) -> dict[str, Any]:
    px_per_cm = 1e4 / (mpp * shrink)
    return {
        "tile": (_TILE_PX, _TILE_PX),
        "compression": "jpeg",
        "photometric": "rgb",
        "resolution": (px_per_cm, px_per_cm),
        "resolutionunit": "centimeter",
        "subfiletype": int(shrink > 1),
        "metadata": None,
    }
