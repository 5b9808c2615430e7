"""Connections to a study's database, and the version of its tables."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.store import schema
from napari_concord.store.postgres import Link, address_of, is_dropped, is_url, postgres_engine
from napari_concord.store.sqlite_file import REPLACED, SqliteFile

STUDY_SUFFIX = ".concord"
MAKE_ONE = Remedy(command="Make one with 'concord init'.", window="Make one with “New study…”.")
RESTORE_IT = Remedy(
    command="Put a backup in its place with 'concord restore'.",
    window="Put a backup in its place with “Restore…” in the Study dock's Settings.",
)
_MIGRATIONS = "napari_concord.store:migrations"
_BUSY = ("Another window or command is writing to it. Try again when that is done.",)
_EXPLANATIONS: dict[str, tuple[str | Remedy, ...]] = {
    "SQLITE_FULL": ("The disk is full. Free some space and try again.",),
    "SQLITE_READONLY": ("It is read-only. Copy it to a folder that you can write to.",),
    "SQLITE_BUSY": _BUSY,
    "SQLITE_NOTADB": ("It is not a Concord study.", MAKE_ONE),
    "SQLITE_CORRUPT": ("It is damaged.", RESTORE_IT),
    "SQLITE_CANTOPEN": ("It cannot be opened. Check the folder and its permissions.",),
    "SQLITE_IOERR": ("The disk failed, or is full. Check it and try again.",),
    "55P03": _BUSY,  # PostgreSQL: a lock was not granted in time
    "40P01": _BUSY,  # PostgreSQL: a deadlock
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
        self.file = SqliteFile(self.path, foreign_keys=foreign_keys) if self.path else None
        if self.file:
            self.engine = self._reader = sa.create_engine(
                "sqlite://", creator=self.file.connect, poolclass=sa.QueuePool
            )
        else:
            self.engine = postgres_engine(self.label)
            # By default each statement sees its own state, so a read of two tables could mix two.
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.link = Link()
        self._thread = threading.local()

    def close(self) -> None:
        self.link.close()
        if self.file:
            self.file.close()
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
        if write and self.file and self.file.was_replaced:
            raise StoreError(f"{self.label}: {REPLACED}.")
        with self.explaining(), (self.engine if write else self._reader).begin() as connection:
            if self.file:
                # A SQLite reader that starts to write fails instead of waiting its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            self._thread.connection = connection
            try:
                yield connection
            finally:
                self._thread.connection = None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the database's errors into ones that a user can act on."""
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if not self.path and isinstance(error, sa.exc.DBAPIError) and is_dropped(error):
                self.link.drop()
                first_line = str(cause).partition("\n")[0]
                raise Disconnected(f"Cannot reach {self.label}: {first_line}") from error
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            explanation = _EXPLANATIONS.get(code or getattr(cause, "sqlstate", ""), [f"{cause}."])
            raise StoreError(f"{self.label}:", *explanation) from error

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
                raise ConcordError(f"{self.label}:", *_EXPLANATIONS["SQLITE_NOTADB"])
            version = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
        if not version.isdecimal() or int(version) > int(schema.VERSION):
            raise ConcordError(
                f"{self.label} is from a newer version (study format {version}; this version "
                f"reads up to {schema.VERSION}). Upgrade napari-concord to open it."
            )
        if self.file:
            with self.explaining():
                self.file.start_logging()
        if version == schema.VERSION:
            return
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
