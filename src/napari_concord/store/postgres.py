"""What a study on PostgreSQL needs beyond one in a file."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from platformdirs import user_data_path

from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.files import replacing

EXAMPLE_URL = "postgresql://user@host/database"

_RETRY_S = 0.5
# A dead network must be noticed in seconds; the system's own time-outs are minutes.
_IMPATIENT = {"connect_timeout": 3, "tcp_user_timeout": 3000, "keepalives_idle": 5}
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
    return sa.create_engine(url, connect_args=defaults, pool_pre_ping=True, pool_size=2)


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
