"""Gathers the shapes that a tool's file holds, and turns them into points and regions."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.formats.columns import categorical, tidy
from napari_concord.formats.geometry import XY, Axes, Outline
from napari_concord.formats.image_sizes import (
    Size,
    check_same_size,
    orientation_drawn_in,
    turned_back,
)
from napari_concord.formats.options import ImageInfo
from napari_concord.formats.source import Source
from napari_concord.formats.tables import header_key
from napari_concord.model.annotations import (
    MAX_COORDINATE,
    POLYGON_COLUMNS,
    REGION_COLUMNS,
    UNCLASSIFIED,
    Annotations,
    Caveat,
)
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

MAX_CELL_UM = 50
MAX_CELL_PX = 200  # where the pixel size is unknown: the same, on a 40× scan
REGION_CLASS = "Region*"  # QuPath's own class for an area to work in
COUNT_CLASS, IGNORE_CLASS = "Count*", "Ignore*"  # a patch's regions; the second is QuPath's own
NO_CLASS = Caveat(f"Points with no class became '{UNCLASSIFIED}'")
DEPTH_DROPPED = Caveat("Points whose depth, time or channel was dropped")
NOT_A_CELL = Caveat("Lines, masks and other shapes that mark no cell were skipped")
PROPOSED = Caveat("Shapes that a model proposed count as the rater's own")
UNREAD = Caveat("Images with no points were taken as not read")
_COUNTING_CLASSES = {COUNT_CLASS.lower(), IGNORE_CLASS.lower()}
_REGION_CLASSES = {REGION_CLASS.lower(), "region", "roi", "patch", *_COUNTING_CLASSES}
_IMPORT_REGIONS = Remedy(
    "To count only within them, use `concord region import`.",
    "To count only within them, press “Import regions…”.",
)

_ToPixels = Callable[[Any], NDArray[np.float64]]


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


def position(value: Any) -> XY:
    """x and y from a JSON list. Any further number is left to the caller."""
    if not isinstance(value, list) or len(value) < 2:
        raise ValueError("a position needs x and y")
    return number(value[0]), number(value[1])


def text(value: Any) -> str:
    """A name from JSON or XML; "" if there is none."""
    if isinstance(value, dict | list) or "\0" in str(value):
        raise ValueError("a name is not text")
    return "" if value is None else tidy(str(value)).encode(errors="replace").decode()


def class_of_unclassed(source: Source, count: int) -> str:
    """The class for this many points that have none."""
    name = tidy(source.options.cell_class or "")
    source.counts[f"Points with no class became '{name}'" if name else NO_CLASS] += count
    return name or UNCLASSIFIED


class Name(str):
    """The name of an object that has no class. It serves as one, unless it only numbers them."""


def named_fields(usual: str, label: str, name: str, is_point: bool) -> dict[str, Any]:
    """The fields of an object with a class and a name. A region's name is kept, so never unused."""
    return {usual: label or Name(name)} | ({"name": name} if is_point else {})


class _Shape(NamedTuple):
    outline: Outline
    label: str
    name: str
    is_region: bool
    score: float


@dataclass
class Sheet:
    """What one rater drew on one image, in the file's own coordinates."""

    xy: list[XY] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    shapes: list[_Shape] = field(default_factory=list)
    finished: bool = False  # the file says so, even if it holds no points
    size: Size | None = None  # of the image that it was drawn on

    def point(self, xy: XY, label: str, score: float = np.nan) -> None:
        self.xy.append(xy)
        self.labels.append(label)
        self.scores.append(score)

    def shape(
        self,
        outline: Outline,
        label: str,
        name: str = "",
        is_region: bool = False,
        score: float = np.nan,
    ) -> None:
        """An outline that is a cell or a region. Unless that is known, its size decides."""
        self.shapes.append(_Shape(outline, label, name, is_region, score))

    def cut_hole(self, ring: list[XY]) -> None:
        """Make the ring a hole of the first polygon around it, for a tool that stores it apart."""
        import shapely

        for place, shape in enumerate(self.shapes):
            ((shell, *holes),) = shape.outline.polygons
            if len(shell) > 2 and shapely.contains_xy(shapely.Polygon(shell), ring).all():
                holed = shape.outline._replace(polygons=[[shell, *holes, ring]])
                self.shapes[place] = shape._replace(outline=holed)
                return

    def state_size(self, width: Any, height: Any) -> None:
        """Note the image's size, if the file gives one."""
        size = round(number(width or 0)), round(number(height or 0))
        if min(size) > 0:
            self.size = size

    def size_is_extent(self) -> bool:
        """Whether the size only spans the marks, as our writers put where they know no better."""
        corners = [*self.xy, *(shape.outline.high for shape in self.shapes), (1, 1)]
        return self.size == tuple(math.ceil(max(axis)) for axis in zip(*corners, strict=True))


