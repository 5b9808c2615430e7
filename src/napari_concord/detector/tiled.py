"""Detecting the cells of a region, tile by tile."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from napari_concord.detector.detections import Detections, classified
from napari_concord.detector.journal import Journal
from napari_concord.detector.model_info import ModelInfo
from napari_concord.detector.prefetch import prefetched
from napari_concord.detector.regions import Box, Region
from napari_concord.detector.tiling import Grid, Tile
from napari_concord.model.progress import Progress, no_progress
from napari_concord.slides.colour import Rgb
from napari_concord.slides.tissue import TissueMask

_GPU_READERS = 12


class TilePredictor(Protocol):
    @property
    def batch(self) -> int: ...
    @property
    def device(self) -> object: ...
    @property
    def precision(self) -> str: ...

    def peaks(self, tiles: Sequence[Rgb], floor: float) -> list[NDArray[np.float32]]:
        """For tiles of one size, rows of x, y and a likelihood per class."""
        ...


class TiledDetector:
    def __init__(self, name: str, info: ModelInfo, predictor: TilePredictor) -> None:
        self.name, self.info, self.predictor = name, info, predictor

    def grid(self, region: Region) -> Grid:
        return Grid(region, self.info.architecture, self.info.mpp)

    def detect(
        self,
        region: Region,
        progress: Progress = no_progress,
        *,
        view: Box | None = None,
        tissue: TissueMask | None = None,
        journal: Journal | None = None,
    ) -> Detections:
        """The region's cells, or those in `view`; they are the same wherever the view lies.

        Tiles with no `tissue` are skipped, and those in the `journal` are not computed again.
        """
        grid, view = self.grid(region), (view or region.box).within(region.box)
        tiles = [
            tile
            for tile in grid.tiles_under(view)
            if tissue is None or tissue.share(*grid.on_image(tile.seen)) > 0
        ]
        peaks = self.peaks(grid, tiles, min(self.info.thresholds), progress, journal)
        return classified(peaks[view.holds(peaks[:, :2])], self.info.thresholds)

    def counted_peaks(self, region: Region, floor: float) -> NDArray[np.float64]:
        """Like `peaks`, for wherever in a region the cells are marked."""
        grid = self.grid(region)
        peaks = self.peaks(grid, grid.tiles, floor)
        return peaks[region.counts(peaks[:, :2])]

    def peaks(
        self,
        grid: Grid,
        tiles: Sequence[Tile],
        floor: float,
        progress: Progress = no_progress,
        journal: Journal | None = None,
    ) -> NDArray[np.float64]:
        """Rows of x, y and a likelihood per class, for peaks that reach `floor`."""
        claims = journal.read() if journal else {}
        waiting = [tile for tile in tiles if tile.number not in claims]
        progress(len(tiles) - len(waiting), len(tiles))
        found = self._tile_peaks(grid, waiting, floor)
        for done, (tile, peaks) in enumerate(found, len(tiles) - len(waiting) + 1):
            claims[tile.number] = grid.claimed(tile, peaks)
            if journal:
                journal.append(tile.number, claims[tile.number])
            progress(done, len(tiles))
        wanted = {tile.number: claims[tile.number] for tile in tiles}
        return grid.joined(wanted, 2 + len(self.info.classes))

    def _tile_peaks(
        self, grid: Grid, tiles: Sequence[Tile], floor: float
    ) -> Iterator[tuple[Tile, NDArray[np.float32]]]:
        predictor = self.predictor
        readers = 1 if str(predictor.device) == "cpu" else _GPU_READERS
        ordered = sorted(tiles, key=_size, reverse=True)  # a batch needs tiles of one size
        with closing(prefetched(grid.read, ordered, readers, 2 * predictor.batch)) as pixels:
            for _, alike in groupby(ordered, _size):
                while batch := list(islice(alike, predictor.batch)):
                    images = list(islice(pixels, len(batch)))
                    yield from zip(batch, predictor.peaks(images, floor), strict=True)


def _size(tile: Tile) -> tuple[int, int]:
    return tile.seen.width, tile.seen.height
