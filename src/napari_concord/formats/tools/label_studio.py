"""Label Studio's JSON export: many annotators and images, with positions in percent."""

import math
import re
from collections import defaultdict
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from napari_concord.formats.drawing import NOT_A_CELL, PROPOSED, Drawing, Sheet, number, text
from napari_concord.formats.geometry import CORNER, XY, ellipse, outline
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations, Caveat
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

_SHAPES = ("keypoint", "rectangle", "ellipse", "polygon")
_MASKS = ("brush", "bitmask", "vector")
_ANSWERS = {"textarea": "text"}  # elsewhere, a result's answer is under the name of its type
_EARLIER = Caveat("Earlier annotations of an image by the same person were left out")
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
        source.counts[Caveat("Drafts were left out")] += len(task.get("drafts") or ())
        for annotation in source.each("annotation", task["annotations"]):
            if annotation.get("was_cancelled"):
                source.counts[Caveat("Tasks that an annotator skipped were left out")] += 1
                continue
            key, when = (_annotator(annotation), image), text(annotation.get("updated_at"))
            if key in updated:
                source.counts[_EARLIER] += 1
            if when >= updated.get(key, ""):
                updated[key] = when
                _fill(source, drawing, drawing.sheet(*key, afresh=True), annotation["result"])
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


def _fill(source: Source, drawing: Drawing, sheet: Sheet, results: Any) -> None:
    # What is said of one shape can be spread over several results that share an id.
    said: dict[Any, dict[str, tuple[str, str]]] = defaultdict(dict)
    for result in results:
        values = result.get("value", {}).get(_ANSWERS.get(result["type"], result["type"]))
        if values and result["type"].removesuffix("labels") not in (*_SHAPES, *_MASKS):
            field = text(result.get("from_name")) or result["type"]
            said[result.get("id")][field] = (result["type"], _joined(values))
    sheet.finished, targets, shapes = True, set(), set()
    for result in source.each("result", results):
        kind = result["type"].removesuffix("labels")
        if kind in _SHAPES:
            targets.add((text(result.get("to_name")), result.get("item_index") or 0))
            names = result["value"].get(f"{kind}labels") or []
            own = {text(result.get("from_name")) or "label": ("labels", _joined(names))}
            label = _class(source, drawing, (own if names else {}) | said[result.get("id")])
            shapes.add(result.get("id"))
            source.counts[PROPOSED] += str(result.get("origin")).startswith("prediction")
            _add(sheet, kind, result, label)
        elif kind in _MASKS:
            source.counts[NOT_A_CELL] += 1
            # Work done with other tools must not pass for a reading that found nothing.
            sheet.finished = False
    source.leave_unused(field for key in said if key not in shapes for field in said[key])
    if len(targets) > 1:
        raise ConcordError(
            f"{source.path}{source.place} has shapes on several images of one task. "
            "Export a project that shows one image in each task."
        )


def _joined(values: Any) -> str:
    return ": ".join(map(_joined, values)) if isinstance(values, list) else text(values)


def _class(source: Source, drawing: Drawing, answers: dict[str, tuple[str, str]]) -> str:
    """A shape's label. A choice made for each shape is as likely its class, so the user says."""
    usual = next((name for name, (kind, _) in answers.items() if kind.endswith("labels")), None)
    choices = [name for name, (kind, _) in answers.items() if kind in ("choices", "taxonomy")]
    if choices and (usual or len(choices) > 1) and not source.class_field:
        raise ConcordError(
            f"{source.path} has several fields that could hold a point's class: "
            f"{listed(filter(None, [usual, *choices]))}.",
            Remedy(
                f'Choose one, as in --column class="{choices[0]}".',
                "Under “Columns”, type one in “Class from”.",
                "columns",
            ),
        )
    fields = {name: value for name, (_, value) in answers.items()}
    return drawing.class_among(usual or next(iter(choices), ""), fields)


def _add(sheet: Sheet, kind: str, result: Any, label: str) -> None:
    value = result["value"]
    width, height = number(result["original_width"]), number(result["original_height"])
    if width <= 0 or height <= 0:
        raise ValueError("the image's size is not given, so percentages cannot become pixels")
    sheet.state_size(width, height)

    def pixels(x: object, y: object) -> XY:
        return number(number(x) * width / 100), number(number(y) * height / 100)

    if kind == "polygon":
        sheet.shape(outline([pixels(x, y) for x, y in value["points"]]), label)
        return
    x, y = pixels(value["x"], value["y"])
    degrees = number(value.get("rotation") or 0)
    if kind == "keypoint":
        sheet.point((x, y), label)
    elif kind == "ellipse":
        rx, ry = pixels(value["radiusX"], value["radiusY"])
        sheet.shape(ellipse((x - rx, y - ry), (x + rx, y + ry), degrees), label)
    else:
        # A rectangle turns clockwise about its top left corner.
        w, h = pixels(value["width"], value["height"])
        angle = math.radians(degrees)
        cos, sin = math.cos(angle), math.sin(angle)
        corners = [(0, 0), (w, 0), (w, h), (0, h)]
        turned = [(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in corners]
        sheet.shape(outline(turned), label)
