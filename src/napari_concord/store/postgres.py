"""What a study on PostgreSQL needs beyond one in a file."""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

import sqlalchemy as sa
from platformdirs import user_data_path

from napari_concord.model.access import Login, Role
from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.files import replacing

EXAMPLE_URL = "postgresql://user@host/database"

_RETRY_S = 0.5
# A dead network must be noticed in seconds; the system's own time-outs are minutes.
_IMPATIENT = {"connect_timeout": 3, "tcp_user_timeout": 3000, "keepalives_idle": 5}
SILENCE_S = 30.0  # after which the server ends a client's transaction, and frees its locks
_PULSES_IN_SILENCE = 10
_ACCESS_SCHEMA = "FROM pg_namespace WHERE nspname = 'concord_access'"
_passwords: dict[str, str] = {}  # by address; in memory only, so that an address opens again


def is_url(location: str | Path) -> bool:
    return str(location).startswith(("postgresql://", "postgres://"))


def url_with(address: str, password: str) -> str:
    """The URL for what a user typed. The password may be empty."""
    url = address.strip()
    if not is_url(url):
        raise ConcordError(f"An address looks like {EXAMPLE_URL}.")
    address_of(url)  # refuses a malformed one
    if not password:
        return url
    return sa.make_url(url).set(password=password).render_as_string(hide_password=False)


def address_of(url: str) -> str:
    """The URL without any password in it, and so safe to print or store."""
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise ConcordError("A study's URL looks like postgresql://user@host/database.") from None
    if "@" in f"{parsed.host}{parsed.database}":
        raise ConcordError("The URL has a stray '@'. Put the password in PGPASSWORD or .pgpass.")
    query = {name: value for name, value in parsed.query.items() if name != "password"}
    parts = (parsed.username, None, parsed.host, parsed.port, parsed.database, query)
    address = sa.URL.create("postgresql", *parts).render_as_string()
    if password := parsed.password or parsed.query.get("password"):
        _passwords[address] = str(password)
    return address


def postgres_engine(address: str) -> sa.Engine:
    require_extra("postgres", "A study on PostgreSQL")
    url = sa.make_url(address).set(
        drivername="postgresql+psycopg", password=_passwords.get(address)
    )
    defaults = {name: value for name, value in _IMPATIENT.items() if name not in url.query}
    # Few idle connections each, since a whole team shares the server's limit.
    engine = sa.create_engine(url, connect_args=defaults, pool_pre_ping=True, pool_size=2)
    sa.event.listen(engine, "connect", _limit_silence)
    sa.event.listen(engine, "connect", _heartbeat.add)
    sa.event.listen(engine, "close", _heartbeat.discard)
    return engine


def _limit_silence(connection: Any, _record: object) -> None:
    """By default, the server keeps a vanished client's locks for two hours."""
    silence_ms = round(SILENCE_S * 1000)
    limits = {
        "idle_in_transaction_session_timeout": silence_ms,
        # These are for a client that vanishes in the middle of a statement or of its answer.
        "tcp_user_timeout": silence_ms,
        "tcp_keepalives_idle": 10,
        "tcp_keepalives_interval": 5,
        "tcp_keepalives_count": 4,
        "lock_timeout": 2 * silence_ms,  # long enough to outwait a vanished client
    }
    connection.execute("; ".join(f"SET {name} = {value}" for name, value in limits.items()))
    connection.commit()


class _Heartbeat:
    """Tells the server that this process lives, while a transaction waits on other work.

    So an import or an export may take any time, though silence is limited.
    """

    def __init__(self) -> None:
        self._reset()
        if sys.platform != "win32":  # a forked child must not speak on its parent's connections
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._connections: WeakSet[Any] = WeakSet()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, connection: Any, _record: object) -> None:
        with self._lock:
            self._connections.add(connection)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def discard(self, connection: Any, _record: object) -> None:
        """Waits for a beat in progress, since the connection is about to be freed."""
        with connection.lock, self._lock:
            self._connections.discard(connection)

    def _run(self) -> None:
        while True:
            time.sleep(SILENCE_S / _PULSES_IN_SILENCE)
            with self._lock:
                if not (connections := list(self._connections)):
                    self._thread = None
                    return
            while connections:
                self._beat(connections.pop())

    def _beat(self, connection: Any) -> None:
        import psycopg

        # psycopg holds this lock for each statement, and a busy connection needs no beat.
        if connection.lock.acquire(blocking=False):
            try:
                waiting = psycopg.pq.TransactionStatus.INTRANS
                with suppress(psycopg.Error):  # its owner finds out with the next statement
                    raw = connection.pgconn
                    if connection in self._connections and raw.transaction_status == waiting:
                        raw.exec_(b"")  # an empty statement, which takes no snapshot
            finally:
                connection.lock.release()


