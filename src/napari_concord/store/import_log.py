"""The record of what each import brought in, by which it can be taken back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.store import history, schema
from napari_concord.store.patches import remove_patches
from napari_concord.store.study import Study, as_reading, batches

_CREATED = (schema.rater, schema.cell_class, schema.patch, schema.image)


@dataclass(frozen=True)
class PastImport:
    id: int
    at_utc: datetime
    actor: str
    files: list[str]
    readings: int


def newest_ids(study: Study) -> dict[str, int]:
    """Ids only grow, so what an import adds lies above these."""
    with study.connection() as db:
        return {t.name: db.scalar(sa.select(sa.func.max(t.c.id))) or 0 for t in _CREATED}


def record(study: Study, before: Mapping[str, int], edits: list[str], files: list[str]) -> None:
    created = {name: (before[name] + 1, last) for name, last in newest_ids(study).items()}
    study.log("import", files=files, edits=edits, created=created)


def past_imports(study: Study) -> list[PastImport]:
    """Those not undone, newest first."""
    table = schema.event
    query = table.select().where(table.c.action.in_(["import", "undo import"]))
    with study.connection() as db:
        events = db.execute(query.order_by(table.c.id.desc())).all()
    undone = {event.detail["id"] for event in events if event.action == "undo import"}
    return [
        PastImport(e.id, e.at_utc, e.actor, e.detail["files"], len(e.detail["edits"]))
        for e in events
        if e.action == "import" and e.id not in undone
    ]


def undo_import(study: Study, import_id: int) -> None:
    """Drop the readings that an import made, and restore those that it replaced."""
    with study.transaction() as db:
        if all(each.id != import_id for each in past_imports(study)):
            raise ConcordError(f"There is no import {import_id} to undo.")
        query = sa.select(schema.event.c.detail).where(schema.event.c.id == import_id)
        detail = db.execute(query).scalar_one()
        for edits in batches(detail["edits"]):
            query = sa.select(schema.edit.c.uuid, schema.edit.c.reading)
            found = db.execute(query.where(schema.edit.c.uuid.in_(edits)))
            made_by = {row.reading: row.uuid for row in found}
            rows = db.execute(schema.reading.select().where(schema.reading.c.uuid.in_(made_by)))
            for reading in map(as_reading, rows.all()):
                _take_back(study, reading, made_by[reading.uuid])
        _drop_unused(study, detail["created"])
        study.log("undo import", id=import_id)


def _take_back(study: Study, reading: Reading, edit_uuid: str) -> None:
    edits = history.edits_of(study, reading.uuid)
    head = reading.head
    # Undoing a later import put this one's points back, and says so.
    while head != edit_uuid and head and (restored := (edits[head].detail or {}).get("restores")):
        head = restored
    if head != edit_uuid:
        names = {rater.id: rater.name for rater in study.raters()}
        raise ConcordError(
            f"The reading of '{names[reading.rater_id]}' on '{study.patch(reading.patch_id).name}' "
            "has changed since that import, so undoing it would lose work."
        )
    line = history.lineage(edits, edits[edit_uuid].parent)
    blank = Reading(
        reading.uuid, reading.patch_id, reading.rater_id, reading.round, reading.repeat,
        reading.queue_position,
    )  # fmt: skip
    with study.transaction() as db:
        if not line:
            db.execute(schema.reading.delete().where(schema.reading.c.uuid == reading.uuid))
            if reading.queue_position is not None:
                db.execute(schema.reading.insert(), vars(blank))
            return
        was = blank
        for edit in line:
            was = history.advanced(was, edit, 0)
        detail = {"assisted": was.assisted, "assisted_by": was.assisted_by, "restores": was.head}
        note = {"note": was.note} if was.state == State.UNUSABLE else {}
        points = history.replay(study, line).points
        save = history.replacement(reading, points, study.actor, was.state, **detail, **note)
        history.store(study, [save])


def _drop_unused(study: Study, created: Mapping[str, Sequence[int]]) -> None:
    """Raters, patches and pictureless images go if nothing needs them; classes, with all points."""
    reading, patch, image, rater = schema.reading, schema.patch, schema.image, schema.rater

    def made(table: sa.Table) -> sa.ColumnElement[bool]:
        first, last = created[table.name]
        return table.c.id.between(first, last)

    with study.transaction() as db:
        unread = ~sa.exists().where(reading.c.patch_id == patch.c.id)
        pictureless = sa.exists().where(image.c.id == patch.c.image_id, image.c.path.is_(None))
        db.execute(patch.delete().where(made(patch), unread, pictureless))
        remove_patches(study, db.scalars(sa.select(patch.c.id).where(made(patch), unread)).all())
        bare = ~sa.exists().where(patch.c.image_id == image.c.id)
        db.execute(image.delete().where(made(image), bare))
        needed = (reading.c.rater_id == rater.c.id) | (reading.c.assisted_by == rater.c.id)
        db.execute(rater.delete().where(made(rater), ~sa.exists().where(needed)))
        if all(each.id != study.settings.anchor_id for each in study.raters()):
            study.configure(anchor_id=None)
        classes = schema.cell_class
        in_use = sa.select(
            sa.exists().where(reading.c.head.is_not(None))
            | sa.exists(schema.class_example.select())
            | sa.exists().where(classes.c.merged_into.is_not(None))
        )
        if not db.scalar(in_use):
            db.execute(classes.delete().where(made(classes)))
