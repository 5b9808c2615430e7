"""What the store knows of models' readings, which are the proposals of a pre-fill."""

import sqlalchemy as sa

from napari_concord.model.entities import State
from napari_concord.store import schema
from napari_concord.store.study import Study


def has_read_all(study: Study, rater_id: int) -> bool:
    """Whether a rater has finished every patch that is not excluded."""
    patch, reading = schema.patch.c, schema.reading.c
    read = sa.select(reading.patch_id).filter_by(rater_id=rater_id, state=State.FINISHED)
    unread = sa.select(patch.id).where(~patch.excluded, patch.id.not_in(read)).limit(1)
    with study.connection() as db:
        return db.scalar(unread) is None
