"""Who has read the patches that can be adjudicated, without loading any reading."""

import sqlalchemy as sa

from napari_concord.model.entities import TRIAL_ROUND, Kind, State
from napari_concord.store import schema
from napari_concord.store.records import is_rejected
from napari_concord.store.study import Study

_READING = schema.reading.c


def people_query() -> sa.Select[int, int]:
    """`patch_id`, and how many `people` have a finished reading of it that counts."""
    return (
        sa.select(_READING.patch_id, sa.func.count(_READING.rater_id.distinct()).label("people"))
        .join(schema.rater, schema.rater.c.id == _READING.rater_id)
        .where(_READING.state == State.FINISHED, _READING.repeat == 0)
        .where(_READING.round != TRIAL_ROUND, ~is_rejected(_READING.uuid))
        .where(schema.rater.c.kind == Kind.PERSON)
        .group_by(_READING.patch_id)
    )


def people_by_patch(study: Study) -> dict[int, int]:
    """For the patches that two or more people finished, how many did."""
    query = people_query()
    with study.connection() as db:
        return dict(db.execute(query.having(query.selected_columns.people > 1)).all())


def has_adjudicated(study: Study, rater_id: int) -> bool:
    """Whether any of the rater's readings is based on those of others."""
    own = sa.exists().where(_READING.rater_id == rater_id, _READING.based_on.is_not(None))
    with study.connection() as db:
        return bool(db.scalar(sa.select(own)))
