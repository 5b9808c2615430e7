"""QuPath's GeoJSON, from version 0.2 on."""

import json
import math
import re
from ast import literal_eval
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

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
from napari_concord.formats.geometry import QUPATH, Outline, outlines, with_holes
from napari_concord.formats.json_stream import stream_json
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
_NOT_COMPARED = {"measurements": None, "childObjects": None}
_RECENT_OBJECTS = 12
_BATCH = 500
_STREAM_ABOVE_BYTES = 2**24
_FEATURES_FIRST = re.compile(rb'"type"\s*:\s*"Feature|^[^"]*"(features|geometry)"')
_NEVER_CELLS = ("tile", "PathTileObject", "tmaCore", "tma_core", "TMACoreObject")


def recognises(source: Source) -> bool:
    if _is_streamed(source) or source.json == []:
        return True
    first = source.json[0] if isinstance(source.json, list) else source.json
    kinds = ("FeatureCollection", "Feature", *_GEOMETRIES)
    return isinstance(first, dict) and first.get("type") in kinds


def _is_streamed(source: Source) -> bool:
    """A slide's cells are too many to hold as JSON."""
    return (
        bool(_FEATURES_FIRST.search(source.first_bytes))
        and source.path.stat().st_size > _STREAM_ABOVE_BYTES
    )


def read(source: Source) -> Annotations:
    reader = _Reader(source)
    streamed = _is_streamed(source)
    items = stream_json(source.path, "features", source.progress) if streamed else [source.json]
    for feature in source.each("feature", chain.from_iterable(map(_features, items))):
        reader.add(feature)
    return reader.annotations()


class _Object(NamedTuple):
    label: str
    name: str
    kind: Any


class _Reader:
    """A slide has half a million detections, so they are measured in batches."""

    def __init__(self, source: Source) -> None:
        self._source, self._drawing = source, Drawing(source, QUPATH)
        self._sheet = self._drawing.sheet()
        self._colours: set[str] = set()  # of the points with no class
        self._recent: deque[tuple[object, _Object]] = deque(maxlen=_RECENT_OBJECTS)
        self._batch: list[_Object] = []
        # Bare numbers, since lists that were kept would keep the garbage collector busy.
        self._coordinates, self._sizes = list[float](), list[int]()

    def add(self, feature: Any) -> None:
        properties = feature.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        geometry = feature.get("nucleusGeometry") or feature["geometry"]
        if kind in _NEVER_CELLS:
            self._source.counts[NOT_A_CELL] += 1
        elif geometry:
            about = self._about(properties, kind, geometry["type"])
            if (kind in _CELLS or kind in _DETECTIONS) and (ring := _flat_ring(geometry)):
                self._batch.append(about)
                self._coordinates += ring
                self._sizes.append(len(ring) // 2)
                if len(self._batch) == _BATCH:
                    self._add_batch()
            else:
                self._add_batch()
                _add(self._source, self._sheet, geometry, about)

    def annotations(self) -> Annotations:
        self._add_batch()
        self._source.leave_unused(["color"] if len(self._colours) > 1 else [])
        return self._drawing.annotations()

    def _about(self, properties: Any, kind: Any, geometry_type: Any) -> _Object:
        """Most objects say what one just before them said, apart from their measurements."""
        said = [kind, geometry_type, properties | _NOT_COMPARED]
        for earlier, about in self._recent:
            if earlier == said:
                return about
        label, name = _label(properties.get("classification")), text(properties.get("name"))
        is_point = kind in _CELLS or geometry_type in ("Point", "MultiPoint")
        fields = {key: value for key, value in properties.items() if key not in _OWN_PROPERTIES}
        if isinstance(metadata := properties.get("metadata"), dict):
            fields |= metadata
        fields |= named_fields("classification", label, name, is_point)
        if not (label := self._drawing.class_among("classification", fields)) and is_point:
            self._colours.add(str(properties.get("color") or properties.get("colorRGB")))
        self._recent.appendleft((said, about := _Object(label, name, kind)))
        return about

    def _add_batch(self) -> None:
        if self._batch:
            shapes = outlines(np.array(self._coordinates, float).reshape(-1, 2), self._sizes)
            for shape, about in zip(shapes, self._batch, strict=True):
                _add_outline(self._source, self._sheet, shape, about)
            self._batch, self._coordinates, self._sizes = [], [], []


def _flat_ring(geometry: Any) -> list[float] | None:
    """A sound, flat polygon's x, y, x, y and so on. Any other is left to be read with more care."""
    if geometry["type"] != "Polygon" or geometry.get("plane"):
        return None
    try:
        ring = geometry["coordinates"][0]
        values = [value for x, y in ring for value in (x, y)]
        return values if math.hypot(*values) <= MAX_COORDINATE else None  # which a NaN is not
    except (LookupError, TypeError, ValueError, OverflowError):
        return None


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
        if polygons := [
            [list(map(position, r)) for r in rings] for rings in drawn if rings and rings[0]
        ]:
            _add_outline(source, sheet, with_holes(polygons), about)
        source.counts[DEPTH_DROPPED] += off_plane
    elif kind in ("LineString", "MultiLineString"):
        source.counts[NOT_A_CELL] += 1
    else:
        raise ValueError(f"'{str(kind)[:40]}' is no kind of geometry")


def _add_outline(source: Source, sheet: Sheet, shape: Outline, about: _Object) -> None:
    if about.kind in _CELLS:
        sheet.point(shape.centre, about.label)
        source.counts["Detected cells became their centres"] += 1
    else:
        kept = () if about.kind in _DETECTIONS else shape.polygons  # too many to keep
        sheet.shape(shape._replace(polygons=kept), about.label, about.name)


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """One object for each class, which QuPath's counting tool can go on adding to.

    A cell with a note is an object of its own, under that name.
    """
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
    noted = np.isin(np.arange(len(page.xy)), list(page.notes))
    for label in sorted(set(page.labels)):
        classified = {"classification": {"name": label, "color": page.rgb(label)}}
        properties, own = {} if label == UNCLASSIFIED else classified, page.labels == label
        if len(xy := page.xy[own & ~noted]):
            features.append(_feature("MultiPoint", xy.tolist(), properties))
        for row in np.flatnonzero(own & noted).tolist():
            # With no class, a name would be read back as one.
            note = (
                {"name": page.notes[row]} if properties else {"metadata": {"note": page.notes[row]}}
            )
            features.append(_feature("Point", page.xy[row].tolist(), properties | note))
    write_json({"type": "FeatureCollection", "features": features}, path)
    return []


def _feature(kind: str, coordinates: object, properties: dict[str, Any]) -> dict[str, object]:
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": {"objectType": "annotation", **properties},
    }
