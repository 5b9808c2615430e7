"""Regions to count in or to leave out, in the files of QuPath and ASAP. Points are not involved."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from napari_concord.formats import registry
from napari_concord.formats.drawing import COUNT_CLASS, IGNORE_CLASS
from napari_concord.formats.options import ImageInfo, WriteOptions
from napari_concord.formats.pages import Area, Page
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_names, new_folder, replacing
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import checked_name, folded
from napari_concord.model.regions import Region, checked_shape, polygons_in
from napari_concord.model.words import counted, listed

REGION_FORMATS = ("qupath-geojson", "asap")
NO_CLASS = "no class"
_LEFT_OUT = frozenset(
    {"ignore*", "ignore", "exclude", "excluded", "exclusion", "leave out", "necrosis", "fold"}
    | {"folds", "artefact", "artifact"}
)


def drawn_regions(
    drawn: Annotations,
    image_ids: Mapping[str, int],
    count_in: Collection[str] = (),
    leave_out: Collection[str] = (),
) -> tuple[dict[int, list[tuple[str, Region]]], list[str]]:
    """By image id, each region with its class; and notices that say how the classes were taken.

    With no `count_in`, every class counts in that is not left out. Classes with such names as
    "Ignore*" and "Necrosis" are left out, unless they are named to count in.
    """
    table = drawn.polygons
    labels = [label or NO_CLASS for label in table["class"]]
    inside, outside = set(map(folded, count_in)), set(map(folded, leave_out))
    if both := inside & outside:
        raise ConcordError(f"The class {listed(sorted(both))} cannot both count and be left out.")
    if not labels:
        raise ConcordError("The files hold no outline that is larger than a cell.")
    present = set(map(folded, labels))
    if unknown := [name for name in (*count_in, *leave_out) if folded(name) not in present]:
        has = listed(dict.fromkeys(labels))
        raise ConcordError(f"No outline has the class {listed(unknown)}. The files have {has}.")
    outside |= _LEFT_OUT - inside
    found = defaultdict(list)
    taken: dict[str, Counter[str]] = defaultdict(Counter)
    columns = table["image"], table["name"], labels, table["polygon"]
    for image, name, label, shape in dict.fromkeys(zip(*columns, strict=True)):
        is_left_out = folded(label) in outside
        if inside and not is_left_out and folded(label) not in inside:
            taken["Skipped"][label] += 1
            continue
        taken["To leave out" if is_left_out else "To count in"][label] += 1
        if not name and label not in (NO_CLASS, COUNT_CLASS, IGNORE_CLASS):
            name = label
        try:
            region = Region(
                checked_shape(shape), is_left_out, name and checked_name(name, "region")
            )
        except ConcordError as error:
            raise ConcordError(f"On '{image}', in '{name or label}':", error) from error
        found[image_ids[image]].append((label, region))
    return found, _notices(taken, int(drawn.points["x"].count()))


def _notices(taken: Mapping[str, Counter[str]], points: int) -> list[str]:
    notices: list[str] = [
        f"{how}: " + ", ".join(f"'{label}' ({n:,})" for label, n in labels.most_common()) + "."
        for how, labels in taken.items()
    ]
    if len(taken.get("To count in", ())) > 1:
        remedy = Remedy(
            "To choose among them, import again with --replace and --count-in or --leave-out.",
            "To choose among them, import again and name the classes.",
        )
        notices.append(Message("Several classes count.", remedy))
    if points:
        what = counted(
            points, "point or cell-sized outline was", "points and cell-sized outlines were"
        )
        notices.append(f"{what} not taken.")
    return notices


def write_regions(
    regions: Mapping[str, Sequence[Region]], path: Path, options: WriteOptions
) -> list[str]:
    """One image's as a file, and several images' as a folder of files. Returns notices."""
    entry = registry.named(
        options.format or ("asap" if path.suffix.lower() == ".xml" else REGION_FORMATS[0])
    )
    if entry.name not in REGION_FORMATS or entry.writer is None:
        raise ConcordError(f"Regions are written as {listed(REGION_FORMATS)}, not '{entry.name}'.")
    if not options.format and path.suffix.lower() not in ("", *entry.suffixes):
        raise ConcordError(
            f"Regions are written as .geojson for QuPath or .xml for ASAP, not {path}."
        )
    writer, pages = entry.writer, []
    for image, own in regions.items():
        info = options.info(image)
        areas = [
            _area(r, writer, info) for r in (own if writer.holds_areas else _without_holes(own))
        ]
        nothing = np.empty((0, 2)), np.empty(0, object), np.empty(0)
        pages.append(Page(image, info, *nothing, [], {}, finished=False, areas=areas))
    if len(pages) == 1 and path.suffix and not path.is_dir():
        with replacing(path) as draft:
            return writer.write(pages, draft)
    names = file_names(page.image for page in pages)
    with new_folder(path) as draft:
        for page in pages:
            writer.write([page], draft / f"{names[page.image]}{entry.suffixes[0]}")
    return [f"{path} is a folder with a file for each image."]


def _area(region: Region, writer: registry.Writer, info: ImageInfo) -> Area:
    polygons = [
        [writer.axes.from_pixels(r.coords, info).tolist() for r in (part.exterior, *part.interiors)]
        for part in shapely.get_parts(region.shape)
    ]
    return Area(region.name, IGNORE_CLASS if region.leave_out else COUNT_CLASS, polygons)


def _without_holes(regions: Sequence[Region]) -> Iterator[Region]:
    """The same counted area, for ASAP. A hole with nothing in it becomes a region to leave out."""
    inside = shapely.union_all([each.shape for each in regions if not each.leave_out])
    for region in regions:
        for part in shapely.get_parts(region.shape):
            holes = [shapely.Polygon(ring) for ring in part.interiors]
            if region.leave_out or any(polygons_in(hole & inside) for hole in holes):
                yield from (replace(region, shape=piece) for piece in _cut_open(part))
            else:
                yield replace(region, shape=shapely.Polygon(part.exterior))
                yield from (Region(hole, leave_out=True) for hole in holes)


def _cut_open(shape: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Pieces with no hole, by upright cuts through the holes."""
    if not shape.interiors:
        yield shape
        return
    left, top, right, bottom = shape.bounds
    middles = sorted((ring.bounds[0] + ring.bounds[2]) / 2 for ring in shape.interiors)
    cut = middles[len(middles) // 2]
    for side in shapely.box([left, cut], top, [cut, right], bottom):
        for piece in shapely.get_parts(polygons_in(shape.intersection(side))):
            yield from _cut_open(piece)
