"""Aperio ImageScope's XML. A layer is a class."""

from napari_concord.formats.drawing import DEPTH_DROPPED, NOT_A_CELL, Drawing, number, text
from napari_concord.formats.geometry import CORNER, box, ellipse, outline
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.units import MAX_MPP, MIN_MPP

_OUTLINE, _RECTANGLE, _ELLIPSE, _ARROW, _RULER, _COUNTER = "0", "1", "2", "3", "4", "5"


def recognises(source: Source) -> bool:
    return source.xml.tag == "Annotations"


def read(source: Source) -> Annotations:
    mpp = number(source.xml.get("MicronsPerPixel") or 0)
    drawing = Drawing(source, CORNER, mpp if MIN_MPP <= mpp <= MAX_MPP else None)
    sheet = drawing.sheet()
    holes = []
    layers = source.xml.findall("Annotation")
    for layer in source.each("layer", layers):
        # Raters who never name their layers still keep a class in each.
        numbered = f"Layer {text(layer.get('Id'))}".strip() if len(layers) > 1 else ""
        for region in source.each("region", layer.findall("Regions/Region")):
            kind, note, name = region.get("Type"), text(region.get("Text")), text(layer.get("Name"))
            fields = {text(a.get("Name")): a.get("Value") for a in region.iter("Attribute")}
            fields |= {"layer": name or note or numbered, "text": note if name else ""}
            label = drawing.class_among("layer", fields)
            vertices = [(number(v.get("X")), number(v.get("Y"))) for v in region.iter("Vertex")]
            if not vertices or kind in (_ARROW, _RULER) or region.get("NegativeROA") == "1":
                source.counts[NOT_A_CELL] += 1
                if kind == _OUTLINE and len(vertices) > 2:
                    holes.append(vertices)
                continue
            if kind == _COUNTER or len(vertices) == 1:
                for xy in vertices:
                    sheet.point(xy, label)
            elif kind in (_RECTANGLE, _ELLIPSE) and len(vertices) == 2:
                sheet.shape(
                    (box if kind == _RECTANGLE else ellipse)(vertices[0], vertices[1]), label, note
                )
            else:
                sheet.shape(outline(vertices), label, note)
            source.counts[DEPTH_DROPPED] += any(
                number(v.get("Z", 0)) for v in region.iter("Vertex")
            )
    for hole in holes:
        sheet.cut_hole(hole)
    return drawing.annotations()
