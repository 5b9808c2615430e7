"""The record of what each import brought in, by which it can be taken back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Import, UndoImport
from napari_concord.model.messages import Remedy
from napari_concord.store import history, schema
from napari_concord.store.caveats import ImportNotes, notes_in_force
from napari_concord.store.events import Entry, entries, record
from napari_concord.store.indices import indexed_class_ids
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


def record_import(
    study: Study,
    before: Mapping[str, int],
    edits: Sequence[str],
    files: Sequence[str],
    notes: ImportNotes,
    replaced_any: bool,
) -> None:
    """`notes` gains the ids that tie it to this import and to those that it outdates."""
    created = {name: (before[name] + 1, last) for name, last in newest_ids(study).items()}
    import_id = record(study, Import(files, edits, created))
    supersedes = _superseded(study) if replaced_any else []
    if notes.caveats or notes.image_sizes or notes.mappings or supersedes:
        record(study, replace(notes, import_id=import_id, supersedes=supersedes))


def _superseded(study: Study) -> list[int]:
    """The imports with caveats, all of whose readings a later import has replaced."""
    noted = {notes.import_id for notes in notes_in_force(study) if notes.caveats}
    later: set[str] = set()
    found = []
    for entry in _imports(study) if noted else ():
        readings = {
            reading for edits in batches(entry.event.edits) for reading in _made_by(study, edits)
        }
        found += [entry.id] * (entry.id in noted and readings <= later)
        later |= readings
    return found


def _imports(study: Study) -> list[Entry[Import]]:
    with study.connection():
        undone = {entry.event.id for entry in entries(study, UndoImport)}
        return [entry for entry in entries(study, Import) if entry.id not in undone]


def _made_by(study: Study, edits: Sequence[str]) -> dict[str, str]:
    """Each of the edits, by its reading."""
    query = sa.select(schema.edit.c.uuid, schema.edit.c.reading)
    with study.connection() as db:
        rows = db.execute(query.where(schema.edit.c.uuid.in_(edits))).all()
    return {row.reading: row.uuid for row in rows}


def past_imports(study: Study) -> list[PastImport]:
    """Those not undone, newest first."""
    return [
        PastImport(e.id, e.at_utc, e.actor, list(e.event.files), len(e.event.edits))
        for e in _imports(study)
    ]


def undo_import(study: Study, import_id: int) -> None:
    """Drop the readings that an import made, and restore those that it replaced."""
    with study.transaction() as db:
        done = next((entry.event for entry in _imports(study) if entry.id == import_id), None)
        if done is None:
            raise ConcordError(
                f"There is no import {import_id} to undo.",
                Remedy("`concord imports` lists those that can be.", ""),
            )
        for edits in batches(done.edits):
            made_by = _made_by(study, edits)
            rows = db.execute(schema.reading.select().where(schema.reading.c.uuid.in_(made_by)))
            for reading in map(as_reading, rows.all()):
                _take_back(study, reading, made_by[reading.uuid])
        _drop_unused(study, done.created)
        record(study, UndoImport(import_id))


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
    """Raters, patches and pictureless images go if nothing needs them; classes, with all points.

    A patch on which regions have been drawn since stays.
    """
    reading, patch, image, rater = schema.reading, schema.patch, schema.image, schema.rater

    def made(table: sa.Table) -> sa.ColumnElement[bool]:
        first, last = created[table.name]
        return table.c.id.between(first, last)

    with study.transaction() as db:
        unread = ~sa.exists().where(reading.c.patch_id == patch.c.id)
        region = schema.region
        unread &= ~sa.exists().where(region.c.patch_id == patch.c.id, region.c.state == "active")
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
            unindexed = classes.c.id.not_in(indexed_class_ids(study.settings))
            db.execute(classes.delete().where(made(classes), unindexed))
