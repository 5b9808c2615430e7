"""The append-only edits of a reading, and the points that they add up to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message
from napari_concord.model.points import POINT_DTYPE, Points, new_points
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reporting import tell
from napari_concord.store import own_queue, schema
from napari_concord.store.changes import (
    Change,
    PointBuffer,
    pack_points,
    unpack_points,
    with_checksum,
)
from napari_concord.store.damage import damaged_rows, whose
from napari_concord.store.database import RESTORE_IT, Damaged
from napari_concord.store.records import Records, batches, new_uuid

REPLACE = "replace"  # the operation whose snapshot, not its payload, holds the points
# These move no point.
NOT_UNDONE = frozenset({"finish", "reopen", "unusable", "assist", "time", "resolve"})
_MOST_NAMED = 10
_NO_CHANGE = Change().pack()
_MOVED = (
    "This patch was changed in another window, so the last edit was not saved. "
    "Check the points as they now stand, and repeat it."
)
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
        if study.database.is_blind:
            for save in saves:
                _append(study, save)
            return
        for save in saves:
            _advance(db, save)
        db.execute(schema.edit.insert(), [_row(save.edit) for save in saves])
        snapshots = [
            {"edit": s.edit.uuid, "reading": s.reading.uuid, "points": pack_points(s.snapshot)}
            for s in saves
            if s.snapshot is not None
        ]
        if snapshots:
            db.execute(schema.snapshot.insert(), snapshots)


def _row(edit: Edit) -> dict[str, Any]:
    """An edit that an older version left unsent gets its checksum here."""
    return vars(edit) | {"payload": with_checksum(edit.payload)}


def _append(study: Records, save: Save) -> None:
    snapshot = None if save.snapshot is None else pack_points(save.snapshot)
    outcome = own_queue.append(study, _row(save.edit), save.reading.cells, snapshot)
    if outcome == own_queue.Appended.MOVED:
        raise ReadingMoved(_MOVED)
    if outcome == own_queue.Appended.NOT_THEIRS:
        raise ConcordError("This patch is not in your queue, so the last edit was not saved.")


def store_late(study: Records, edit: Edit, cells: int) -> bool:
    """Under an annotator's login, have the server place an edit from the journal, if it can."""
    return own_queue.append(study, _row(edit), cells, late=True) == own_queue.Appended.STORED


def _advance(db: sa.Connection, save: Save) -> None:
    values = {name: getattr(save.reading, name) for name in _FOLLOW_HEAD}
    where = {"which": save.reading.uuid, "parent": save.edit.parent}
    if db.execute(_ADVANCE, values | where).rowcount:
        return
    moved = ReadingMoved(_MOVED)
    if save.edit.parent is not None:
        raise moved
    try:
        db.execute(schema.reading.insert(), vars(save.reading))
    except sa.exc.IntegrityError as error:
        raise moved from error


def store_branch(study: Records, edit: Edit) -> None:
    """Keep an edit whose reading has moved on, as a second version for the lead to choose from."""
    with study.transaction() as db:
        db.execute(schema.edit.insert(), _row(edit))
        db.execute(schema.conflict.delete().where(schema.conflict.c.reading == edit.reading))
        db.execute(schema.conflict.insert().values(reading=edit.reading))


def edits_of(study: Records, reading_uuid: str) -> dict[str, Edit]:
    """Every stored edit of a reading by uuid, those of a conflicting version too."""
    with study.connection() as db:
        rows = db.execute(schema.edit.select().where(schema.edit.c.reading == reading_uuid))
        try:
            return {row.uuid: Edit(**{**row._mapping, "state": State(row.state)}) for row in rows}
        except (ValueError, TypeError) as error:
            raise Damaged("Its edits are damaged.", RESTORE_IT) from error


@contextmanager
def naming_damage(study: Records, reading: Reading) -> Iterator[None]:
    """Damage that the block meets is reported with the reading's rater and patch."""
    try:
        with study.database.explaining():
            yield
    except Damaged as error:
        with study.connection() as db:
            raise Damaged(f"{whose(db, reading.rater_id, reading.patch_id)}:", error) from error


def lineage(edits: Mapping[str, Edit], head: str | None) -> list[Edit]:
    """The edits that lead to `head`, oldest first."""
    line: list[Edit] = []
    while head is not None:
        if head not in edits or len(line) == len(edits):
            raise Damaged("Its edits are damaged.", RESTORE_IT)
        line.append(edits[head])
        head = edits[head].parent
    return line[::-1]


def replay(study: Records, line: Sequence[Edit]) -> PointBuffer:
    """The points at the end of a lineage: its last snapshot, and the edits after that."""
    table, start, points = schema.snapshot, 0, new_points()
    if line:
        with study.connection() as db:
            own = table.c.reading == line[0].reading
            kept = set(db.scalars(sa.select(table.c.edit).where(own)))
            start = max((n for n, edit in enumerate(line, 1) if edit.uuid in kept), default=0)
            if start:
                query = sa.select(table.c.points).where(own, table.c.edit == line[start - 1].uuid)
                points = unpack_points(db.execute(query).scalar_one())
    buffer = PointBuffer(points)
    for edit in line[start:]:
        buffer.apply(Change.unpack(edit.payload))
    return buffer


