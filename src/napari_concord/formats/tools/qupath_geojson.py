"""QuPath's GeoJSON, from version 0.2 on."""

import json
import math
from ast import literal_eval
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    NOT_A_CELL,
    REGION_CLASS,
    Drawing,
    Sheet,
    named_fields,
    number,
    position,
    text,
)
from napari_concord.formats.geometry import QUPATH, XY, with_holes
from napari_concord.formats.json_stream import first_json_keys, stream_json
from napari_concord.formats.pages import Page, write_json
from napari_concord.formats.source import Source
from napari_concord.model.annotations import MAX_COORDINATE, UNCLASSIFIED, Annotations

_GEOMETRIES = ("Point", "MultiPoint", "Polygon", "MultiPolygon", "GeometryCollection")
_CELLS = ("cell", "PathCellObject")
_DETECTIONS = ("detection", "PathDetectionObject")
_OWN_PROPERTIES = {
    *("objectType", "object_type", "classification", "name", "metadata", "childObjects"),
    *("color", "colorRGB", "isLocked", "isMissing", "measurements", "id"),
}
_STREAM_ABOVE_BYTES = 2**24
_NEVER_CELLS = ("tile", "PathTileObject", "tmaCore", "tma_core", "TMACoreObject")


def recognises(source: Source) -> bool:
    if _streamed_prefix(source) or source.json == []:
        return True
    first = source.json[0] if isinstance(source.json, list) else source.json
    kinds = ("FeatureCollection", "Feature", *_GEOMETRIES)
    return isinstance(first, dict) and first.get("type") in kinds


def _streamed_prefix(source: Source) -> str | None:
    """Where the features of a large file are. A slide's cells are too many to hold as JSON."""
    if source.path.stat().st_size <= _STREAM_ABOVE_BYTES:
        return None
    keys = first_json_keys(source.path)
    return "features.item" if "features" in keys else "item" if "item.geometry" in keys else None


def read(source: Source) -> Annotations:
    drawing = Drawing(source, QUPATH)
    sheet, colours = drawing.sheet(), set()
    prefix = _streamed_prefix(source)
    items = stream_json(source.path, prefix, source.progress) if prefix else [source.json]
    for feature in source.each("feature", chain.from_iterable(map(_features, items))):
        properties = feature.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        geometry = feature.get("nucleusGeometry") or feature["geometry"]
        if kind in _NEVER_CELLS:
            source.counts[NOT_A_CELL] += 1
        elif geometry:
            label, name = _label(properties.get("classification")), text(properties.get("name"))
            is_point = kind in _CELLS or geometry["type"] in ("Point", "MultiPoint")
            fields = {k: v for k, v in properties.items() if k not in _OWN_PROPERTIES}
            if isinstance(metadata := properties.get("metadata"), dict):
                fields |= metadata
            fields |= named_fields("classification", label, name, is_point)
            if not (label := drawing.class_among("classification", fields)) and is_point:
                colours.add(str(properties.get("color") or properties.get("colorRGB")))
            _add(source, sheet, geometry, _Object(label, name, kind))
    source.leave_unused(["color"] if len(colours) > 1 else [])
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
        if children := (value.get("properties") or {}).get("childObjects"):
            yield from _features(children)
    else:
        yield {"geometry": value}


def _label(classification: Any) -> str:
    if isinstance(classification, str) and classification.lstrip().startswith("{"):
        # A data-frame library saves a nested value as text: as JSON, or as Python prints it.
        with suppress(ValueError, SyntaxError, MemoryError):
            parse = literal_eval if classification.lstrip().startswith("{'") else json.loads
            classification = parse(classification.strip())
    if not isinstance(classification, dict):
        return text(classification)
    return text(classification.get("name")) or ": ".join(map(text, classification.get("names", ())))


class _Object(NamedTuple):
    label: str
    name: str
    kind: Any


def _add(source: Source, sheet: Sheet, geometry: Any, about: _Object) -> None:
    kind = geometry["type"]
    plane = geometry.get("plane") or {}
    off_plane = bool(plane.get("z") or plane.get("t") or number(plane.get("c") or 0) > 0)
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            _add(source, sheet, member, about)
    elif kind in ("Point", "MultiPoint"):
        for place in [geometry["coordinates"]] if kind == "Point" else geometry["coordinates"]:
            sheet.point(position(place), about.label)
            source.counts[DEPTH_DROPPED] += off_plane or len(place) > 2
    elif kind in ("Polygon", "MultiPolygon"):
        drawn = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        polygons = [list(map(_ring, polygon)) for polygon in drawn if polygon and polygon[0]]
        if polygons and about.kind in _CELLS:
            sheet.point(with_holes(polygons).centre, about.label)
            source.counts["Detected cells became their centres"] += 1
        elif polygons and about.kind in _DETECTIONS:  # too many to keep their vertices
            sheet.shape(with_holes(polygons)._replace(polygons=()), about.label, about.name)
        elif polygons:
            sheet.shape(with_holes(polygons), about.label, about.name)
        source.counts[DEPTH_DROPPED] += off_plane
    elif kind in ("LineString", "MultiLineString"):
        source.counts[NOT_A_CELL] += 1
    else:
        raise ValueError(f"'{str(kind)[:40]}' is no kind of geometry")


def _ring(positions: Any) -> list[XY]:
    """Checked all at once where it is sound, since a slide has ten million vertices."""
    with suppress(TypeError, OverflowError):
        values = list(chain.from_iterable(positions))
        in_pairs = set(map(len, positions)) == {2} and set(map(type, values)) <= {int, float}
        if in_pairs and math.hypot(*values) <= MAX_COORDINATE:  # which is false with a NaN
            return positions
    return list(map(position, positions))


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """One object for each class, which QuPath's counting tool can go on adding to."""
    (page,) = pages
    features = []
    for name, corners in page.rectangles:
        region = {"name": REGION_CLASS, "color": [0, 0, 180]}
        properties: dict[str, Any] = {"classification": region, "isLocked": True} | (
            {"name": name} if name else {}
        )
        features.append(_feature("Polygon", [[*corners, corners[0]]], properties))
    for area in page.areas:
        properties = {"classification": {"name": area.label or REGION_CLASS}}
        properties |= {"name": area.name} if area.name else {}
        features.append(_feature("MultiPolygon", area.polygons, properties))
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