_heartbeat = _Heartbeat()


class Whereabouts(NamedTuple):
    identity: str  # the same by any address, and another in any copy but one of the whole server
    address: str


def whereabouts(db: sa.Connection) -> Whereabouts:
    info = db.connection.driver_connection.info  # type: ignore[union-attr]
    server = address = f"{info.host}:{info.port}/{info.dbname}"
    asks = "SELECT oid, has_function_privilege('pg_control_system()', 'execute') FROM pg_database"
    number, allowed = db.execute(sa.text(f"{asks} WHERE datname = current_database()")).one()
    if allowed:  # as it is, unless an administrator has taken it away
        server = db.scalar(sa.text("SELECT system_identifier::text FROM pg_control_system()"))
    return Whereabouts(f"{hashlib.sha256(server.encode()).hexdigest()[:16]}-{number}", address)


def has_access_rules(db: sa.Connection) -> bool:
    """Whether anyone has ever had a login of their own to this study."""
    return db.scalar(sa.text(f"SELECT true {_ACCESS_SCHEMA}")) is not None


def own_login(db: sa.Connection, address: str) -> Login | None:
    """None for the database's owner, and any other login that the study did not make."""
    if not db.scalar(sa.text(f"SELECT has_schema_privilege(oid, 'USAGE') {_ACCESS_SCHEMA}")):
        return None
    row = db.execute(sa.text("SELECT * FROM concord_access.own_login()")).first()
    return login_from(row, address) if row else None


def login_from(row: sa.Row[Any], address: str) -> Login:
    url = sa.make_url(address).difference_update_query(["user", "passfile"]).set(username=row.name)
    return Login(row.name, Role(row.role), row.person, row.rater_id, url.render_as_string())


def is_dropped(error: sa.exc.DBAPIError) -> bool:
    """Whether the server is out of reach, as against refusing one statement."""
    state = getattr(error.orig, "sqlstate", None) or "08"  # a failure to connect carries none
    lost = isinstance(error, sa.exc.OperationalError) and state.startswith(("08", "57P"))
    return error.connection_invalidated or lost


def local_folder(study_uuid: str) -> Path:
    """Where this machine keeps what it alone knows of a study."""
    return user_data_path("napari-concord", appauthor=False) / "studies" / study_uuid


def image_root(study_uuid: str) -> Path | None:
    note = local_folder(study_uuid) / "image-root.v1.txt"
    return Path(note.read_text(encoding="utf-8")) if note.exists() else None


def set_image_root(study_uuid: str, root: Path) -> None:
    local_folder(study_uuid).mkdir(parents=True, exist_ok=True)
    with replacing(local_folder(study_uuid) / "image-root.v1.txt") as draft:
        draft.write_text(str(root.resolve()), encoding="utf-8")


class Link:
    """Whether the server can be reached. While it cannot, only a background thread tries."""

    def __init__(self) -> None:
        self.down = False
        self.unsent = 0  # edits waiting in the local journal
        self.lock = threading.RLock()  # held to change either
        self.notice = ""  # where the edits are that could not be sent
        self.whereabouts: Whereabouts | None = None  # as last seen
        self.recover: Callable[[], None] | None = None  # clears `down`, or raises ConcordError
        self._closed = threading.Event()
        self._retrier: threading.Thread | None = None

    @property
    def blocks_this_thread(self) -> bool:
        return self.down and threading.current_thread() is not self._retrier

    def drop(self) -> None:
        with self.lock:
            if self.recover and not self.down:
                self.down = True
                self._retrier = threading.Thread(
                    target=self._retry, args=[self.recover], daemon=True
                )
                self._retrier.start()

    def close(self) -> None:
        self._closed.set()

    def _retry(self, recover: Callable[[], None]) -> None:
        while not self._closed.wait(_RETRY_S):
            with suppress(ConcordError):
                recover()
                break
