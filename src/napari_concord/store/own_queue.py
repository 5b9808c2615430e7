"""What an annotator's own login does through the server's functions, since it has no table."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from napari_concord.model.entities import Patch, Reading
from napari_concord.model.points import Points, new_points
from napari_concord.store import schema
from napari_concord.store.changes import Change, PointBuffer
from napari_concord.store.records import Records

_SENT = (
    "uuid", "reading", "parent", "operation", "payload", "detail", "state", "active_s", "at_utc",
)  # fmt: skip
_APPEND = sa.select(
    sa.func.append_edit(
        *(sa.bindparam(name, type_=schema.edit.c[name].type) for name in _SENT),
        sa.bindparam("cells", type_=sa.Integer),
        sa.bindparam("points", type_=sa.LargeBinary),
        sa.bindparam("late", type_=sa.Boolean),
    )
)


class Appended(StrEnum):
    STORED = "stored"  # now or before; a late edit perhaps as a second version
    MOVED = "moved"
    NOT_THEIRS = "not theirs"


def claim(study: Records, reading: Reading) -> Reading | None:
    """Tie a queued reading to its rater. Returns it as it stands, or None if it has gone."""
    with study.transaction() as db:
        is_there = db.scalar(sa.select(sa.func.claim_reading(reading.uuid)))
        return next(iter(study.readings(uuid=reading.uuid)), None) if is_there else None


def append(
    study: Records,
    edit: Mapping[str, Any],
    cells: int,
    snapshot: bytes | None = None,
    *,
    late: bool = False,
) -> Appended:
    """Store a row of the edit table. One that is `late` is kept even if its reading has moved."""
    values = {name: edit[name] for name in _SENT}
    with study.transaction() as db:
        found = db.execute(_APPEND, values | {"cells": cells, "points": snapshot, "late": late})
        return Appended(found.scalar_one())


def prefill(study: Records, patch: Patch) -> tuple[Points, int] | None:
    """A claimed patch's proposals and their model's id, if the lead has stored them for all."""
    with study.connection() as db:
        rows = db.execute(sa.text("SELECT * FROM prefill(:id)"), {"id": patch.id}).all()
    buffer = PointBuffer(new_points())
    for _, packed in rows:
        buffer.apply(Change.unpack(packed))
    return (buffer.points, rows[0].model_id) if rows else None
