"""Copying a study's rows from one database to another, of either kind."""

from collections.abc import Sequence

import sqlalchemy as sa

from napari_concord.model.progress import Progress, tracked
from napari_concord.store import schema

_LAST_ID = {
    "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
    "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))",
}
_SET_LAST_ID = {
    "sqlite": [
        "DELETE FROM sqlite_sequence WHERE name = :table",
        "INSERT INTO sqlite_sequence VALUES (:table, :last)",
    ],
    "postgresql": ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"],
}


def copy_tables(
    source: sa.Connection, target: sa.Connection, tables: Sequence[sa.Table], progress: Progress
) -> None:
    """The target's tables must be empty."""
    for done, table in enumerate(tracked(tables, progress)):
        query = table.select()
        if table is schema.cell_class:  # a class must follow the one that it refers to
            query = query.order_by(table.c.merged_into.is_not(None))
        rows = source.execute(query.execution_options(yield_per=500)).mappings()
        for batch in rows.partitions():
            progress(done, len(tables))
            target.execute(table.insert(), [dict(row) for row in batch])
        if table.autoincrement_column is not None:
            _resume_ids(source, target, table.name)


def _resume_ids(source: sa.Connection, target: sa.Connection, table: str) -> None:
    """Go on from the last id that either gave out, which may since have been deleted."""
    last = max(
        db.scalar(sa.text(_LAST_ID[db.dialect.name]), {"table": table}) or 0
        for db in (source, target)
    )
    if last:
        for statement in _SET_LAST_ID[target.dialect.name]:
            target.execute(sa.text(statement), {"table": table, "last": last})
