"""Reading back what `Study.log` recorded."""

from typing import Any

import sqlalchemy as sa

from napari_concord.store import schema
from napari_concord.store.study import Study


def last_logged(study: Study, action: str) -> dict[str, Any] | None:
    """The detail of the newest event of that action, if there is one."""
    event = schema.event.c
    query = sa.select(event.detail).where(event.action == action).order_by(event.id.desc())
    with study.connection() as db:
        return db.scalar(query.limit(1))
