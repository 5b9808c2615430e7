"""Raters' queues, which are the readings that have a queue position."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from napari_concord.model.entities import TRIAL_ROUND, Kind, PatchSet, Reading, State
from napari_concord.model.events import ChangeRater
from napari_concord.store import own_queue, schema
from napari_concord.store.events import record
from napari_concord.store.handouts import DONE, hand_out, is_handed_out
from napari_concord.store.qualification import is_held
from napari_concord.store.study import Settings, Study, as_reading, batches, new_uuid

_READING, _PATCH, _RATER = schema.reading.c, schema.patch.c, schema.rater.c
_QUEUED = _READING.queue_position.is_not(None)
_UNTOUCHED = _READING.head.is_(None)
_PAID = _READING.round != TRIAL_ROUND


class QueuePlace(NamedTuple):
    """A reading that is to be queued."""

    patch_id: int
    rater_id: int
    round: int
    repeat: int
    queue_position: float


@contextmanager
def locked_queues(study: Study, *, shared: bool = False) -> Iterator[None]:
    """A transaction. Dealing excludes all else; a claim is `shared`, and only excludes dealing."""
    with study.transaction() as db:
        db.execute(sa.select(schema.study.c.uuid).with_for_update(read=shared))
        yield


def locked_reading(study: Study, uuid: str) -> Reading | None:
    """The reading, which no editor can advance until the caller's transaction ends."""
    with study.transaction() as db:
        db.execute(sa.select(_READING.uuid).where(_READING.uuid == uuid).with_for_update())
        return next(iter(study.readings(uuid=uuid)), None)


def claim(study: Study, reading: Reading) -> Reading | None:
    """Tie a queued reading to its rater. Returns it as it stands, or None if it has gone."""
    if study.is_blind:
        return own_queue.claim(study, reading)
    with locked_queues(study, shared=True):
        if found := locked_reading(study, reading.uuid):
            hand_out(study, [found])
    return found


def is_served(anchor_id: int | None) -> sa.ColumnElement[bool]:
    """A condition on readings joined to patches: is this one part of its rater's queue?

    Paid work waits while its rater has still to qualify.
    """
    to_anchor = _READING.rater_id == anchor_id
    paid = _may_be_shown(to_anchor) & (~is_held() | to_anchor)
    return _QUEUED & ((_PAID & paid) | (~_PAID & ~_PATCH.excluded))


