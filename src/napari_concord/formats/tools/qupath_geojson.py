"""QuPath's GeoJSON, from version 0.2 on."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    NOT_A_CELL,
    REGION_CLASS,
    Drawing,
    Sheet,
    number,
    text,
)
from napari_concord.formats.geometry import QUPATH, XY, outline
from napari_concord.formats.pages import Page, write_json
from napari_concord.formats.source import Source
from napari_concord.model.annotations import UNCLASSIFIED, Annotations

_GEOMETRIES = ("Point", "MultiPoint", "Polygon", "MultiPolygon", "GeometryCollection")
_CELLS = ("cell", "PathCellObject")
_NEVER_CELLS = ("tile", "PathTileObject", "tmaCore", "tma_core", "TMACoreObject")


def recognises(source: Source) -> bool:
    if source.json == []:
        return True
    first = source.json[0] if isinstance(source.json, list) else source.json
    kinds = ("FeatureCollection", "Feature", *_GEOMETRIES)
    return isinstance(first, dict) and first.get("type") in kinds


def read(source: Source) -> Annotations:
    drawing = Drawing(source, QUPATH)
    sheet = drawing.sheet()
    for feature in source.each("feature", _features(source.json)):
        properties = feature.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        geometry = feature.get("nucleusGeometry") or feature["geometry"]
        if kind in _NEVER_CELLS:
            source.counts[NOT_A_CELL] += 1
        elif geometry:
            name = text(properties.get("name"))
            _add(source, sheet, geometry, _label(properties), name, kind in _CELLS)
    return drawing.annotations()


def _features(value: Any) -> Iterator[Any]:
    """Every feature, those nested in an exported hierarchy included."""
    if isinstance(value, list):
        for item in value:
            yield from _features(item)
    elif value["type"] == "FeatureCollection":
        yield from _features(value["features"])
    elif value["type"] == "Feature":
        yield value
        properties = value.get("properties") or {}
        yield from _features(properties.get("childObjects") or [])
    else:
        yield {"geometry": value}


def _label(properties: Any) -> str:
    classification = properties.get("classification")
    if not isinstance(classification, dict):
        return text(classification)
    return text(classification.get("name")) or ": ".join(map(text, classification.get("names", ())))


def _add(source: Source, sheet: Sheet, geometry: Any, label: str, name: str, is_cell: bool) -> None:
    kind = geometry["type"]
    plane = geometry.get("plane") or {}
    off_plane = bool(plane.get("z") or plane.get("t"))
    if kind == "GeometryCollection":
        for part in geometry["geometries"]:
            _add(source, sheet, part, label, name, is_cell)
    elif kind in ("Point", "MultiPoint"):
        for position in [geometry["coordinates"]] if kind == "Point" else geometry["coordinates"]:
            sheet.point(_xy(position), label)
            source.counts[DEPTH_DROPPED] += off_plane or len(position) > 2
    elif kind in ("Polygon", "MultiPolygon"):
        polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        rings = [list(map(_xy, polygon[0])) for polygon in polygons if polygon and polygon[0]]
        if rings and is_cell:
            sheet.point(outline(*rings).centre, label)
            source.counts["Detected cells became their centres"] += 1
        elif rings:
            sheet.shape(outline(*rings), label, name)
        source.counts[DEPTH_DROPPED] += off_plane
    elif kind in ("LineString", "MultiLineString"):
        source.counts[NOT_A_CELL] += 1
    else:
        raise ValueError(f"'{str(kind)[:40]}' is no kind of geometry")


def _xy(position: Any) -> XY:
    if not isinstance(position, list) or len(position) < 2:
        raise ValueError("a position needs x and y")
    return number(position[0]), number(position[1])


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """One object for each class, which QuPath's counting tool can go on adding to."""
    (page,) = pages
    features = []
    for name, corners in page.rectangles:
        region = {"name": REGION_CLASS, "color": [0, 0, 180]}
        properties = {"classification": region, "isLocked": True} | ({"name": name} if name else {})
        features.append(_feature("Polygon", [[*corners, corners[0]]], properties))
    for label, xy in page.by_class():
        classified = {"classification": {"name": label, "color": page.rgb(label)}}
        features.append(
            _feature("MultiPoint", xy.tolist(), {} if label == UNCLASSIFIED else classified)
        )
    write_json({"type": "FeatureCollection", "features": features}, path)
    return []


def _feature(kind: str, coordinates: object, properties: dict[str, Any]) -> dict[str, object]:
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": {"objectType": "annotation", **properties},
    }
