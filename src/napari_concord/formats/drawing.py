"""Gathers the shapes that a tool's file holds, and turns them into points and regions."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.formats.columns import categorical, tidy
from napari_concord.formats.geometry import XY, Axes, Outline
from napari_concord.formats.options import ImageInfo
from napari_concord.formats.source import Source
from napari_concord.model.annotations import (
    MAX_COORDINATE,
    REGION_COLUMNS,
    UNCLASSIFIED,
    Annotations,
)
from napari_concord.model.errors import ConcordError

MAX_CELL_UM = 50
MAX_CELL_PX = 200  # where the pixel size is unknown: the same, on a 40× scan
REGION_CLASS = "Region*"  # QuPath's own class for an area to work in
NO_CLASS = f"Points with no class became '{UNCLASSIFIED}'"
DEPTH_DROPPED = "Points whose depth, time or channel was dropped"
NOT_A_CELL = "Lines, masks and other shapes that mark no cell were skipped"
_REGION_CLASSES = {REGION_CLASS.lower(), "region", "roi", "patch"}


def number(value: Any) -> float:
    """A coordinate from JSON or XML. Some tools write their locale's decimal comma."""
    if value is None:
        raise ValueError("a number is missing")
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        result = np.nan
    if isinstance(value, bool) or not abs(result) <= MAX_COORDINATE:
        raise ValueError(f"'{str(value)[:40]}' is not a position on an image")
    return result


def text(value: Any) -> str:
    """A name from JSON or XML; "" if there is none."""
    if isinstance(value, dict | list) or "\0" in str(value):
        raise ValueError("a name is not text")
    return "" if value is None else tidy(str(value)).encode(errors="replace").decode()


class _Shape(NamedTuple):
    outline: Outline
    label: str
    name: str


@dataclass
class Sheet:
    """What one rater drew on one image, in the file's own coordinates."""

    xy: list[XY] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    shapes: list[_Shape] = field(default_factory=list)
    finished: bool = False  # the file says so, even if it holds no points

    def point(self, xy: XY, label: str, score: float = np.nan) -> None:
        self.xy.append(xy)
        self.labels.append(label)
        self.scores.append(score)

    def shape(self, outline: Outline, label: str, name: str = "") -> None:
        """An outline that is a cell or a region, depending on its size."""
        self.shapes.append(_Shape(outline, label, name))