def _may_be_shown(to_anchor: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """An exposed control stays only with those who were done with it, and with the anchor."""
    blind = ~_PATCH.exposed | _PATCH.set.is_distinct_from(PatchSet.CONTROL)
    was_done = _READING.state.in_(DONE) | _READING.finished_at.is_not(None)  # it may be sent back
    return ~_PATCH.excluded & (blind | was_done | to_anchor)


def queue_order(
    study: Study, rater_id: int, settings: Settings
) -> list[tuple[int, int, int, str | None]]:
    """The patch id, round, repeat and state of each place in the present queue. With no campaign,
    it holds every patch, and the state of one with no reading is None.
    """
    own = (_READING.rater_id == rater_id) & _READING.round.in_((settings.round, TRIAL_ROUND))
    query = sa.select(_PATCH.id, _READING.round, _READING.repeat, _READING.state)
    if settings.campaign:
        query = query.join_from(schema.reading, schema.patch)
        query = query.where(own, is_served(settings.anchor_id)).order_by(_READING.queue_position)
    else:
        first = own & _PAID & (_READING.patch_id == _PATCH.id) & (_READING.repeat == 0)
        query = query.join_from(schema.patch, schema.reading, first, isouter=True)
        is_anchor = sa.literal(rater_id == settings.anchor_id)
        query = query.where(_may_be_shown(is_anchor)).order_by(_PATCH.id)
    with study.connection() as db:
        return [
            (patch_id, settings.round if round_ is None else round_, repeat or 0, state)
            for patch_id, round_, repeat, state in db.execute(query)
        ]


def unfinished(study: Study, rater_id: int, most: int, *, never_packed: bool) -> list[Reading]:
    """The next readings that a rater has to do, of any round."""
    query = schema.reading.select().join(schema.patch).order_by(_READING.queue_position)
    query = query.where(is_served(study.settings.anchor_id), _READING.state.not_in(DONE))
    query = query.where(~is_handed_out(packed=True)) if never_packed else query
    with study.connection() as db:
        rows = db.execute(query.where(_READING.rater_id == rater_id).limit(most))
        return [as_reading(row) for row in rows]


def still_served(study: Study, rater_id: int) -> set[str]:
    """The uuids of a rater's queue of this round, and of what they have left of earlier ones."""
    settings = study.settings
    current = _READING.round.in_((settings.round, TRIAL_ROUND)) | _READING.state.not_in(DONE)
    query = sa.select(_READING.uuid).join(schema.patch).where(_READING.rater_id == rater_id)
    with study.connection() as db:
        return set(db.scalars(query.where(is_served(settings.anchor_id), current)))


def patches_in_use(study: Study) -> set[int]:
    """The ids of those that anyone but a model has read, or been shown or sent."""
    query = sa.select(_READING.patch_id).join(schema.rater, _READING.rater_id == _RATER.id)
    query = query.where(~_UNTOUCHED | is_handed_out(), _RATER.kind != Kind.MODEL)
    with study.connection() as db:
        return set(db.scalars(query))


def last_round(study: Study) -> int:
    """The highest that any reading is in, or 0."""
    with study.connection() as db:
        return db.scalar(sa.select(sa.func.max(_READING.round))) or 0


def enqueue(study: Study, places: Sequence[QueuePlace]) -> None:
    if rows := [{"uuid": new_uuid(), **place._asdict()} for place in places]:
        with study.transaction() as db:
            db.execute(schema.reading.insert(), rows)


def add_reading(study: Study, reading: Reading) -> None:
    """Store one that has no edit yet."""
    with study.transaction() as db:
        db.execute(schema.reading.insert(), vars(reading))


def enqueue_begun(study: Study, rater_ids: Sequence[int], round: int) -> None:
    """Put these raters' open readings at the front of their queues."""
    begun = (_READING.state == State.OPEN) & (_READING.round == round)
    front = schema.reading.update().values(queue_position=-_READING.patch_id)
    with study.transaction() as db:
        db.execute(front.where(begun, _READING.rater_id.in_(rater_ids)))


def drop_unseen(study: Study) -> None:
    """Delete the readings that have not reached their rater, except those of a paused one."""
    active = _READING.rater_id.not_in(sa.select(_RATER.id).where(_RATER.paused))
    with study.transaction() as db:
        db.execute(schema.reading.delete().where(_unseen(), active))


def drop_unseen_of(study: Study, rater_id: int, patch_ids: Sequence[int]) -> None:
    """Likewise, for one rater's readings of these patches."""
    own = schema.reading.delete().where(_unseen(), _READING.rater_id == rater_id)
    with study.transaction() as db:
        for ids in batches(patch_ids):
            db.execute(own.where(_READING.patch_id.in_(ids)))


def drop_readings(study: Study, readings: Sequence[Reading]) -> None:
    """Likewise, for these readings."""
    with study.transaction() as db:
        for uuids in batches([each.uuid for each in readings]):
            db.execute(schema.reading.delete().where(_unseen(), _READING.uuid.in_(uuids)))


def unseen_uuids(study: Study) -> set[str]:
    """Of the paid readings that have not reached their rater."""
    with study.connection() as db:
        return set(db.scalars(sa.select(_READING.uuid).where(_unseen())))


def _unseen() -> sa.ColumnElement[bool]:
    return _PAID & _UNTOUCHED & ~is_handed_out()


def put_first(study: Study, readings: Sequence[Reading]) -> None:
    """Give those that have no place in a queue one at its front."""
    front = schema.reading.update().values(queue_position=-_READING.patch_id)
    with study.transaction() as db:
        for uuids in batches([each.uuid for each in readings]):
            db.execute(front.where(~_QUEUED, _READING.uuid.in_(uuids)))


def dequeue_unfinished(study: Study, rater_id: int) -> int:
    """Returns how many readings left the rater's queue. Those with edits stay in the study."""
    left = (_READING.rater_id == rater_id) & _READING.state.not_in(DONE) & _QUEUED & _PAID
    with study.transaction() as db:
        deleted = db.execute(schema.reading.delete().where(left, _UNTOUCHED)).rowcount
        kept = db.execute(schema.reading.update().where(left).values(queue_position=None)).rowcount
    return deleted + kept


def carry_over(study: Study, old_round: int, new_round: int) -> None:
    """Of the queued readings in no packet, delete the untouched, and move the begun on."""
    left = _QUEUED & _PAID & ~is_handed_out(packed=True)
    begun = (_READING.state == State.OPEN) & (_READING.repeat == 0) & (_READING.round == old_round)
    begun &= _READING.finished_at.is_(None)  # one that was sent back belongs to its own round
    with study.transaction() as db:
        db.execute(schema.reading.delete().where(left, _UNTOUCHED))
        db.execute(schema.reading.update().where(left, begun).values(round=new_round))


def set_paused(study: Study, rater_id: int, paused: bool) -> None:
    with study.transaction() as db:
        db.execute(schema.rater.update().where(_RATER.id == rater_id).values(paused=paused))
        record(study, ChangeRater(rater_id, {"paused": paused}))
