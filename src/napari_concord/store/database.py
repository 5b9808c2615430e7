"""Connections to a study's database, and the version of its tables."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.access import Login, Role
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.messages import Remedy
from napari_concord.model.places import long_path, plain_path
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
    "SQLITE_CANTOPEN": ("It cannot be opened. Check the folder and its permissions.",),
    "SQLITE_IOERR": ("The disk failed, or is full. Check it and try again.",),
    "55P03": _BUSY,  # PostgreSQL: a lock was not granted in time
    "40P01": _BUSY,  # PostgreSQL: a deadlock
}
# PostgreSQL: no right; a write to a view; and what a login that has been revoked no longer finds.
_REFUSED = frozenset({"42501", "55000", "0A000", "42P01", "42883", "42704"})
_WHY_REFUSED = {
    Role.ANNOTATOR: "An annotator may only work on their own queue, and only until their login is "
    "revoked. Ask the study's lead.",
    Role.REVIEWER: "A reviewer may only read and adjudicate, and only until their login is "
    "revoked. Ask the study's lead.",
    Role.LEAD: "Your login may have been changed or revoked.",
}


class StoreError(ConcordError):
    """The database could not do what was asked, and undid what it had begun."""


class Damaged(StoreError):
    """What was read is not what was written."""


class Disconnected(StoreError):
    """The PostgreSQL server is out of reach."""


def is_study(location: str | Path) -> bool:
    """Whether the user means a study, as against a file of points."""
    if is_url(location) or Path(location).suffix.lower() == STUDY_SUFFIX:
        return True
    with suppress(OSError), long_path(location).open("rb") as file:
        return file.read(15) == b"SQLite format 3"
    return False


class Database:
    """Transactions on a SQLite file or a PostgreSQL database, from any thread."""

    def __init__(
        self, location: str | Path, *, foreign_keys: bool = True, read_only: bool = False
    ) -> None:
        self.path = None if is_url(location) else plain_path(long_path(location).resolve())
        self.label = str(location) if self.path else address_of(str(location))
        self.file = (
            SqliteFile(self.path, foreign_keys=foreign_keys, read_only=read_only)
            if self.path
            else None
        )
        if self.file:
            self.engine = self._reader = sa.create_engine(
                "sqlite://",
                creator=self.file.connect,
                poolclass=sa.QueuePool,
                json_deserializer=self._from_json,
            )
        else:
            self.engine = postgres_engine(self.label)
            # By default each statement sees its own state, so a read of two tables could mix two.
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.link = Link()
        self.login: Login | None = None  # a person's own, once the study is open
        self._thread = threading.local()

    def close(self) -> None:
        self.link.close()
        if self.file:
            self.file.close()
        self.engine.dispose()

    @property
    def is_blind(self) -> bool:
        return self.login is not None and self.login.role == Role.ANNOTATOR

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
            if self.login and getattr(cause, "sqlstate", "") in _REFUSED:
                raise StoreError("The server refused.", _WHY_REFUSED[self.login.role]) from error
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            if code == "SQLITE_CORRUPT" or str(cause).startswith("Could not decode to UTF-8"):
                raise self.damaged() from error
            if code == "SQLITE_NOTADB" and Path(f"{self.path}-backups").exists():
                raise self.damaged() from error  # since it was a study once
            explanation = _EXPLANATIONS.get(code or getattr(cause, "sqlstate", ""), [f"{cause}."])
            raise StoreError(f"{self.label}:", *explanation) from error

    def create_tables(self) -> None:
        with self.transaction(write=True) as connection:
            if sa.inspect(connection).get_table_names():
                raise ConcordError(f"{self.label} is not empty. A study needs its own database.")
            schema.metadata.create_all(connection)
            run_alembic(connection, "stamp")

    def version(self) -> str:
        """Of the tables. Anything but a study is refused."""
        with self.transaction(write=False) as connection:
            inspector = sa.inspect(connection)
            tables = set(
                inspector.get_table_names() or inspector.get_view_names()
            )  # an annotator's
            if not {"alembic_version", "study", "reading"} <= tables:
                raise ConcordError(f"{self.label}:", *_EXPLANATIONS["SQLITE_NOTADB"])
            return str(connection.scalar(sa.select(schema.version.c.version_num)))

    def lock_out_writers(self) -> None:
        """Until the write transaction in hand ends. In a file, every such transaction does so."""
        if not self.file:
            with self.transaction(write=True) as connection:
                tables = sa.inspect(connection).get_table_names()
                names = map(connection.dialect.identifier_preparer.quote, sorted(tables))
                connection.exec_driver_sql(f"LOCK TABLE {', '.join(names)} IN EXCLUSIVE MODE")

    @contextmanager
    def let_go(self) -> Iterator[None]:
        """Have no connection to the file meanwhile, so that another can take its place."""
        assert self.file
        try:
            with self.file.closed():
                self.engine.dispose()
                yield
        finally:
            with suppress(sqlite3.Error, OSError):
                self.file.start_logging()

    def damaged(self) -> Damaged:
        return Damaged(f"{self.label}: It is damaged.", RESTORE_IT)

    @staticmethod
    def _from_json(text: str) -> object:
        try:
            return json.loads(text)
        except ValueError as error:
            raise Damaged("A record in the study is damaged.", RESTORE_IT) from error


@contextmanager
def new_database(location: str | Path) -> Iterator[sa.Connection]:
    """A transaction on fresh, empty tables. If it fails, nothing is left behind."""
    if not is_url(location) and long_path(location).exists():
        raise ConcordError(f"{location} already exists. Choose another name for the new study.")
    with nullcontext(location) if is_url(location) else replacing(Path(location)) as draft:
        database = Database(draft)
        if database.path:
            database.label = str(location)  # errors should name the study, not its draft
        with closing(database), database.transaction(write=True) as db:
            database.create_tables()
            yield db


def run_alembic(connection: sa.Connection, action: str) -> None:
    # Imported late: it is slow, and opening a current study does not need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", _MIGRATIONS)
    getattr(command, action)(config, "head")
