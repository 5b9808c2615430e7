"""Copying a study that may be in use: as a backup, or between a file and PostgreSQL."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.store import schema
from napari_concord.store.creating import new_database
from napari_concord.store.database import is_url
from napari_concord.store.images import relative_path
from napari_concord.store.postgres import set_image_root
from napari_concord.store.study import Study


def back_up(study: Study, path: str | Path, progress: Progress = no_progress) -> None:
    """Write the study as it is now to a new file. Image paths stay as they are, so the backup is
    restored by putting it in the study's place.
    """
    if is_url(path) or Path(path).exists():
        raise ConcordError("A backup goes to a file that does not exist yet. Choose a new name.")
    if study.database.file is None:
        with new_database(path) as target:
            return _copy_tables(study, target, progress)
    with replacing(Path(path)) as draft, study.database.explaining():
        with closing(study.database.file.connect()) as source:
            source.copy_to(str(draft.resolve()), progress)


def copy_study(study: Study, location: str | Path, progress: Progress = no_progress) -> None:
    """Copy a study to a new file or an empty PostgreSQL database, where it finds its images."""
    paths = {image.id: study.image_path(image) for image in study.images() if image.path}
    with new_database(location) as target:
        _copy_tables(study, target, progress)
        if not is_url(location):
            root, table = Path(location).resolve().parent, schema.image
            for image_id, path in paths.items():
                moved = {"path": relative_path(root, path)}
                target.execute(table.update().where(table.c.id == image_id), moved)
    if is_url(location):
        set_image_root(study.uuid, study.root)


def _copy_tables(study: Study, target: sa.Connection, progress: Progress) -> None:
    with study.connection() as source:
        tables = schema.metadata.sorted_tables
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
    """Carry over the last id given out, which may since have been deleted."""
    asks = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))",
    }
    tells = {
        "sqlite": [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ],
        "postgresql": ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"],
    }
    if last := source.scalar(sa.text(asks[source.dialect.name]), {"table": table}):
        for statement in tells[target.dialect.name]:
            target.execute(sa.text(statement), {"table": table, "last": last})
