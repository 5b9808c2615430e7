"""Which queued readings have reached their rater, and so can no longer be dealt to another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from napari_concord.model.entities import Reading, State
from napari_concord.store import schema
from napari_concord.store.study import Study, batches

DONE = (State.FINISHED, State.UNUSABLE)
_HANDOUT, _READING = schema.handout.c, schema.reading.c


@dataclass(frozen=True)
class Handout:
    """It outlives a reading that is handed over, so that late work still finds its place."""

    reading: str
    patch_id: int | None  # None once the patch is removed
    rater_id: int  # as it then was; raters can be merged since
    round: int
    repeat: int
    packed: bool
    model_id: int | None  # the model behind a packet's pre-fill
    saved_head: str | None  # in an opened packet: the newest edit in a results file


def is_handed_out(*, packed: bool = False) -> sa.ColumnElement[bool]:
    """A condition on the reading table. With `packed`, only packets count."""
    found = sa.exists().where(_HANDOUT.reading == _READING.uuid)
    return found.where(_HANDOUT.packed) if packed else found


def handout_of(study: Study, reading_uuid: str) -> Handout | None:
    with study.connection() as db:
        row = db.execute(schema.handout.select().where(_HANDOUT.reading == reading_uuid)).first()
    return Handout(**row._mapping) if row else None


def hand_out(study: Study, readings: Sequence[Reading]) -> None:
    """Record the readings that are not recorded yet. The caller has locked the queues."""
    with study.transaction() as db:
        for batch in batches(readings):
            query = sa.select(_HANDOUT.reading).where(_HANDOUT.reading.in_([r.uuid for r in batch]))
            known = set(db.scalars(query))
            rows = [
                {"reading": each.uuid}
                | {key: getattr(each, key) for key in ("patch_id", "rater_id", "round", "repeat")}
                for each in batch
                if each.uuid not in known
            ]
            if rows:
                db.execute(schema.handout.insert(), rows)


def mark_packed(study: Study, readings: Sequence[Reading], model_id: int | None) -> None:
    """The first pre-fill's model stays, since an opened packet keeps the first that it gets."""
    packed = {"packed": True, "model_id": sa.func.coalesce(_HANDOUT.model_id, model_id)}
    with study.transaction() as db:
        hand_out(study, readings)
        for uuids in batches([reading.uuid for reading in readings]):
            db.execute(schema.handout.update().where(_HANDOUT.reading.in_(uuids)).values(packed))


def packed_for(study: Study, rater_ids: Sequence[int]) -> set[str]:
    """The uuids of all readings that went to these raters in a packet."""
    query = sa.select(_HANDOUT.reading).where(_HANDOUT.rater_id.in_(rater_ids), _HANDOUT.packed)
    with study.connection() as db:
        return set(db.scalars(query))


def unsaved_heads(study: Study) -> list[tuple[str, str, str | None]]:
    """Each done reading with edits in no results file: its uuid, head, and last head saved."""
    query = sa.select(_READING.uuid, _READING.head, _HANDOUT.saved_head).where(
        _HANDOUT.reading == _READING.uuid,
        _READING.state.in_(DONE),
        _READING.head.is_distinct_from(_HANDOUT.saved_head),
    )
    with study.connection() as db:
        return [(uuid, head, saved) for uuid, head, saved in db.execute(query)]


def mark_saved(study: Study, heads: Mapping[str, str]) -> None:
    """Note, by reading, the newest edit that is now in a results file."""
    if rows := [{"which": uuid, "saved_head": head} for uuid, head in heads.items()]:
        with study.transaction() as db:
            which = _HANDOUT.reading == sa.bindparam("which")
            db.execute(schema.handout.update().where(which), rows)
