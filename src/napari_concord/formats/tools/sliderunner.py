"""SlideRunner's database: each annotator's vote on each object."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    NOT_A_CELL,
    UNREAD,
    Drawing,
    Sheet,
    number,
    text,
)
from napari_concord.formats.geometry import (
    CENTRE,
    XY,
    box,
    ellipse,
    outline,
)
from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, has_content, opening
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

_START = b"SQLite format 3\0"
_JOURNAL_MODE = slice(18, 20)  # in the file's header
_TABLES = (
    *("Slides", "Persons", "Classes"),
    *("Annotations", "Annotations_coordinates", "Annotations_label"),
)
_SPOT, _AREA, _POLYGON, _CIRCLE = 1, 2, 3, 5

Rows = list[dict[str, Any]]


def recognises(source: Source) -> bool:
    return source.first_bytes.startswith(_START) and source.path.suffix.lower() != ".concord"


def read(source: Source) -> Annotations:
    slides, people, classes, objects, coordinates, labels = _tables(source.path)
    images = _image_names(slides)
    sizes = {row["uid"]: (row.get("width"), row.get("height")) for row in slides}
    raters = {row["uid"]: text(row["name"]) for row in people}
    names = {row["uid"]: text(row["name"]) for row in classes}
    places, votes = defaultdict(list), defaultdict[Any, dict[Any, Any]](dict)
    for row in sorted(coordinates, key=lambda row: row.get("orderIdx") or 0):
        places[row["annoId"]].append(row)
    for row in labels:  # in the order made, so that a person's last vote stands
        votes[row["annoId"]][row["person"]] = row["class"]
    drawing, seen = Drawing(source, CENTRE), set()
    for row in source.each("annotation", objects):
        if row.get("deleted"):
            source.counts["Deleted annotations were left out"] += 1
            continue
        own, kind = places[row["uid"]], row["type"]
        if kind not in (_SPOT, _AREA, _POLYGON, _CIRCLE) or not own or not votes[row["uid"]]:
            source.counts[NOT_A_CELL] += 1
            continue
        vertices = [(number(each["coordinateX"]), number(each["coordinateY"])) for each in own]
        source.counts[DEPTH_DROPPED] += any(each.get("coordinateZ") for each in own)
        source.leave_unused(["description"] if row.get("description") else [])
        seen.add(row["slide"])
        for person, vote in votes[row["uid"]].items():
            sheet = drawing.sheet(raters.get(person) or f"person_{person}", images[row["slide"]])
            sheet.state_size(*sizes[row["slide"]])
            _add(sheet, kind, vertices, names.get(vote, ""))
    source.counts[UNREAD] += len(images.keys() - seen)
    return drawing.annotations()


def _add(sheet: Sheet, kind: int, vertices: list[XY], label: str) -> None:
    if kind == _SPOT:
        sheet.point(vertices[0], label)
    elif kind == _POLYGON:
        sheet.shape(outline(vertices), label)
    else:
        corner, opposite = vertices
        sheet.shape((box if kind == _AREA else ellipse)(corner, opposite), label)


def _image_names(slides: Rows) -> dict[Any, str]:
    """File names, with their folder where two slides share one."""
    uses = Counter(row["filename"] for row in slides)
    names = {}
    for row in slides:
        folder = text(row.get("directory")) if uses[row["filename"]] > 1 else ""
        names[row["uid"]] = "/".join(filter(None, [folder, text(row["filename"])]))
    return names


def _tables(path: Path) -> list[Rows]:
    """Read from a copy in memory, so that the file is neither locked nor changed."""
    if any(has_content(Path(f"{path}-{side}")) for side in ("wal", "journal")):
        raise ConcordError(f"{path} is in use, or was not closed. Close it in SlideRunner first.")
    with opening(path, MAX_DOCUMENT_BYTES):
        content = bytearray(path.read_bytes())
    content[_JOURNAL_MODE] = b"\1\1"  # a database in memory can have no write-ahead log
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            db.deserialize(content)
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA trusted_schema = OFF")
            stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            if missing := set(_TABLES) - {row["name"] for row in db.execute(stored)}:
                raise ConcordError(
                    f"{path} is a database, but not SlideRunner's: it has no table "
                    f"{listed(sorted(missing))}."
                )
            return [list(map(dict, db.execute(f"SELECT * FROM {name}"))) for name in _TABLES]
    except (sqlite3.Error, MemoryError) as error:
        raise ConcordError(f"{path} is a damaged database: {error}. Copy it again.") from error
