"""How much finished work each patch and each rater has, without loading any of it."""

import pandas as pd
import sqlalchemy as sa

from napari_concord.model.entities import TRIAL_ROUND, State
from napari_concord.store import schema
from napari_concord.store.study import Study
from napari_concord.store.voters import people_query


def patch_tally(study: Study) -> pd.DataFrame:
    """By patch id: name, image_id, image, path, mpp_x, set, excluded, exposed, readings, and
    people (those whose reading of it counts).
    """
    patch, image, finished = schema.patch.c, schema.image.c, _finished_by("patch_id")
    people = people_query().subquery()
    query = (
        sa.select(patch.id, patch.name, patch.image_id, image.name.label("image"), image.path)
        .add_columns(image.mpp_x, patch.set, patch.excluded, patch.exposed)
        .add_columns(sa.func.coalesce(finished.c.readings, 0).label("readings"))
        .add_columns(sa.func.coalesce(people.c.people, 0).label("people"))
        .select_from(schema.patch.join(schema.image))
        .outerjoin(finished, finished.c.patch_id == patch.id)
        .outerjoin(people, people.c.patch_id == patch.id)
    )
    return _frame(study, query.order_by(patch.id))


def rater_tally(study: Study) -> pd.DataFrame:
    """By rater id: rater, kind, paused, readings and points."""
    rater, finished = schema.rater.c, _finished_by("rater_id")
    counts = [sa.func.coalesce(finished.c[name], 0).label(name) for name in ("readings", "points")]
    query = sa.select(rater.id, rater.name.label("rater"), rater.kind, rater.paused, *counts)
    query = query.outerjoin_from(schema.rater, finished, finished.c.rater_id == rater.id)
    return _frame(study, query.order_by(rater.id))


def _finished_by(column: str) -> sa.Subquery:
    reading = schema.reading.c
    counts = sa.func.count().label("readings"), sa.func.sum(reading.cells).label("points")
    query = sa.select(reading[column], *counts)
    query = query.where(reading.state == State.FINISHED, reading.round != TRIAL_ROUND)
    return query.group_by(reading[column]).subquery()


def _frame(study: Study, query: sa.Select) -> pd.DataFrame:
    with study.connection() as db:
        found = db.execute(query)
        return pd.DataFrame(found.all(), columns=list(found.keys())).set_index("id")