class Drawing:
    """A reader asks for a `sheet` for each rater and image, fills it, and takes `annotations`."""

    def __init__(self, source: Source, axes: Axes, mpp: float | None = None) -> None:
        self._source = source
        self._axes = axes
        self._mpp = mpp
        self._sheets: dict[tuple[str, str], Sheet] = {}

    def sheet(self, rater: str = "", image: str = "", afresh: bool = False) -> Sheet:
        if afresh or (rater, image) not in self._sheets:
            self._sheets[rater, image] = Sheet()
        return self._sheets[rater, image]

    def add_table(self, table: pd.DataFrame) -> None:
        """Rows with x and y, and any of rater, image, class and score."""
        blank = pd.Series("", index=table.index)
        raters, images, labels = (
            table.get(name, blank).astype(object).fillna("") for name in ("rater", "image", "class")
        )
        scores = table.get("score", pd.Series(np.nan, index=table.index))
        scores = scores.where(np.isfinite(scores))
        for rater, image, x, y, label, score in zip(
            raters, images, table["x"], table["y"], labels, scores, strict=True
        ):
            self.sheet(rater, image).point((x, y), label, score)
        if table.empty:
            self.sheet()

    def annotations(self) -> Annotations:
        readings, regions, xy, labels, scores, sizes = [], [], [], [], [], []
        for (rater, image), sheet in self._named_sheets():
            info = self._source.options.info(image)
            if info.mpp_x is None:
                info = info._replace(mpp_x=self._mpp, mpp_y=self._mpp)
            regions += [(rater, image, *region) for region in self._sort_shapes(sheet, info)]
            if sheet.xy:
                self._source.counts[NO_CLASS] += sheet.labels.count("")
                xy.append(self._to_pixels(sheet.xy, info))
                labels += [label or UNCLASSIFIED for label in sheet.labels]
                scores += sheet.scores
            elif sheet.finished or self._source.options.allow_empty:
                xy.append(np.full((1, 2), np.nan))
                labels.append("")
                scores.append(np.nan)
            else:
                if len(self._sheets) > 1:
                    self._source.counts["Images with no points were taken as not read"] += 1
                continue
            readings.append((rater, image))
            sizes.append(len(xy[-1]))
        result = Annotations(self._points(readings, sizes, xy, labels, scores))
        if regions:
            result.regions = pd.DataFrame(regions, columns=list(REGION_COLUMNS))
        return result

    def _named_sheets(self) -> list[tuple[tuple[str, str], Sheet]]:
        source, names = self._source, []
        for place, what in enumerate(("rater", "image")):
            own = [key[place] for key in self._sheets]
            distinct = set(own) - {""}
            if distinct and "" in own:
                raise ConcordError(f"{source.path} names the {what} of only some of its points.")
            if distinct or not own:
                given = source.replacement(what, distinct)
            else:
                given = source.fallback(
                    what, what == "image" or source.options.rater_from_file_name
                )
            names.append([given or name for name in own])
        return list(zip(zip(*names, strict=True), self._sheets.values(), strict=True))

    def _to_pixels(self, xy: Any, info: ImageInfo) -> NDArray[np.float64]:
        return self._axes.to_pixels(xy, info, self._source.path)

    def _sort_shapes(self, sheet: Sheet, info: ImageInfo) -> list[tuple[str, int, int, int, int]]:
        """Add the cell-sized shapes to the sheet's points, and return the other rectangles."""
        counts, regions = self._source.counts, []
        limit = f"{MAX_CELL_UM} µm" if info.mpp_x else f"{MAX_CELL_PX} px"
        for shape, is_cell in zip(sheet.shapes, _are_cells(sheet, info), strict=True):
            if is_cell:
                sheet.point(shape.outline.centre, shape.label)
                counts[f"Outlines and boxes up to {limit} across became their centres"] += 1
            elif shape.outline.is_rectangle and (rectangle := self._rectangle(shape.outline, info)):
                regions.append((shape.name, *rectangle))
                counts["Rectangles were taken as regions, not cells"] += 1
            else:
                counts[f"Regions over {limit} across were skipped"] += 1
        return regions

    def _rectangle(self, shape: Outline, info: ImageInfo) -> tuple[int, int, int, int] | None:
        """x, y, width and height of the whole pixels that it covers, if any are on the image."""
        edges = np.floor(self._to_pixels([shape.low, shape.high], info) + 1)
        size = (info.width or MAX_COORDINATE, info.height or MAX_COORDINATE)
        (left, top), (right, bottom) = np.clip(edges, 0, size).astype(int).tolist()
        return (left, top, right - left, bottom - top) if right > left and bottom > top else None

    def _points(
        self,
        readings: list[tuple[str, str]],
        sizes: list[int],
        xy: list[NDArray[np.float64]],
        labels: list[str],
        scores: list[float],
    ) -> pd.DataFrame:
        reading = np.repeat(np.arange(len(sizes)), sizes)
        positions = np.concatenate([np.empty((0, 2)), *xy])
        columns = {
            "rater": categorical([rater for rater, _ in readings], reading),
            "image": categorical([image for _, image in readings], reading),
            "x": positions[:, 0],
            "y": positions[:, 1],
            "class": categorical(labels, np.arange(len(labels))),
        }
        if not np.isnan(scores).all():
            columns["score"] = np.array(scores)
        if self._mpp:
            columns["mpp"] = np.full(len(labels), self._mpp)
        return pd.DataFrame(columns)


def _are_cells(sheet: Sheet, info: ImageInfo) -> NDArray[np.bool_]:
    """A shape is a cell unless it is large, called a region, or a box around several points."""
    if not sheet.shapes:
        return np.zeros(0, dtype=bool)
    outlines = [shape.outline for shape in sheet.shapes]
    sizes = np.array([o.high for o in outlines]) - np.array([o.low for o in outlines])
    limit = MAX_CELL_UM / np.array([info.mpp_x, info.mpp_y]) if info.mpp_x else MAX_CELL_PX
    cells = np.all(sizes <= limit, axis=1)
    cells &= [shape.label.lower() not in _REGION_CLASSES for shape in sheet.shapes]
    boxes = np.flatnonzero(cells & [o.is_rectangle for o in outlines])
    if len(boxes) and len(sheet.xy) > 1:
        from scipy.spatial import KDTree

        centres = [outlines[place].centre for place in boxes]
        distances, _ = KDTree(np.unique(sheet.xy, axis=0)).query(centres, k=2, p=np.inf)
        cells[boxes] = distances[:, 1] > sizes[boxes].min(axis=1) / 2
    return cells
