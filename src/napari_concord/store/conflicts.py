"""Storing edits that were made elsewhere, and which version of a reading counts."""

from collections.abc import Sequence

import sqlalchemy as sa

from napari_concord.model.entities import Reading
from napari_concord.model.points import Points
from napari_concord.store import schema
from napari_concord.store.changes import pack_points
from napari_concord.store.history import Edit
from napari_concord.store.study import Study, batches


def readings_in_conflict(study: Study) -> list[str]:
    """The uuids of those whose edits end in several versions."""
    with study.connection() as db:
        return list(db.scalars(sa.select(schema.conflict.c.reading)))


def set_conflict(study: Study, reading_uuid: str, in_conflict: bool) -> None:
    table = schema.conflict
    with study.transaction() as db:
        db.execute(table.delete().where(table.c.reading == reading_uuid))
        if in_conflict:
            db.execute(table.insert(), {"reading": reading_uuid})


def stored_edits(study: Study, uuids: Sequence[str]) -> set[str]:
    """Those of the edits that the study has, in whatever reading."""
    column = schema.edit.c.uuid
    queries = (sa.select(column).where(column.in_(batch)) for batch in batches(uuids))
    with study.connection() as db:
        return {uuid for query in queries for uuid in db.scalars(query)}


def add_edits(study: Study, edits: Sequence[Edit]) -> None:
    """Add them to the log, and leave their reading at its head."""
    with study.transaction() as db:
        db.execute(schema.edit.insert(), [vars(edit) for edit in edits])


def move_reading(study: Study, reading: Reading, points: Points) -> None:
    """Store a locked reading as it stands at another head, where it has these points."""
    table, snapshot = schema.reading, schema.snapshot
    with study.transaction() as db:
        db.execute(table.update().where(table.c.uuid == reading.uuid), vars(reading))
        db.execute(snapshot.delete().where(snapshot.c.edit == reading.head))
        row = {"edit": reading.head, "reading": reading.uuid, "points": pack_points(points)}
        db.execute(snapshot.insert(), row)
