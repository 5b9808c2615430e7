"""Grand Challenge's "Multiple points" JSON, whose units depend on the challenge."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_concord.formats.drawing import Drawing, number, text
from napari_concord.formats.geometry import CENTRE, Axes, whole_pixels
from napari_concord.formats.pages import Page, write_json
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

TYPE = "Multiple points"
_OCELOT_CLASSES = {1: "background", 2: "tumor"}
_OCELOT_IMAGE = re.compile(r"image_(0|[1-9][0-9]{0,4})")
_TUMOR = re.compile(r"tumou?r([ _-]?cells?)?|tc", re.IGNORECASE)
_MIDOG_CLASSES = ("mitotic figure", "non-mitotic figure")
_MAX_IMAGES = 100_000


def recognises(source: Source) -> bool:
    return isinstance(source.json, dict) and source.json.get("type") == TYPE


def recognises_ocelot(source: Source) -> bool:
    if not recognises(source) or "units" in source.json:
        return False
    entries = source.json["points"]
    return all(map(_is_ocelot, entries)) if entries else "rois" not in source.json


def _is_ocelot(entry: Any) -> bool:
    if len(entry["point"]) != 3:
        return False
    x, y, label = map(number, entry["point"])
    named = _OCELOT_IMAGE.fullmatch(text(entry.get("name")))
    return bool(named) and x.is_integer() and y.is_integer() and label in _OCELOT_CLASSES


def recognises_midog(source: Source) -> bool:
    if not recognises(source) or source.options.units or {"units", "rois"} & source.json.keys():
        return False
    return all(entry.get("name") in _MIDOG_CLASSES for entry in source.json["points"])


def read_ocelot(source: Source) -> Annotations:
    drawing = Drawing(source, CENTRE)
    names = source.json.get("image_names", {})
    count = int(number(source.json.get("num_images", 0)))
    if count > _MAX_IMAGES:
        raise ValueError(f"it claims more than {_MAX_IMAGES:,} images")
    for key in names or (f"image_{index}" for index in range(count)):
        drawing.sheet(image=text(names.get(key, key))).finished = True
    for entry in source.each("point", source.json["points"]):
        x, y, label = map(number, entry["point"])
        if label not in _OCELOT_CLASSES:
            raise ValueError(f"its class is {label:g}, not 1 or 2")
        key = text(entry.get("name"))
        sheet = drawing.sheet(image=text(names.get(key, key)))
        fields = other_fields(entry) | {"name": None, "class": _OCELOT_CLASSES[int(label)]}
        sheet.point((x, y), drawing.class_among("class", fields), probability(entry))
    return drawing.annotations()


def read_midog(source: Source) -> Annotations:
    return _read_millimetres(source, Axes(unit_um=1000), _MIDOG_CLASSES[0])


def read_tiger(source: Source) -> Annotations:
    return _read_millimetres(source, Axes(first_centre=0.5, unit_um=1000), "lymphocyte")


def _read_millimetres(source: Source, axes: Axes, usual_class: str) -> Annotations:
    drawing = Drawing(source, axes)
    sheet = drawing.sheet()
    for entry in source.each("point", source.json["points"]):
        x, y, *_ = map(number, entry["point"])
        label = entry["name"] if entry.get("name") in _MIDOG_CLASSES else usual_class
        label = drawing.class_among("class", {"class": label} | other_fields(entry))
        sheet.point((x, y), label, probability(entry))
    return drawing.annotations()


def other_fields(entry: Any) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("point", "probability")}


def probability(entry: Any) -> float:
    return np.nan if entry.get("probability") is None else number(entry["probability"])


def write_ocelot(pages: Sequence[Page], path: Path) -> list[str]:
    """OCELOT numbers its images, so their names go in a key that its evaluation ignores."""
    classes = list(pages[0].colours)
    background = [name for name in classes if not _TUMOR.fullmatch(name)]
    others = [name for name in background if not name.lower().startswith(("background", "bc"))]
    if others and background == classes:
        raise ConcordError(
            f"OCELOT has only tumor and background cells, and none of {listed(classes)} is "
            "'tumor'.",
            Remedy(
                "Rename the classes, as with --map NAME=tumor in `concord convert`.",
                "Rename the class of the tumor cells, or choose another “Format”.",
                "class_map",
            ),
        )
    numbered = all(_OCELOT_IMAGE.fullmatch(page.image) for page in pages)
    keys = [page.image if numbered else f"image_{place}" for place, page in enumerate(pages)]
    points = [
        {"name": key, "point": [x, y, 1 if label in background else 2], "probability": score}
        for key, page in zip(keys, pages, strict=True)
        for (x, y), label, score in zip(
            whole_pixels(page.xy).tolist(),
            page.labels,
            np.nan_to_num(page.scores, nan=1.0).tolist(),
            strict=True,
        )
    ]
    write_json(
        {
            "type": TYPE,
            "version": {"major": 1, "minor": 0},
            "num_images": len(pages),
            "image_names": {key: page.image for key, page in zip(keys, pages, strict=True)},
            "points": points,
        },
        path,
    )
    notices = [f"OCELOT has two classes, so {listed(others)} became background."] if others else []
    if any((page.xy % 1).any() for page in pages):
        notices.append("Positions were rounded to whole pixels.")
    return notices
