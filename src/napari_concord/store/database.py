"""Connections to a study's database, and the version of its tables."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.errors import ConcordError
from napari_concord.store import schema
from napari_concord.store.postgres import Link, address_of, is_dropped, is_url, postgres_engine

STUDY_SUFFIX = ".concord"
_BUSY_WAIT_S = 10
_MIGRATIONS = "napari_concord.store:migrations"
_REMEDIES = {
    "SQLITE_FULL": "The disk is full. Free some space and try again",
    "SQLITE_READONLY": "It is read-only. Copy it to a folder that you can write to",
    "SQLITE_BUSY": "Another window or command is writing to it. Try again when that is done",
    "SQLITE_NOTADB": "It is not a Concord study. Make one with 'concord init'",
    "SQLITE_CORRUPT": "It is damaged. Restore it from a backup",
    "SQLITE_CANTOPEN": "It cannot be opened. Check the folder and its permissions",
    "SQLITE_IOERR": "The disk failed, or is full. Check it and try again",
}


class StoreError(ConcordError):
    """The database could not do what was asked, and undid what it had begun."""


class Disconnected(StoreError):
    """The PostgreSQL server is out of reach."""


def is_study(location: str | Path) -> bool:
    """Whether the user means a study, as against a file of points."""
    if is_url(location) or Path(location).suffix.lower() == STUDY_SUFFIX:
        return True
    with suppress(OSError), Path(location).open("rb") as file:
        return file.read(15) == b"SQLite format 3"
    return False


class Database:
    """Transactions on a SQLite file or a PostgreSQL database, from any thread."""

    def __init__(self, location: str | Path, *, foreign_keys: bool = True) -> None:
        self.path = None if is_url(location) else Path(location).resolve()
        self.label = str(location) if self.path else address_of(str(location))
        self.engine = (
            _sqlite_engine(self.path, foreign_keys) if self.path else postgres_engine(self.label)
        )
        self.link = Link()
        self._thread = threading.local()

    def close(self) -> None:
        self.link.close()
        self.engine.dispose()

    @property
    def in_transaction(self) -> bool:
        return getattr(self._thread, "connection", None) is not None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        """An inner transaction joins the outer one, so that steps compose into all or nothing."""
        if self.in_transaction:
            yield self._thread.connection
            return
        if self.link.blocks_this_thread:
            raise Disconnected(f"The connection to {self.label} is lost. Trying again.")
        try:
            with self.engine.begin() as connection:
                if self.path:
                    # A SQLite reader that starts to write fails instead of waiting its turn.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                self._thread.connection = connection
                try:
                    yield connection
                finally:
                    self._thread.connection = None
        except sa.exc.DBAPIError as error:
            if not self.path and is_dropped(error):
                self.link.drop()
                cause = str(error.orig).partition("\n")[0]
                raise Disconnected(f"Cannot reach {self.label}: {cause}") from error
            code = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            raise StoreError(f"{self.label}: {_REMEDIES.get(code, error.orig)}.") from error

    def create_tables(self) -> None:
        with self.transaction(write=True) as connection:
            if sa.inspect(connection).get_table_names():
                raise ConcordError(f"{self.label} is not empty. A study needs its own database.")
            schema.metadata.create_all(connection)
            _alembic(connection, "stamp")

    def bring_up_to_date(self) -> None:
        """Migrate an older study, and refuse a newer one or anything else, untouched."""
        with self.transaction(write=False) as connection:
            tables = set(sa.inspect(connection).get_table_names())
            if not {"alembic_version", "study", "reading"} <= tables:
                raise ConcordError(f"{self.label}: {_REMEDIES['SQLITE_NOTADB']}.")
            version = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
        if version == schema.VERSION:
            return
        if not version.isdecimal() or int(version) > int(schema.VERSION):
            raise ConcordError(
                f"{self.label} is from a newer version (study format {version}; this version "
                f"reads up to {schema.VERSION}). Upgrade napari-concord to open it."
            )
        if self.path:
            _migrate_file(self.path)
        else:
            with self.transaction(write=True) as connection:
                _alembic(connection, "upgrade")


def _migrate_file(path: Path) -> None:
    """SQLite alters a table by dropping it for a copy, which must not cascade to other tables."""
    with closing(Database(path, foreign_keys=False)) as file, file.transaction(write=True) as db:
        _alembic(db, "upgrade")
        if db.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StoreError(f"{path} could not be upgraded, and is as it was. Please report this.")


def _alembic(connection: sa.Connection, action: str) -> None:
    # Imported late: it is slow, and opening a current study does not need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", _MIGRATIONS)
    getattr(command, action)(config, "head")


def _sqlite_engine(path: Path, foreign_keys: bool) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        is_new = not path.exists()
        # Reading in WAL mode makes files beside the study, which a read-only folder forbids.
        frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
        connection = sqlite3.connect(
            path.as_uri() + ("?immutable=1" if frozen else ""),
            uri=True,
            timeout=_BUSY_WAIT_S,
            isolation_level=None,  # we send BEGIN ourselves, which makes DDL transactional too
            check_same_thread=False,
        )
        if is_new:
            # With a write-ahead log, scoring in the background never holds up a click.
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA foreign_keys = {foreign_keys:d}")
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool)