class Drawing:
    """A reader asks for a `sheet` for each rater and image, fills it, and takes `annotations`."""

    def __init__(self, source: Source, axes: Axes, mpp: float | None = None) -> None:
        self._source = source
        self._axes = axes
        self._mpp = mpp
        self._sheets: dict[tuple[str, str], Sheet] = {}
        self._class_field = source.class_field
        self._fields_seen: dict[str, None] = {}
        self._fields_unused: set[str] = set()

    def sheet(self, rater: str = "", image: str = "", afresh: bool = False) -> Sheet:
        if afresh or (rater, image) not in self._sheets:
            self._sheets[rater, image] = Sheet()
        return self._sheets[rater, image]

    def class_among(self, usual: str, fields: Mapping[str, Any]) -> str:
        """A shape's class: in the `usual` field, or the one that the user named.

        Give all that the file says of the shape, so that what is not used can be pointed out.
        """
        wanted = self._class_field
        chosen = next((n for n in fields if header_key(n) == wanted), None) if wanted else usual
        label = fields.get(chosen or "")
        for name, value in fields.items():
            self._fields_seen[name] = None
            if name not in self._fields_unused and value not in (label, None, "", [], {}):
                self._fields_unused.add(name)
                self._source.leave_unused([text(name)])
        return label if isinstance(label, Name) else text(label)

    def add_table(self, table: pd.DataFrame) -> None:
        """Rows with x and y, and any of rater, image, class, name and score."""
        blank = pd.Series("", index=table.index)
        raters, images, labels, names = (
            table.get(name, blank).astype(object).fillna("")
            for name in ("rater", "image", "class", "name")
        )
        if ((labels != "") & (names != "") & (names != labels)).any():
            self._source.leave_unused(["name"])
        scores = table.get("score", pd.Series(np.nan, index=table.index))
        scores = scores.where(np.isfinite(scores))
        for rater, image, x, y, label, name, score in zip(
            raters, images, table["x"], table["y"], labels, names, scores, strict=True
        ):
            self.sheet(rater, image).point((x, y), label or Name(name), score)
        if table.empty:
            self.sheet()

    def annotations(self) -> Annotations:
        self._check_class_field()
        result = Annotations(pd.DataFrame())
        readings, regions, polygons, xy, labels, scores, sizes = [], [], [], [], [], [], []
        for (rater, image), sheet in self._named_sheets():
            info = self._source.options.info(image)
            if info.mpp_x is None:
                info = info._replace(mpp_x=self._mpp, mpp_y=self._mpp)
            to_pixels = self._placing(image, sheet, info, result.image_sizes)
            for shape, rectangle in self._sort_shapes(sheet, info, to_pixels):
                regions += [(rater, image, shape.name, *rectangle)] if rectangle else []
                if (polygon := _polygon(shape.outline, to_pixels)) is not None:
                    label = "" if isinstance(shape.label, Name) else shape.label
                    polygons.append((rater, image, shape.name, label, polygon))
            if sheet.xy:
                xy.append(to_pixels(sheet.xy))
                labels += self._classes(sheet.labels)
                scores += sheet.scores
            elif sheet.finished or self._source.options.allow_empty:
                xy.append(np.full((1, 2), np.nan))
                labels.append("")
                scores.append(np.nan)
            else:
                self._source.counts[UNREAD] += len(self._sheets) > 1
                continue
            readings.append((rater, image))
            sizes.append(len(xy[-1]))
        result.points = self._points(readings, sizes, xy, labels, scores)
        if regions:
            result.regions = pd.DataFrame(regions, columns=list(REGION_COLUMNS))
        if polygons:
            result.polygons = pd.DataFrame(polygons, columns=list(POLYGON_COLUMNS))
        return result

    def _check_class_field(self) -> None:
        seen = self._fields_seen
        if self._class_field and seen and self._class_field not in map(header_key, seen):
            raise ConcordError(
                f"{self._source.path} has no field '{self._class_field}' to take the class from. "
                f"It has {listed(seen)}."
            )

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

    def _placing(
        self, image: str, sheet: Sheet, info: ImageInfo, sizes: dict[str, Size]
    ) -> _ToPixels:
        """How to turn the sheet's positions into pixels, once its image's size is checked."""
        orientation = 1
        if sheet.size and not sheet.size_is_extent():
            orientation = orientation_drawn_in(self._source, image, sheet.size, info)
            size = sheet.size if orientation == 1 else sheet.size[::-1]
            check_same_size(image, sizes.setdefault(image, size), size)
        path = self._source.path
        return lambda xy: turned_back(self._axes.to_pixels(xy, info, path), orientation, info)

    def _classes(self, labels: list[str]) -> list[str]:
        if names := [label for label in labels if label and isinstance(label, Name)]:
            if _only_number(names):
                self._source.leave_unused(["name"])
                labels = ["" if isinstance(label, Name) else label for label in labels]
            else:
                self._source.counts["Points with no class took their name as one"] += len(names)
        otherwise = class_of_unclassed(self._source, labels.count(""))
        return [str(label) or otherwise for label in labels]

    def _sort_shapes(
        self, sheet: Sheet, info: ImageInfo, to_pixels: _ToPixels
    ) -> list[tuple[_Shape, tuple[int, int, int, int] | None]]:
        """Add the cell-sized shapes to the sheet's points. Return the rest, with any rectangle."""
        counts, others = self._source.counts, []
        limit = f"{MAX_CELL_UM} µm" if info.mpp_x else f"{MAX_CELL_PX} px"
        became_centres = f"Outlines and boxes up to {limit} across became their centres"
        for shape, is_cell in zip(sheet.shapes, _are_cells(sheet, info), strict=True):
            if is_cell:
                sheet.point(shape.outline.centre, shape.label, shape.score)
                counts[became_centres] += 1
                continue
            is_for_counts = shape.label.lower() in _COUNTING_CLASSES
            rectangle = None if is_for_counts else _rectangle(shape.outline, info, to_pixels)
            others.append((shape, rectangle))
            if rectangle:
                counts["Rectangles were taken as regions, not cells"] += 1
            elif is_for_counts:
                counts[
                    "Regions to count in or to leave out were skipped, as they are imported apart"
                ] += 1
            elif shape.is_region:
                counts[
                    Caveat(
                        "Regions that are no rectangles do not limit the scores", _IMPORT_REGIONS
                    )
                ] += 1
            else:
                counts[Caveat(f"Regions over {limit} across were skipped")] += 1
        return others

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
        if (np.abs(positions) > MAX_COORDINATE).any():
            raise ValueError("a point lies beyond any image")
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


