"""Opening a study's database at today's version of the tables."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from napari_concord.model.errors import ConcordError
from napari_concord.store import schema
from napari_concord.store.backups import backup_folder, new_backup_path, write_backup
from napari_concord.store.database import Database, StoreError, run_alembic
from napari_concord.store.postgres import own_login


def open_database(location: str | Path, closer: ExitStack, *, read_only: bool) -> Database:
    """Migrate an older study, and refuse a newer one or anything else, untouched."""
    database = closer.enter_context(closing(Database(location, read_only=read_only)))
    version = database.version()
    if not version.isdecimal() or int(version) > int(schema.VERSION):
        raise ConcordError(
            f"{database.label} is from a newer version (study format {version}; this version "
            f"reads up to {schema.VERSION}). Upgrade napari-concord to open it."
        )
    if int(version) < 1:
        raise database.damaged()
    if version != schema.VERSION and database.file and database.file.read_only:
        # What cannot be changed is read from an upgraded copy.
        copy = Path(closer.enter_context(TemporaryDirectory(prefix="concord-")), "study.concord")
        write_backup(database, copy)
        _migrate(copy, str(location), back_up=False)
        upgraded = closer.enter_context(closing(Database(copy, read_only=True)))
        upgraded.path, upgraded.label = database.path, database.label
        return upgraded
    if database.file:
        with database.explaining():
            database.file.start_logging()
    else:
        with database.transaction(write=False) as db:
            database.login = own_login(db, database.label)
    if version != schema.VERSION:
        _migrate(database.path or database.label, database.label, back_up=True)
    return database


def _migrate(location: str | Path, label: str, *, back_up: bool) -> None:
    # SQLite alters a table by dropping it for a copy, which must not cascade to other tables.
    with closing(Database(location, foreign_keys=False)) as database:
        database.label = label
        with database.transaction(write=True) as db:
            database.lock_out_writers()
            if database.version() == schema.VERSION:
                return  # another window was first
            if back_up:
                uuid = db.execute(sa.select(schema.study.c.uuid)).scalar_one()
                folder = backup_folder(database.path or uuid)
                write_backup(database, new_backup_path(folder, "before-upgrading"))
            orphans = _orphans(db)
            run_alembic(db, "upgrade")
            if _orphans(db) > orphans:
                raise StoreError(
                    f"{label} could not be upgraded, and is as it was. Please report this."
                )


def _orphans(db: sa.Connection) -> int:
    is_file = db.dialect.name == "sqlite"
    return len(db.exec_driver_sql("PRAGMA foreign_key_check").all()) if is_file else 0
