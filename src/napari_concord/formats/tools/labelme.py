"""LabelMe's JSON: one rater's shapes on one image."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_concord.formats.drawing import (
    NOT_A_CELL,
    REGION_CLASS,
    Drawing,
    number,
    position,
    text,
)
from napari_concord.formats.geometry import (
    CORNER,
    box,
    ellipse,
    outline,
)
from napari_concord.formats.pages import Page, write_json
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations

_VERSION = "5.5.0"  # the release whose layout is written
_OWN_KEYS = ("points", "shape_type", "flags", "mask", "group_id", "score")


def recognises(source: Source) -> bool:
    return isinstance(source.json, dict) and {"shapes", "imagePath"} <= source.json.keys()


def read(source: Source) -> Annotations:
    drawing, content = Drawing(source, CORNER), source.json
    sheet = drawing.sheet(image=text(content.get("imagePath")).replace("\\", "/"))
    sheet.state_size(content.get("imageWidth"), content.get("imageHeight"))
    source.leave_unused(map(text, _ticked(content)))
    for shape in source.each("shape", content["shapes"]):
        kind, vertices = (
            text(shape.get("shape_type")).lower() or "polygon",
            list(map(position, shape["points"])),
        )
        fields = {key: value for key, value in shape.items() if key not in _OWN_KEYS}
        name = "" if kind in ("point", "points", "circle") else text(fields.pop("description", ""))
        label = drawing.class_among("label", fields | {"flags": ": ".join(_ticked(shape))})
        if kind in ("point", "points"):
            for xy in vertices:
                sheet.point(xy, label, number(shape["score"]) if shape.get("score") else np.nan)
        elif kind == "circle":
            (x, y), edge = vertices
            radius = math.dist((x, y), edge)
            sheet.shape(ellipse((x - radius, y - radius), (x + radius, y + radius)), label)
        elif kind in ("rectangle", "mask") and len(vertices) == 2:
            sheet.shape(box(vertices[0], vertices[1]), label, name)
        elif kind in ("polygon", "rectangle", "rotation", "oriented_rectangle") and vertices:
            sheet.shape(outline(vertices), label, name)
        elif kind in ("line", "linestrip") or not vertices:
            source.counts[NOT_A_CELL] += 1
        else:
            raise ValueError(f"'{kind[:40]}' is no kind of shape")
    return drawing.annotations()


def _ticked(owner: Any) -> list[str]:
    return sorted(name for name, ticked in (owner.get("flags") or {}).items() if ticked)


def write(pages: Sequence[Page], path: Path) -> list[str]:
    (page,) = pages
    shapes = [_shape("rectangle", REGION_CLASS, ring[::2], name) for name, ring in page.rectangles]
    shapes += [
        _shape("polygon", area.label or REGION_CLASS, polygon[0][:-1], area.name)
        for area in page.areas
        for polygon in area.polygons
    ]
    for label, xy in zip(page.labels, page.xy.tolist(), strict=True):
        shapes.append(_shape("point", label, [xy]))
    content = {"version": _VERSION, "flags": {}, "shapes": shapes, "imagePath": page.image}
    size = {"imageHeight": page.info.height, "imageWidth": page.info.width}
    write_json(content | {"imageData": None} | size, path)
    notices = ["LabelMe looks for each image beside its file."]
    if any(len(polygon) > 1 for area in page.areas for polygon in area.polygons):
        notices.append("LabelMe's outlines have no holes, so those were filled.")
    return notices


def _shape(kind: str, label: str, points: object, name: str = "") -> dict[str, object]:
    return {
        "label": label,
        "points": points,
        "group_id": None,
        "description": name,
        "shape_type": kind,
        "flags": {},
    }