def _only_number(names: Sequence[str]) -> bool:
    """Whether the names are such as "Point 1", "Point 2" and "Point 3", one for each point."""
    stems = {re.sub(r"\d+", "#", name) for name in set(names)}
    counted_from_one = any(re.search(r"(?<!\d)0*[01]$", name) for name in set(names))
    return len(set(names)) == len(names) > 2 and len(stems) == 1 and counted_from_one


def _rectangle(
    shape: Outline, info: ImageInfo, to_pixels: _ToPixels
) -> tuple[int, int, int, int] | None:
    """x, y, width and height of the whole pixels that it covers, if any are on the image."""
    if not shape.is_rectangle:
        return None
    edges = np.floor(np.sort(to_pixels([shape.low, shape.high]), axis=0) + 1)
    size = (info.width or MAX_COORDINATE, info.height or MAX_COORDINATE)
    (left, top), (right, bottom) = np.clip(edges, 0, size).astype(int).tolist()
    return (left, top, right - left, bottom - top) if right > left and bottom > top else None


def _polygon(shape: Outline, to_pixels: _ToPixels) -> Any:
    """The shape as shapely's, or None if it encloses nothing."""
    import shapely

    polygons = [
        shapely.Polygon(to_pixels(shell), [to_pixels(hole) for hole in holes if len(hole) > 2])
        for shell, *holes in shape.polygons
        if len(shell) > 2
    ]
    return shapely.MultiPolygon(polygons) if len(polygons) > 1 else next(iter(polygons), None)


def _are_cells(sheet: Sheet, info: ImageInfo) -> NDArray[np.bool_]:
    """A shape is a cell unless it is large, called a region, or a box around several points."""
    if not sheet.shapes:
        return np.zeros(0, dtype=bool)
    outlines = [shape.outline for shape in sheet.shapes]
    sizes = np.array([o.high for o in outlines]) - np.array([o.low for o in outlines])
    limit = MAX_CELL_UM / np.array([info.mpp_x, info.mpp_y]) if info.mpp_x else MAX_CELL_PX
    cells = np.all(sizes <= limit, axis=1)
    cells &= [not (s.is_region or s.label.lower() in _REGION_CLASSES) for s in sheet.shapes]
    boxes = np.flatnonzero(cells & [o.is_rectangle for o in outlines])
    if len(boxes) and len(sheet.xy) > 1:
        from scipy.spatial import KDTree

        centres = [outlines[place].centre for place in boxes]
        distances, _ = KDTree(np.unique(sheet.xy, axis=0)).query(centres, k=2, p=np.inf)
        cells[boxes] = distances[:, 1] > sizes[boxes].min(axis=1) / 2
    return cells