def points_of(study: Records, reading: Reading) -> Points:
    """A reading's points at its `head`, read-only."""
    return next(stream_points(study, [reading]))


def stream_points(study: Records, readings: Sequence[Reading]) -> Iterator[Points]:
    """The points of each reading in turn, holding only a batch in memory. Damage raises."""
    for points in _points_or_damage(study, readings):
        if isinstance(points, Damaged):
            raise points
        yield points


def stream_whole(study: Records, readings: Sequence[Reading]) -> Iterator[Points | None]:
    """Like `stream_points`, with None and a notice for a reading whose points are damaged."""
    problems = []
    for done, (reading, points) in enumerate(
        zip(readings, _points_or_damage(study, readings), strict=True), 1
    ):
        own = points if isinstance(points, Damaged) else _counted(study, reading, points)
        if isinstance(own, Damaged):
            problems.append(own.cause)
        if done == len(readings):  # the caller may not ask past the last
            _tell_damage(problems, "Damaged readings were left out.")
        yield None if isinstance(own, Damaged) else own


def _counted(study: Records, reading: Reading, points: Points) -> Points | Damaged:
    if len(points) == reading.cells:
        return points
    with study.connection() as db:
        name = whose(db, reading.rater_id, reading.patch_id)
    return Damaged(f"{name}: Its edits do not add up to its {reading.cells} points.")


def _tell_damage(problems: Sequence[str], outcome: str) -> None:
    if problems:
        more = len(problems) - _MOST_NAMED
        rest = [f"And {more:,} more."] * (more > 0)
        tell(Message(outcome, *problems[:_MOST_NAMED], *rest, RESTORE_IT))


def _points_or_damage(study: Records, readings: Sequence[Reading]) -> Iterator[Points | Damaged]:
    table = schema.snapshot
    for batch in batches(readings):
        heads = [reading.head for reading in batch if reading.head]
        query = sa.select(table.c.edit, table.c.points).where(table.c.edit.in_(heads))
        if study.database.is_blind:  # whose views are quick to search only by reading
            query = query.where(table.c.reading.in_([reading.uuid for reading in batch]))
        packed: dict[str | None, bytes] = {}
        # After a damaged page, each reading is fetched by itself.
        with study.connection() as db, suppress(Damaged), study.database.explaining():
            packed = dict(db.execute(query).all())
        for reading in batch:
            points: Points | Damaged
            try:
                points = unpack_points(packed[reading.head])
            except (KeyError, Damaged):
                points = _replayed(study, reading)
            yield points


def _replayed(study: Records, reading: Reading) -> Points | Damaged:
    if reading.head is None:
        return new_points()
    try:
        with naming_damage(study, reading):
            return replay(study, lineage(edits_of(study, reading.uuid), reading.head)).points
    except Damaged as error:
        return error


def gather_points(
    study: Records, readings: Sequence[Reading], progress: Progress = no_progress
) -> tuple[Points, NDArray[np.int64]]:
    """All the readings' points end to end; reading i has `offsets[i]:offsets[i + 1]`."""
    stream = (
        _counted(study, reading, points)
        for reading, points in zip(readings, stream_points(study, readings), strict=True)
    )
    return _gathered(readings, stream, progress)[1:]


def gather_whole(
    study: Records, readings: Sequence[Reading], progress: Progress = no_progress
) -> tuple[list[Reading], Points, NDArray[np.int64]]:
    """Like `gather_points`, for those readings that are not damaged. A notice names the others."""
    damage = damaged_rows(study.database)
    if damage.problems:
        keys = damage.keys
        on_images = study.patches(with_excluded=True, image_id=_numbers(keys["image"]))
        patch_ids = _numbers(keys["patch"]) | {patch.id for patch in on_images}
        rater_ids = _numbers(keys["rater"])
        readings = [
            each
            for each in readings
            if each.uuid not in keys["reading"]
            and each.patch_id not in patch_ids
            and each.rater_id not in rater_ids
        ]
        outcome = "The study is damaged, and the readings concerned were left out."
        if keys["study"] or keys["class"]:
            outcome = "The study is damaged, so these results may be wrong."
        _tell_damage(damage.problems, outcome)
    return _gathered(readings, stream_whole(study, readings), progress)


def _numbers(texts: Iterable[str | None]) -> set[int]:
    return {int(text) % 2**31 for text in texts if text and text.isdecimal()}


def _gathered(
    readings: Sequence[Reading], stream: Iterable[Points | Damaged | None], progress: Progress
) -> tuple[list[Reading], Points, NDArray[np.int64]]:
    points = np.empty(sum(reading.cells for reading in readings), POINT_DTYPE)
    # As bytes, since numpy copies a packed record field by field.
    rows = points.view(f"V{POINT_DTYPE.itemsize}")
    kept, offsets = [], [0]
    for reading, own in zip(tracked(readings, progress), stream, strict=True):
        if isinstance(own, Damaged):
            raise own
        if own is not None:
            kept.append(reading)
            offsets.append(offsets[-1] + len(own))
            rows[offsets[-2] : offsets[-1]] = own.view(rows.dtype)
    return kept, points[: offsets[-1]], np.array(offsets, np.int64)
