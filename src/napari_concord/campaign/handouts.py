"""Which queued readings have reached their rater, and so can no longer be dealt to another."""

from collections.abc import Sequence

import sqlalchemy as sa

from napari_concord.model.entities import PatchSet, Reading, State
from napari_concord.store import Study, schema
from napari_concord.store.study import batches

DONE = (State.FINISHED, State.UNUSABLE)


def lock_queues(db: sa.Connection, *, shared: bool = False) -> None:
    """Dealing excludes all else; claims only exclude dealing. SQLite has one writer anyway."""
    db.execute(sa.select(schema.study.c.uuid).with_for_update(read=shared))


def is_handed_out(*, packed: bool = False) -> sa.ColumnElement[bool]:
    """A condition on the reading table. With `packed`, only packets count."""
    found = sa.exists().where(schema.handout.c.reading == schema.reading.c.uuid)
    return found.where(schema.handout.c.packed) if packed else found


def is_served(anchor_id: int | None) -> sa.ColumnElement[bool]:
    """A condition on readings joined to patches: is this one part of its rater's queue?"""
    reading = schema.reading.c
    return reading.queue_position.is_not(None) & may_be_shown(reading.rater_id == anchor_id)


def may_be_shown(to_anchor: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """An exposed control stays only with those who were done with it, and with the anchor."""
    patch = schema.patch.c
    blind = ~patch.exposed | patch.set.is_distinct_from(PatchSet.CONTROL)
    return ~patch.excluded & (blind | schema.reading.c.state.in_(DONE) | to_anchor)


def claim(study: Study, reading: Reading) -> Reading | None:
    """Tie a queued reading to its rater. Returns it as it stands, or None if it has gone."""
    table = schema.reading
    with study.transaction() as db:
        lock_queues(db, shared=True)
        db.execute(sa.select(table.c.uuid).where(table.c.uuid == reading.uuid).with_for_update())
        found = study.readings(uuid=reading.uuid)
        hand_out(study, found)
    return found[0] if found else None


def hand_out(study: Study, readings: Sequence[Reading]) -> None:
    """Record the readings that are not recorded yet. The caller holds the lock."""
    table = schema.handout
    with study.transaction() as db:
        for batch in batches(readings):
            query = sa.select(table.c.reading).where(table.c.reading.in_([r.uuid for r in batch]))
            known = set(db.scalars(query))
            rows = [
                {"reading": each.uuid}
                | {key: getattr(each, key) for key in ("patch_id", "rater_id", "round", "repeat")}
                for each in batch
                if each.uuid not in known
            ]
            if rows:
                db.execute(table.insert(), rows)
