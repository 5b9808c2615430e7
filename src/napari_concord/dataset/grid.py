"""A patch at the data set's pixel size, divided into tiles: where pixels and points go."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import shapely
from PIL import Image

from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.detector.regions import Box
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.slides import Slide
from napari_concord.slides.colour import Rgb, blank

MAX_PICTURE_PX = 100_000_000
_BAND_PX = 4_000_000  # of the source, resampled at once
_BICUBIC_REACH_PX = 2
_ROUNDING_PX = 1e-6


@dataclass(frozen=True)
class Grid:
    """Its first pixel's outer corner is the patch's, and its (0, 0) is that pixel's centre."""

    patch: Box  # in the image's pixels
    step: tuple[float, float]  # the image's pixels to one of the grid's, in x and y
    mpp: tuple[float, float]
    size: tuple[int, int]  # enough to cover the patch
    tile: tuple[int, int]

    @classmethod
    def of(cls, patch: Patch, mpp: float | None, tile_px: int | None) -> Self:
        assert patch.width and patch.height  # noqa: PT018
        image = patch.image
        mpp_x, mpp_y = mpp or image.mpp_x, mpp or image.mpp_y
        step_x, step_y = mpp_x / image.mpp_x, mpp_y / image.mpp_y
        width = max(1, math.ceil(patch.width / step_x - _ROUNDING_PX))
        height = max(1, math.ceil(patch.height / step_y - _ROUNDING_PX))
        tile = (tile_px or width, tile_px or height)
        covered_px = min(tile[0] * step_x, patch.width) * min(tile[1] * step_y, patch.height)
        if max(covered_px, math.prod(tile)) > MAX_PICTURE_PX:
            raise ConcordError(
                f"A picture of the patch '{patch.name}' would hold or cover more than "
                f"{MAX_PICTURE_PX:,} pixels.",
                Remedy(
                    "Cut it up with a smaller --tile.",
                    "Choose tiles, of a smaller size.",
                    "tile_px",
                ),
            )
        box = Box(patch.x, patch.y, patch.width, patch.height)
        return cls(box, (step_x, step_y), (mpp_x, mpp_y), (width, height), tile)

    @property
    def counts(self) -> tuple[int, int]:
        """Of columns and of rows."""
        return -(-self.size[0] // self.tile[0]), -(-self.size[1] // self.tile[1])

    def tiles(self) -> Iterator[Box]:
        """Row by row. The last of a row or a column may reach past the patch."""
        (columns, rows), (width, height) = self.counts, self.tile
        for row, column in product(range(rows), range(columns)):
            yield Box(column * width, row * height, width, height)

    def from_image(self, xy: Floats) -> Floats:
        if self.step == (1, 1):  # the halves would cancel, but for the last bit
            return xy - self.patch[:2]
        return (xy - self.patch[:2] + 0.5) / self.step - 0.5

    def to_image(self, x: float, y: float) -> tuple[float, float]:
        (step_x, step_y), box = self.step, self.patch
        return box.x + (x + 0.5) * step_x - 0.5, box.y + (y + 0.5) * step_y - 0.5

    def nearest_pixels(self, xy: Floats) -> Ints:
        """A point on the patch's far edge belongs to the last pixel."""
        return np.clip(np.floor(xy + 0.5), 0, np.subtract(self.size, 1)).astype(np.int64)

    def tile_numbers(self, xy: Floats) -> Ints:
        """For each point, the one tile that has it, as a position in `tiles`."""
        columns, rows = (self.nearest_pixels(xy) // self.tile).T
        return rows * self.counts[0] + columns

    def cut(self, slide: Slide, tile: Box) -> Rgb:
        """White past the patch, since nobody has marked the cells there."""
        inside = tile.within(Box(0, 0, *self.size))
        pixels = blank(tile.width, tile.height)
        rows = max(1, int(_BAND_PX / (inside.width * math.prod(np.maximum(self.step, 1)))))
        for top in range(0, inside.height, rows):
            band = inside._replace(y=inside.y + top, height=min(rows, inside.height - top))
            pixels[top : top + band.height, : band.width] = self._resampled(slide, band)
        return pixels

    def _resampled(self, slide: Slide, box: Box) -> Rgb:
        """Not `Slide.read_scaled`, which is quicker but may move a cell by half a pixel.

        A pyramid's levels are placed only that exactly, and its box filter takes whole pixels.
        """
        patch = self.patch
        if self.step == (1, 1):
            return slide.read(patch.x + box.x, patch.y + box.y, box.width, box.height)
        start = np.multiply(box[:2], self.step)
        end = start + np.multiply(box[2:], self.step)
        margin = _BICUBIC_REACH_PX * np.maximum(self.step, 1) + 1
        low, high = np.floor(start - margin).astype(int), np.ceil(end + margin).astype(int)
        first, last = np.maximum(low, 0), np.minimum(high, patch[2:])
        source = slide.read(patch.x + first[0], patch.y + first[1], *(last - first))
        # The patch's edge is repeated, so that nothing from beyond it is blended in.
        (left, top), (right, bottom) = first - low, high - last
        source = np.pad(source, ((top, bottom), (left, right), (0, 0)), mode="edge")
        window = (*(start - low).tolist(), *(end - low).tolist())
        return np.asarray(Image.fromarray(source).resize(box[2:], Image.Resampling.BICUBIC, window))


def outline_of(box: Box) -> shapely.Polygon:
    return shapely.box(box.x - 0.5, box.y - 0.5, box.x + box.width - 0.5, box.y + box.height - 0.5)
