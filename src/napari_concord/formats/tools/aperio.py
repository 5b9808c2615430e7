"""Aperio ImageScope's XML. A layer is a class."""

from napari_concord.formats.drawing import NOT_A_CELL, Drawing, number, text
from napari_concord.formats.geometry import CORNER, box, outline
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.units import MAX_MPP, MIN_MPP

_RECTANGLE, _ELLIPSE, _ARROW, _RULER, _COUNTER = "1", "2", "3", "4", "5"


def recognises(source: Source) -> bool:
    return source.xml.tag == "Annotations"


def read(source: Source) -> Annotations:
    mpp = number(source.xml.get("MicronsPerPixel") or 0)
    drawing = Drawing(source, CORNER, mpp if MIN_MPP <= mpp <= MAX_MPP else None)
    sheet = drawing.sheet()
    for layer in source.each("layer", source.xml.findall("Annotation")):
        for region in source.each("region", layer.findall("Regions/Region")):
            kind, note = region.get("Type"), text(region.get("Text"))
            label = text(layer.get("Name")) or note
            vertices = [(number(v.get("X")), number(v.get("Y"))) for v in region.iter("Vertex")]
            if not vertices or kind in (_ARROW, _RULER) or region.get("NegativeROA") == "1":
                source.counts[NOT_A_CELL] += 1
            elif kind == _COUNTER or len(vertices) == 1:
                for xy in vertices:
                    sheet.point(xy, label)
            elif kind in (_RECTANGLE, _ELLIPSE) and len(vertices) == 2:
                sheet.shape(box(vertices[0], vertices[1], kind == _RECTANGLE), label, note)
            else:
                sheet.shape(outline(vertices), label, note)
    return drawing.annotations()
