"""ASAP's XML. A group is a class."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from napari_concord.formats.drawing import (
    NOT_A_CELL,
    REGION_CLASS,
    Drawing,
    named_fields,
    number,
    text,
)
from napari_concord.formats.geometry import CORNER, outline
from napari_concord.formats.pages import Page, write_xml
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations

_NO_GROUP = "None"
_REGION_COLOUR = "#0000b4"


def recognises(source: Source) -> bool:
    return source.xml.tag == "ASAP_Annotations"


def read(source: Source) -> Annotations:
    drawing = Drawing(source, CORNER)
    sheet = drawing.sheet()
    groups = {group.get("Name") for group in source.xml.iter("Group")}
    for annotation in source.each("annotation", source.xml.iter("Annotation")):
        group, kind = annotation.get("PartOfGroup"), annotation.get("Type", "").lower()
        label = "" if group == _NO_GROUP and group not in groups else text(group)
        name = re.sub(r"^Annotation \d+$", "", text(annotation.get("Name")))
        is_point = kind in ("dot", "pointset")
        label = drawing.class_among("group", named_fields("group", label, name, is_point))
        ordered = sorted(annotation.iter("Coordinate"), key=lambda c: number(c.get("Order", 0)))
        vertices = [(number(c.get("X")), number(c.get("Y"))) for c in ordered]
        if kind == "pointset":
            for xy in vertices:
                sheet.point(xy, label)
        elif vertices and kind == "dot":
            sheet.point(outline(vertices).centre, label)
        elif vertices and kind in ("rectangle", "polygon", "spline"):
            sheet.shape(outline(vertices), label, name)
        else:
            source.counts[NOT_A_CELL] += 1
    return drawing.annotations()


def write(pages: Sequence[Page], path: Path) -> list[str]:
    (page,) = pages
    root = Element("ASAP_Annotations")
    annotations, groups = SubElement(root, "Annotations"), SubElement(root, "AnnotationGroups")
    colours = ({REGION_CLASS: _REGION_COLOUR} if page.rectangles else {}) | dict(page.colours)
    colours = {area.label: _REGION_COLOUR for area in page.areas} | colours

    def add(kind: str, group: str, vertices: list[list[float]], name: str = "") -> None:
        name = name or f"Annotation {len(annotations)}"
        annotation = SubElement(
            annotations, "Annotation", Name=name, Type=kind, PartOfGroup=group, Color=colours[group]
        )
        coordinates = SubElement(annotation, "Coordinates")
        for order, (x, y) in enumerate(vertices):
            SubElement(coordinates, "Coordinate", Order=str(order), X=str(x), Y=str(y))

    for name, corners in page.rectangles:
        add("Rectangle", REGION_CLASS, corners, name)
    for area in page.areas:  # only ever without holes, which ASAP cannot store
        for (ring,) in area.polygons:
            add("Polygon", area.label, ring[:-1], area.name)
    for label, xy in zip(page.labels, page.xy.tolist(), strict=True):
        add("Dot", label, [xy])
    # ASAP loads nothing from a file that uses a group without declaring it.
    for name, colour in colours.items():
        SubElement(
            SubElement(groups, "Group", Name=name, PartOfGroup=_NO_GROUP, Color=colour),
            "Attributes",
        )
    write_xml(root, path)
    return []
