"""CVAT for images 1.1: one rater's work on many images."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from napari_concord.formats.drawing import (
    NOT_A_CELL,
    PROPOSED,
    REGION_CLASS,
    Drawing,
    Sheet,
    number,
    text,
)
from napari_concord.formats.geometry import CORNER, XY, box, ellipse, outline
from napari_concord.formats.pages import Page, size_notices, write_xml
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

# An export lists every image of a task, visited or not. This tag tells the two apart.
_EMPTY_TAG = "no cells"
_NAME_ATTRIBUTE = {
    "name": "name",
    "mutable": "False",
    "input_type": "text",
    "default_value": "",
    "values": "",
}
# Where a name matches no image of the task, CVAT takes the id for a frame's number. From this one
# on there is no such frame, so it refuses the file and does not put the points on another image.
_FIRST_ID = 10_000_000


def recognises(source: Source) -> bool:
    return source.xml.tag == "annotations"


def read(source: Source) -> Annotations:
    if source.xml.find("track") is not None:
        raise ConcordError(f"{source.path} holds tracks. Export it as 'CVAT for images 1.1'.")
    drawing = Drawing(source, CORNER)
    for image in source.each("image", source.xml.findall("image")):
        sheet = drawing.sheet(image=text(image.get("name")))
        sheet.state_size(image.get("width"), image.get("height"))
        for shape in source.each("shape", image):
            _add(source, drawing, sheet, shape)
    return drawing.annotations()


def _add(source: Source, drawing: Drawing, sheet: Sheet, shape: Element) -> None:
    if shape.tag == "tag":
        if (tag := text(shape.get("label"))).lower() == _EMPTY_TAG:
            sheet.finished = True
        else:
            source.leave_unused([tag])
        return
    if shape.tag not in ("points", "polygon", "box", "ellipse") or shape.get("outside") == "1":
        source.counts[NOT_A_CELL] += 1
        return
    fields = {text(each.get("name")): text(each.text) for each in shape.findall("attribute")}
    name = fields.pop("name", "") if shape.tag == "box" else ""
    label = drawing.class_among("label", fields | {"label": shape.get("label")})
    source.counts[PROPOSED] += shape.get("source") in ("auto", "semi-auto")
    degrees = number(shape.get("rotation", 0))
    if shape.tag == "points":
        for xy in _vertices(shape):
            sheet.point(xy, label)
    elif shape.tag == "polygon":
        sheet.shape(outline(_vertices(shape)), label)
    elif shape.tag == "box":
        left, top, right, bottom = (number(shape.get(key)) for key in ("xtl", "ytl", "xbr", "ybr"))
        sheet.shape(box((left, top), (right, bottom), degrees), label, name)
    else:
        x, y, rx, ry = (number(shape.get(key)) for key in ("cx", "cy", "rx", "ry"))
        sheet.shape(ellipse((x - rx, y - ry), (x + rx, y + ry), degrees), label)


def _vertices(shape: Element) -> list[XY]:
    pairs = [pair.split(",") for pair in shape.attrib["points"].strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("its points are not written as x,y;x,y")
    return [(number(x), number(y)) for x, y in pairs]


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """One element for each cell, since CVAT's own quality checks score an element as a whole."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for position, page in enumerate(pages, start=_FIRST_ID):
        _add_image(root, position, page)
    used = [shape.attrib["label"] for shape in root.iterfind("image/*")]
    for name in dict.fromkeys([*pages[0].colours, *used]):
        SubElement(label := SubElement(labels, "label"), "name").text = name
        if name == REGION_CLASS:
            attribute = SubElement(SubElement(label, "attributes"), "attribute")
            for tag, value in _NAME_ATTRIBUTE.items():
                SubElement(attribute, tag).text = value
    write_xml(root, path)
    return [*size_notices(pages), *_task_notices(used)]


def _task_notices(used: list[str]) -> list[str]:
    """CVAT takes a task's labels from the task, not from the file that is uploaded to it."""
    notices = ["In CVAT, the task's images must have these names, folders and suffixes included."]
    if extra := [name for name in (REGION_CLASS, _EMPTY_TAG) if name in used]:
        notices.append(f"The CVAT task needs the labels {listed(extra)} beside the classes.")
    return notices


def _add_image(root: Element, position: int, page: Page) -> None:
    width, height = map(str, page.size)
    image = SubElement(root, "image", id=str(position), name=page.image, width=width, height=height)
    usual = {"occluded": "0", "z_order": "0"}
    for name, (low, _, high, _) in page.rectangles:
        edges = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, [*low, *high]), strict=True))
        region = SubElement(image, "box", {"label": REGION_CLASS} | edges | usual)
        SubElement(region, "attribute", name="name").text = name
    for label, (x, y) in zip(page.labels, page.xy.tolist(), strict=True):
        SubElement(image, "points", {"label": label, "points": f"{x},{y}"} | usual)
    if page.finished and not len(page.xy):
        SubElement(image, "tag", label=_EMPTY_TAG)
