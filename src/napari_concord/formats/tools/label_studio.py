"""Label Studio's JSON export: many annotators and images, with positions in percent."""

import math
import re
from collections import defaultdict
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from napari_concord.formats.drawing import NOT_A_CELL, Drawing, Sheet, number, text
from napari_concord.formats.geometry import CORNER, XY, box, outline
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations

_SHAPES = ("keypoint", "rectangle", "ellipse", "polygon")
_UPLOAD = re.compile(r"(?:^|/)upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/]+)$")


def recognises(source: Source) -> bool:
    first = next(iter(_tasks(source)), None)
    return isinstance(first, dict) and "data" in first and "annotations" in first


def _tasks(source: Source) -> list[Any]:
    return source.json if isinstance(source.json, list) else [source.json]


def read(source: Source) -> Annotations:
    drawing = Drawing(source, CORNER)
    names = _image_names([_image_path(task) for task in source.each("task", _tasks(source))])
    updated: dict[tuple[str, str], str] = {}
    for task, image in source.each("task", zip(_tasks(source), names, strict=True)):
        source.counts["Predictions were skipped"] += len(task.get("predictions") or ())
        for annotation in source.each("annotation", task["annotations"]):
            if annotation.get("was_cancelled"):
                source.counts["Tasks that an annotator skipped were left out"] += 1
                continue
            key, when = (_annotator(annotation), image), text(annotation.get("updated_at"))
            if key in updated:
                source.counts[
                    "Earlier annotations of an image by the same person were left out"
                ] += 1
            if when >= updated.get(key, ""):
                updated[key] = when
                _fill(source, drawing.sheet(*key, afresh=True), annotation["result"])
    return drawing.annotations()


def _annotator(annotation: Any) -> str:
    who = annotation.get("completed_by")
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    return f"annotator_{who}" if isinstance(who, int) else text(who)


def _image_path(task: Any) -> str:
    data = task["data"]
    images = (
        v for v in data.values() if re.search(r"\.(png|jpe?g|tiff?|bmp|webp)\b", str(v), re.I)
    )
    address = urlsplit(text(data.get("image") or next(images, None) or task.get("file_upload")))
    path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
    # An uploaded file's name gets a random prefix.
    upload = _UPLOAD.search(path)
    return text(upload[1] if upload else path) or f"task_{text(task['id'])}"


def _image_names(paths: list[str]) -> list[str]:
    """File names, or whole paths where two images share one."""
    names = [path.rpartition("/")[2] for path in paths]
    sharing = defaultdict(set)
    for name, path in zip(names, paths, strict=True):
        sharing[name].add(path)
    return [n if len(sharing[n]) == 1 else path for n, path in zip(names, paths, strict=True)]


def _fill(source: Source, sheet: Sheet, results: Any) -> None:
    # A project can keep a shape and its label in two results that share an id.
    labels = {r.get("id"): r["value"]["labels"] for r in results if r["type"] == "labels"}
    sheet.finished = True
    for result in source.each("result", results):
        kind = result["type"].removesuffix("labels")
        if kind in _SHAPES:
            names = result["value"].get(f"{kind}labels") or labels.get(result.get("id")) or []
            _add(sheet, kind, result, ": ".join(map(text, names)))
        elif kind in ("brush", "bitmask", "vector"):
            source.counts[NOT_A_CELL] += 1
    # Work done wholly with other tools must not pass for a reading that found nothing.
    if any(result["type"].startswith(("brush", "bitmask", "vector")) for result in results):
        sheet.finished = False


def _add(sheet: Sheet, kind: str, result: Any, label: str) -> None:
    value = result["value"]
    width, height = number(result["original_width"]), number(result["original_height"])
    if width <= 0 or height <= 0:
        raise ValueError("the image's size is not given, so percentages cannot become pixels")

    def pixels(x: object, y: object) -> XY:
        return number(number(x) * width / 100), number(number(y) * height / 100)

    if kind == "polygon":
        sheet.shape(outline([pixels(x, y) for x, y in value["points"]]), label)
        return
    x, y = pixels(value["x"], value["y"])
    if kind == "keypoint":
        sheet.point((x, y), label)
    elif kind == "ellipse":
        rx, ry = pixels(value["radiusX"], value["radiusY"])
        sheet.shape(box((x - rx, y - ry), (x + rx, y + ry), is_rectangle=False), label)
    else:
        # A rectangle turns clockwise about its top left corner.
        w, h = pixels(value["width"], value["height"])
        angle = math.radians(number(value.get("rotation") or 0))
        cos, sin = math.cos(angle), math.sin(angle)
        corners = [(0, 0), (w, 0), (w, h), (0, h)]
        turned = [(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in corners]
        sheet.shape(outline(turned), label)
