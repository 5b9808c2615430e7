"""What an annotator's own login does through the server's functions, since it may touch no table."""

import sqlalchemy as sa

from napari_concord.model.entities import Reading
from napari_concord.store.records import Records


def claim(study: Records, reading: Reading) -> Reading | None:
    """Tie a queued reading to its rater. Returns it as it stands, or None if it has gone."""
    with study.transaction() as db:
        is_there = db.scalar(sa.select(sa.func.claim_reading(reading.uuid)))
        return next(iter(study.readings(uuid=reading.uuid)), None) if is_there else None
