"""Grand Challenge's "Multiple points" of any challenge, in pixels or millimetres, with regions."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    Drawing,
    number,
    position,
    text,
)
from napari_concord.formats.geometry import (
    Axes,
    with_holes,
)
from napari_concord.formats.options import UNITS_UM
from napari_concord.formats.pages import Page, write_json
from napari_concord.formats.source import Source
from napari_concord.formats.tools.grand_challenge import TYPE, other_fields, probability
from napari_concord.formats.tools.grand_challenge import recognises as is_challenge
from napari_concord.model.annotations import Annotations

MILLIMETRES = Axes(unit_um=UNITS_UM["mm"])
_LONGEST_SLIDE_MM = 100
_NUMBERED = re.compile(r"(point|dot|annotation|cell)?[\s_#-]*\d+", re.IGNORECASE)


def recognises(source: Source) -> bool:
    """Only if its units are certain: stated, given, or because no slide is that many mm long."""
    if not is_challenge(source):
        return False
    if source.options.units or source.json.get("units") in UNITS_UM:
        return True
    rings = (ring for region in source.json.get("rois") or () for ring in region["polygon"])
    places = [*(entry["point"] for entry in source.json["points"]), *rings]
    return any(max(position(place)) > _LONGEST_SLIDE_MM for place in places)


def read(source: Source, usual_units: str = "px") -> Annotations:
    content = source.json
    units = content.get("units") or source.options.units or usual_units
    drawing = Drawing(source, Axes(unit_um=UNITS_UM[units]))
    sheet, depths = drawing.sheet(), Counter[float]()
    # A challenge keeps each class in a file of its name, and numbers the points.
    usual_class = "" if source.options.cell_class else text(content.get("name"))
    for entry in source.each("point", content["points"]):
        name = text(entry.get("name"))
        label = (
            usual_class
            if not name or ("units" not in content and _NUMBERED.fullmatch(name))
            else name
        )
        label = drawing.class_among("name", other_fields(entry) | {"name": label})
        sheet.point(position(entry["point"]), label, probability(entry))
        depths.update(map(number, entry["point"][2:3]))
    source.counts[DEPTH_DROPPED] += depths.total() if len(depths) > 1 else 0
    for region in source.each("region", content.get("rois") or ()):
        rings = [list(map(position, r)) for r in [region["polygon"], *region.get("holes", ())]]
        sheet.shape(with_holes([rings]), "", text(region.get("name")), is_region=True)
    return drawing.annotations()


def write(pages: Sequence[Page], path: Path, units: str = "px") -> list[str]:
    """The key "units" is our own, and so are a region's "holes"."""
    (page,) = pages
    points = [
        {"name": label, "point": [x, y, 0]} | ({} if np.isnan(score) else {"probability": score})
        for (x, y), label, score in zip(
            page.xy.tolist(), page.labels, page.scores.tolist(), strict=True
        )
    ]
    regions = [{"name": name, "polygon": corners} for name, corners in page.rectangles]
    regions += [
        {"name": area.name, "polygon": shell[:-1]} | ({"holes": holes} if holes else {})
        for area in page.areas
        for shell, *holes in area.polygons
    ]
    content = {"type": TYPE, "version": {"major": 1, "minor": 0}, "units": units, "points": points}
    write_json(content | ({"rois": regions} if regions else {}), path)
    return []


read_millimetres = partial(read, usual_units="mm")
write_millimetres = partial(write, units="mm")
