"""The fixed grid of overlapping tiles on a region, and joining their peaks."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_concord.detector.recipes import Architecture
from napari_concord.detector.regions import Box, Region
from napari_concord.slides.colour import Rgb

_CLOSE_ENOUGH = 0.02  # resampling by less would only blur


class Tile(NamedTuple):
    """Both boxes are in the model's pixels, counted from the region's corner."""

    number: int
    seen: Box
    core: Box  # the cores cover the region exactly once


class Grid:
    def __init__(self, region: Region, architecture: Architecture, mpp: float) -> None:
        self._region = region
        extent = np.array(region.box[2:])
        scale = mpp / np.array([region.mpp_x, region.mpp_y])
        scale[np.abs(scale - 1) < _CLOSE_ENOUGH] = 1
        size = np.maximum(np.rint(extent / scale), 1).astype(int)
        self._scale = extent / size
        self._seam_px = architecture.spacing_px
        columns, rows = (_spans(int(length), architecture) for length in size)
        self.tiles = [
            Tile(number, _box(across[0], down[0]), _box(across[1], down[1]))
            for number, (down, across) in enumerate(product(rows, columns))
        ]

    def tiles_under(self, view: Box) -> list[Tile]:
        """The tiles that have a say in the cells of a box of the image."""
        return [
            tile
            for tile in self.tiles
            if all(self.on_image(_grown(tile.core, 2 * self._seam_px)).within(view)[2:])
        ]

    def on_image(self, box: Box) -> Box:
        """The image's pixels under a box of the grid."""
        corner, size = self._scale * box[:2], self._scale * box[2:]
        start, stop = np.rint(corner).astype(int), np.rint(corner + size).astype(int)
        return Box(*(start + self._region.box[:2]).tolist(), *(stop - start).tolist())

    def read(self, tile: Tile) -> Rgb:
        slide, seen = self._region.slide(), tile.seen
        if (self._scale == 1).all():
            return slide.read(*self.on_image(seen))
        x, y = self._scale * seen[:2] + self._region.box[:2]
        width, height = self._scale * seen[2:]
        return slide.read_scaled(x, y, width, height, (seen.width, seen.height))

    def claimed(self, tile: Tile, peaks: NDArray) -> NDArray[np.float64]:
        """The tile's peaks on its core or just outside, moved from its pixels to the grid's.

        Two tiles may each place one cell on the other's side of a seam, so both keep it for now.
        """
        peaks = peaks.astype(float)
        peaks[:, :2] += tile.seen[:2]
        return peaks[_grown(tile.core, self._seam_px).within(tile.seen).holds(peaks[:, :2])]

    def joined(
        self, claims: Mapping[int, NDArray[np.float64]], columns: int
    ) -> NDArray[np.float64]:
        """The tiles' claims, each cell once, in the image's pixels."""
        tiles = [self.tiles[number] for number in sorted(claims)]
        peaks = np.concatenate([np.empty((0, columns)), *(claims[t.number] for t in tiles)])
        owner = np.repeat([t.number for t in tiles], [len(claims[t.number]) for t in tiles])
        inner = [_grown(t.core, -2 * self._seam_px).holds(claims[t.number][:, :2]) for t in tiles]
        near_seam = np.flatnonzero(~np.concatenate([np.empty(0, bool), *inner]))
        pairs = KDTree(peaks[near_seam, :2]).query_pairs(self._seam_px, output_type="ndarray")
        first, second = near_seam[pairs.T]
        peaks = np.delete(peaks, second[owner[first] != owner[second]], axis=0)
        peaks[:, :2] = (peaks[:, :2] + 0.5) * self._scale - 0.5 + self._region.box[:2]
        return peaks


def _spans(length: int, architecture: Architecture) -> list[tuple[range, range]]:
    """Along one axis: what each tile sees, and its core."""
    tile, margin = architecture.tile_px, architecture.margin_px
    starts = range(0, max(length - 2 * margin, 1), tile - 2 * margin)
    cuts = [0, *(start + margin for start in starts[1:]), length]
    return [
        (range(start, min(start + tile, length)), range(cuts[i], cuts[i + 1]))
        for i, start in enumerate(starts)
    ]


def _box(across: range, down: range) -> Box:
    return Box(across.start, down.start, len(across), len(down))


def _grown(box: Box, by: int) -> Box:
    return Box(box.x - by, box.y - by, box.width + 2 * by, box.height + 2 * by)
