"""The append-only edits of a reading, and the points that they add up to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import POINT_DTYPE, Points, new_points
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.store import schema
from napari_concord.store.changes import Change, PointBuffer, pack_points, unpack_points
from napari_concord.store.records import Records, batches, new_uuid

REPLACE = "replace"  # the operation whose snapshot, not its payload, holds the points
NOT_UNDONE = frozenset({"finish", "unusable", "assist", "time", "resolve"})  # they move no point
_NO_CHANGE = Change().pack()
_FOLLOW_HEAD = (
    "head", "state", "active_s", "finished_at", "assisted", "assisted_by", "note", "based_on",
    "cells",
)  # fmt: skip


class ReadingMoved(ConcordError):
    """Someone else saved to the reading first."""


@dataclass(frozen=True)
class Edit:
    """`state` and `active_s` are the reading's once the edit is made."""

    reading: str
    parent: str | None
    actor: str
    operation: str
    state: State
    active_s: float = 0.0
    payload: bytes = _NO_CHANGE
    detail: Mapping[str, Any] | None = None
    uuid: str = field(default_factory=new_uuid)
    at_utc: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Save:
    """One edit, the reading as it then stands, and its points if they are to be kept whole."""

    edit: Edit
    reading: Reading
    snapshot: Points | None = None


def advanced(reading: Reading, edit: Edit, cells: int) -> Reading:
    """The reading after an edit. Edits say it all, so replaying them elsewhere gives the same."""
    detail = edit.detail or {}
    finishes = edit.state == State.FINISHED and reading.state != State.FINISHED
    return replace(
        reading,
        head=edit.uuid,
        state=edit.state,
        active_s=edit.active_s,
        cells=cells,
        finished_at=edit.at_utc if finishes else reading.finished_at,
        note=detail.get("note", reading.note) if edit.state == State.UNUSABLE else "",
        **{key: detail[key] for key in ("assisted", "assisted_by", "based_on") if key in detail},
    )


def replacement(
    reading: Reading, points: Points, actor: str, state: State = State.FINISHED, **detail: Any
) -> Save:
    """Set all of a reading's points at once, as an import or a model does."""
    edit = Edit(reading.uuid, reading.head, actor, REPLACE, state, reading.active_s, detail=detail)
    return Save(edit, advanced(reading, edit, len(points)), points)


_ADVANCE = schema.reading.update().where(
    schema.reading.c.uuid == sa.bindparam("which"),
    schema.reading.c.head.is_not_distinct_from(sa.bindparam("parent")),
)


def store(study: Records, saves: Sequence[Save]) -> None:
    """Write edits, all or none. Each advances its reading only if the head has not moved."""
    if not saves:
        return
    with study.transaction() as db:
        for save in saves:
            _advance(db, save)
        db.execute(schema.edit.insert(), [vars(save.edit) for save in saves])
        snapshots = [
            {"edit": s.edit.uuid, "reading": s.reading.uuid, "points": pack_points(s.snapshot)}
            for s in saves
            if s.snapshot is not None
        ]
        if snapshots:
            db.execute(schema.snapshot.insert(), snapshots)


def _advance(db: sa.Connection, save: Save) -> None:
    values = {name: getattr(save.reading, name) for name in _FOLLOW_HEAD}
    where = {"which": save.reading.uuid, "parent": save.edit.parent}
    if db.execute(_ADVANCE, values | where).rowcount:
        return
    moved = ReadingMoved(
        "This patch was changed in another window, so the last edit was not saved. "
        "Check the points as they now stand, and repeat it."
    )
    if save.edit.parent is not None:
        raise moved
    try:
        db.execute(schema.reading.insert(), vars(save.reading))
    except sa.exc.IntegrityError as error:
        raise moved from error


def store_branch(study: Records, edit: Edit) -> None:
    """Keep an edit whose reading has moved on, as a second version for the lead to choose from."""
    with study.transaction() as db:
        db.execute(schema.edit.insert(), vars(edit))
        db.execute(schema.conflict.delete().where(schema.conflict.c.reading == edit.reading))
        db.execute(schema.conflict.insert().values(reading=edit.reading))


def edits_of(study: Records, reading_uuid: str) -> dict[str, Edit]:
    """Every stored edit of a reading by uuid, those of a conflicting version too."""
    with study.connection() as db:
        rows = db.execute(schema.edit.select().where(schema.edit.c.reading == reading_uuid))
        return {row.uuid: Edit(**{**row._mapping, "state": State(row.state)}) for row in rows}


def lineage(edits: Mapping[str, Edit], head: str | None) -> list[Edit]:
    """The edits that lead to `head`, oldest first."""
    line: list[Edit] = []
    while head is not None:
        if head not in edits or len(line) == len(edits):
            raise ConcordError("A reading's edits are damaged. Restore the study from a backup.")
        line.append(edits[head])
        head = edits[head].parent
    return line[::-1]


def replay(study: Records, line: Sequence[Edit]) -> PointBuffer:
    """The points at the end of a lineage: its last snapshot, and the edits after that."""
    table, start, points = schema.snapshot, 0, new_points()
    if line:
        with study.connection() as db:
            kept = set(
                db.scalars(sa.select(table.c.edit).where(table.c.reading == line[0].reading))
            )
            start = max((n for n, edit in enumerate(line, 1) if edit.uuid in kept), default=0)
            if start:
                query = sa.select(table.c.points).where(table.c.edit == line[start - 1].uuid)
                points = unpack_points(db.execute(query).scalar_one())
    buffer = PointBuffer(points)
    for edit in line[start:]:
        buffer.apply(Change.unpack(edit.payload))
    return buffer


def points_of(study: Records, reading: Reading) -> Points:
    """A reading's points at its `head`, read-only."""
    return next(stream_points(study, [reading]))


def stream_points(study: Records, readings: Sequence[Reading]) -> Iterator[Points]:
    """The points of each reading in turn, holding only a batch in memory."""
    table = schema.snapshot
    for batch in batches(readings):
        heads = [reading.head for reading in batch if reading.head]
        with study.connection() as db:
            query = sa.select(table.c.edit, table.c.points).where(table.c.edit.in_(heads))
            packed = {row.edit: row.points for row in db.execute(query)}
        for reading in batch:
            if reading.head in packed:
                yield unpack_points(packed[reading.head])
            elif reading.head is None:
                yield new_points()
            else:
                yield replay(study, lineage(edits_of(study, reading.uuid), reading.head)).points


def gather_points(
    study: Records, readings: Sequence[Reading], progress: Progress = no_progress
) -> tuple[Points, NDArray[np.int64]]:
    """All the readings' points end to end; reading i has `offsets[i]:offsets[i + 1]`."""
    offsets = np.cumsum([0, *(reading.cells for reading in readings)], dtype=np.int64)
    points = np.empty(offsets[-1], POINT_DTYPE)
    # As bytes, since numpy copies a packed record field by field.
    rows = points.view(f"V{POINT_DTYPE.itemsize}")
    stream = stream_points(study, readings)
    for position, own in zip(tracked(range(len(readings)), progress), stream, strict=True):
        rows[offsets[position] : offsets[position + 1]] = own.view(rows.dtype)
    return points, offsets
