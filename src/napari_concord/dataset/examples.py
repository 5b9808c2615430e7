"""A data set's examples: a picture, with one set of labels and their masks."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from napari_concord.dataset import masks
from napari_concord.dataset.cells import Outcome, VotedCells
from napari_concord.dataset.grid import Grid, outline_of
from napari_concord.dataset.options import DatasetOptions
from napari_concord.dataset.pictures import KeptPictures, place, png_of
from napari_concord.detector.regions import Box
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.regions import CountedArea
from napari_concord.slides import Slide


@dataclass(frozen=True)
class Example:
    name: str  # of no patient, slide or rater
    source: int  # its place among the patch's sources
    cells: VotedCells  # those on the tile, in the grid's pixels
    near: VotedCells  # and with them, those whose disks may reach it


@dataclass(frozen=True)
class Tile:
    """One picture, which may be a whole patch. Its box and shape are in the grid's pixels."""

    patch: Patch
    split: str
    grid: Grid
    number: int  # within the grid
    box: Box
    counted: shapely.Geometry
    examples: Sequence[Example]


@dataclass(frozen=True)
class Written:
    tile: Tile
    checksums: dict[str, str]  # by path within the data set
    resumed: bool


class ExampleWriter:
    def __init__(
        self, folder: Path, kept: KeptPictures, options: DatasetOptions, radius_um: float
    ) -> None:
        self._folder, self._kept, self._options = folder, kept, options
        self._tie_radius_um = max(radius_um / 2, options.mask_radius_um)

    def files(self, split: str, name: str) -> dict[str, str]:
        """By their columns in the table of examples."""
        folders = {"image": "images", "mask": "masks", "ignore": "ignore"}
        if not self._options.masks:
            del folders["mask"]
        return {column: f"{folder}/{split}/{name}.png" for column, folder in folders.items()}

    def tiles(
        self, patch: Patch, split: str, grid: Grid, area: CountedArea, sets: Sequence[VotedCells]
    ) -> Iterator[Tile]:
        """Without those that lie wholly outside the counted area."""
        counted = shapely.transform(area.shape, grid.from_image)
        shapely.prepare(counted)
        sets = [replace(cells, xy=grid.from_image(cells.xy)) for cells in sets]
        trees = [KDTree(cells.xy) for cells in sets]
        reach_px = max(grid.tile) / 2 + self._tie_radius_um / min(grid.mpp) + 1
        for number, box in enumerate(grid.tiles()):
            row, column = divmod(number, grid.counts[0])
            name = f"p{patch.id:06}" + (f"_r{row}_c{column}" if self._options.tile_px else "")
            middle, examples = (box.x + box.width / 2, box.y + box.height / 2), []
            for source, (cells, tree) in enumerate(zip(sets, trees, strict=True)):
                rows = tree.query_ball_point(middle, reach_px, np.inf, return_sorted=True)
                near = cells.take(np.array(rows, np.int64))
                own = near.take(grid.tile_numbers(near.xy) == number)
                suffix = f"_{source + 1}" if len(sets) > 1 else ""
                examples.append(Example(name + suffix, source, own, near))
            outline = outline_of(box)
            shape = outline if counted.covers(outline) else counted.intersection(outline)
            if shape.area > 1e-6 or any(each.cells.labelled.any() for each in examples):
                yield Tile(patch, split, grid, number, box, shape, examples)

    def write(self, tile: Tile, slide: Slide) -> Written:
        """From any thread."""
        image = tile.patch.image
        if (slide.width, slide.height) != (image.width, image.height):
            raise ConcordError(f"{slide.path} has changed its size. Put the original back.")
        kept, picture, resumed = self._kept.get(slide, tile.grid, tile.box)
        outside, checksums = masks.outside(tile.box, tile.counted), {}
        for example in tile.examples:
            for column, name in self.files(tile.split, example.name).items():
                (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                if column == "image":
                    content = picture
                    place(kept, path)
                elif column == "mask":
                    path.write_bytes(content := png_of(self._classes(tile, example)))
                else:
                    path.write_bytes(content := png_of(outside | self._ties(tile, example)))
                checksums[name] = hashlib.sha256(content).hexdigest()
        return Written(tile, checksums, resumed)

    def _classes(self, tile: Tile, example: Example) -> masks.Plane:
        grid, near = tile.grid, example.near.take(example.near.labelled)
        radius_um = self._options.mask_radius_um
        mask = masks.disks(tile.box, near.xy, near.labels + 1, radius_um, grid.mpp)
        inside = tile.box.within(Box(0, 0, *grid.size))
        mask[inside.height :] = mask[:, inside.width :] = 0
        # The dot, which is also all that is left of a disk smaller than a pixel.
        own = example.cells.take(example.cells.labelled)
        columns, rows = (grid.nearest_pixels(own.xy) - tile.box[:2]).T
        mask[rows, columns] = own.labels + 1
        return mask

    def _ties(self, tile: Tile, example: Example) -> masks.Plane:
        """A cell is there, so it is no background, but its class is unknown."""
        xy = example.near.xy[example.near.outcomes == Outcome.TIED]
        values = np.full(len(xy), masks.IGNORED)
        return masks.disks(tile.box, xy, values, self._tie_radius_um, tile.grid.mpp)
