"""A study's SQLite file: connecting to it, and keeping all the work in that one file."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from napari_concord.model.places import can_write, can_write_in, long_path, place_warning
from napari_concord.model.reporting import tell
from napari_concord.store import sqlite_client
from napari_concord.store.sqlite_process import StampingConnection
from napari_concord.store.stale_logs import set_aside_stale_logs

REPLACED = "Its file was moved, replaced or deleted while it was open. Open the study again"
_BUSY_WAIT_S = 10
_FLUSH_EVERY_S = 0.5


def uri_of(path: PurePath) -> str:
    """With no authority, which SQLite refuses: a network path becomes file:////host/share."""
    # Windows lifts its limit on length only for a prefix that is written with backslashes.
    text = str(path) if path.drive.startswith("\\\\?") else path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


class SqliteFile:
    """It uses a write-ahead log, so that scoring in the background never holds up a click."""

    def __init__(self, path: Path, *, foreign_keys: bool = True, read_only: bool = False) -> None:
        self.path = path = long_path(path)
        self._can_add_files = can_write_in(path.parent)
        is_writable = self._can_add_files and (can_write(path) or not path.exists())
        self.read_only = read_only or not is_writable
        self._foreign_keys = foreign_keys
        self._inode: int | None = None
        self._flusher: _Flusher | None = None
        self._lock = threading.Lock()

    def connect(self) -> StampingConnection:
        with self._lock:
            if self._inode is None:
                set_aside_stale_logs(self.path)
            elif self.was_replaced:
                raise sqlite3.OperationalError(REPLACED)
            connection = _connect(self.path, _BUSY_WAIT_S, self._options())
            try:
                connection.execute(f"PRAGMA foreign_keys = {self._foreign_keys:d}")
            except BaseException:
                connection.close()
                raise
            self._inode = self.path.stat().st_ino
            return connection

    def _options(self) -> str:
        # Reading in WAL mode makes files beside the study, which a read-only folder forbids.
        if not self._can_add_files and not Path(f"{self.path}-wal").exists():
            return "?immutable=1"
        return "?mode=ro" if self.read_only else ""

    def start_logging(self) -> None:
        """Call it once the file is known to be a study, since it may change the file."""
        if not self.read_only:
            if warning := place_warning(self.path):
                tell(warning)
            with closing(self.connect()) as connection:
                if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                    # The switch changes only the header, and so needs no journal on disk.
                    connection.execute("PRAGMA journal_mode = MEMORY")
                    connection.execute("PRAGMA journal_mode = WAL")
            if self._flusher is None:
                self._flusher = _Flusher(self.path)
                weakref.finalize(self, self._flusher.stopped.set)

    @property
    def was_replaced(self) -> bool:
        """What is written to a file that has lost its name is lost with it."""
        try:
            return self._inode not in (None, self.path.stat().st_ino)
        except OSError:
            return self._inode is not None

    def close(self) -> None:
        flusher, self._flusher, self._inode = self._flusher, None, None
        if flusher:
            flusher.stopped.set()
            flusher.join()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """A new connection waits until the block ends."""
        with self._lock:
            self.close()
            yield


def _connect(path: Path, wait_s: float, options: str = "") -> StampingConnection:
    connection = sqlite_client.connect(uri_of(path) + options, wait_s)
    try:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # without which macOS stops at the disk's cache
    except BaseException:
        connection.close()
        raise
    return connection


class _Flusher(threading.Thread):
    """Moves what the log holds into the file, whoever wrote it, since people copy only the file."""

    def __init__(self, path: Path) -> None:
        super().__init__(name="concord-flusher", daemon=True)
        self.stopped = threading.Event()
        self._path, self._inode = path, path.stat().st_ino
        self._written_ns = 0
        self.start()

    def run(self) -> None:
        while not self.stopped.wait(_FLUSH_EVERY_S):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        # After a failure, such as a full disk, the work is still in the log for the next try.
        with suppress(OSError, sqlite3.Error):
            log = Path(f"{self._path}-wal").stat()
            is_idle, self._written_ns = log.st_mtime_ns == self._written_ns, log.st_mtime_ns
            if log.st_size and self._path.stat().st_ino == self._inode:
                with closing(_connect(self._path, wait_s=0)) as connection:
                    # This holds up nobody. Emptying the log does, for an instant.
                    _, frames, moved = connection.execute("PRAGMA wal_checkpoint").fetchone()
                    if is_idle and frames == moved:
                        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
