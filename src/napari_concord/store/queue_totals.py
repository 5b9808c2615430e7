"""How far the raters are through their queues, without loading any reading."""

from typing import NamedTuple

import pandas as pd
import sqlalchemy as sa

from napari_concord.model.entities import PatchSet, State
from napari_concord.store import schema
from napari_concord.store.handouts import DONE, is_handed_out
from napari_concord.store.queues import is_served
from napari_concord.store.study import Study

_READING, _PATCH = schema.reading.c, schema.patch.c


def rater_totals(study: Study, round: int) -> pd.DataFrame:
    """By the id of each rater with a reading in that round: finished, unusable, patches,
    controls_finished, controls, active_s, cells, timed_s and timed_cells.
    """

    def total(name: str, where: sa.ColumnElement[bool], value: object = 1) -> sa.Label:
        return sa.func.sum(sa.case((where, value), else_=0)).label(name)

    finished = (_READING.state == State.FINISHED) & ~_PATCH.excluded
    unusable = (_READING.state == State.UNUSABLE) & ~_PATCH.excluded
    queued = is_served(study.settings.anchor_id) & (_READING.state != State.UNUSABLE)
    control = (_PATCH.set == PatchSet.CONTROL) & (_READING.repeat == 0)
    timed = finished & (_READING.active_s > 0)
    query = sa.select(
        _READING.rater_id,
        total("finished", finished),
        total("unusable", unusable),
        total("patches", finished | unusable | queued),
        total("controls_finished", control & finished),
        total("controls", control & (finished | queued)),
        total("active_s", sa.true(), _READING.active_s),
        total("cells", finished, _READING.cells),
        total("timed_s", timed, _READING.active_s),
        total("timed_cells", timed, _READING.cells),
    )
    query = query.join_from(schema.reading, schema.patch).where(_READING.round == round)
    with study.connection() as db:
        rows = db.execute(query.group_by(_READING.rater_id)).all()
    totals = pd.DataFrame(rows, columns=query.selected_columns.keys())
    return totals.set_index("rater_id").astype(float)


def patch_count(study: Study, patch_set: PatchSet | None = None) -> int:
    """Of all patches that are not excluded, or of those in one set."""
    query = sa.select(sa.func.count()).where(~_PATCH.excluded)
    with study.connection() as db:
        return db.execute(query.where(_PATCH.set == patch_set) if patch_set else query).scalar_one()


def unusable_readings(study: Study) -> list[tuple[str, str, str]]:
    """The patch, rater and reason of each, on the patches that are not excluded."""
    rater = schema.rater
    query = sa.select(_PATCH.name, rater.c.name, _READING.note)
    query = query.join_from(schema.reading, schema.patch)
    query = query.join(rater, rater.c.id == _READING.rater_id).order_by(_PATCH.id, rater.c.id)
    with study.connection() as db:
        rows = db.execute(query.where(_READING.state == State.UNUSABLE, ~_PATCH.excluded))
        return [(patch, name, reason) for patch, name, reason in rows]


class OpenWork(NamedTuple):
    """One rater's queue, practice and test included."""

    unsent: int  # readings to do that are in no packet
    out: int  # those that are
    uses_packets: bool
    is_new: bool  # nothing has ever reached them


def open_work(study: Study) -> dict[int, OpenWork]:
    """By the id of each rater who has readings to do."""
    handout = schema.handout.c
    packed = sa.func.sum(sa.case((is_handed_out(packed=True), 1), else_=0))
    query = sa.select(_READING.rater_id, sa.func.count(), packed).join(schema.patch)
    query = query.where(is_served(study.settings.anchor_id), _READING.state.not_in(DONE))
    with study.connection() as db:
        rows = db.execute(query.group_by(_READING.rater_id).order_by(_READING.rater_id)).all()
        reached = db.execute(sa.select(handout.rater_id, handout.packed).distinct()).all()
    ever, by_packet = {id_ for id_, _ in reached}, {id_ for id_, sent in reached if sent}
    return {
        id_: OpenWork(left - out, out, id_ in by_packet, id_ not in ever) for id_, left, out in rows
    }
