"""The process that holds a program's SQLite connections. It uses only the standard library.

POSIX drops a process's locks on a file when it closes any descriptor of that file, as a file
dialog, a reader plugin or a notebook may do at any moment. This process opens nothing else, so
SQLite's locks hold. It ends with the program, and leaves each file complete if that was killed.
"""

import os
import pickle
import signal
import socket
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from io import BufferedRWPair
from typing import Any

ROWS_AT_ONCE = 1000
_BACKUP_PAGES = 4096


class StampingConnection(sqlite3.Connection):
    """Each commit gives the file's header a new stamp, beside the one before.

    That ties a write-ahead log to the state of the file that it continues: see `stale_logs.py`.
    """

    _stamped_changes = 0

    def commit(self) -> None:
        if self.in_transaction and self.total_changes != self._stamped_changes:
            _stamp(self, self.execute("PRAGMA user_version").fetchone()[0])
        super().commit()
        self._stamped_changes = self.total_changes

    def rollback(self) -> None:
        super().rollback()
        self._stamped_changes = self.total_changes

    def copy_to(self, path: str, progress: Callable[[int, int], object]) -> None:
        """Write a new file that needs no log, and that no log continues."""
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            copy.execute("PRAGMA fullfsync = ON")
            # Inside one read transaction, other windows' clicks cannot make the copy start over.
            self.execute("BEGIN")
            try:
                self.execute("PRAGMA user_version").fetchone()
                self.backup(
                    copy, pages=_BACKUP_PAGES, progress=lambda _, left, n: progress(n - left, n)
                )
            finally:
                self.rollback()
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.execute("PRAGMA fullfsync = ON")
            copy.execute("PRAGMA journal_mode = MEMORY")
            _stamp(copy, 0)


def _stamp(connection: sqlite3.Connection, before: int) -> None:
    connection.execute(f"PRAGMA application_id = {before}")
    connection.execute(f"PRAGMA user_version = {int.from_bytes(os.urandom(4)) >> 1 or 1}")


def connect(uri: str, wait_s: float) -> StampingConnection:
    return sqlite3.connect(
        uri,
        uri=True,
        timeout=wait_s,
        isolation_level=None,  # we send BEGIN ourselves, which makes DDL transactional too
        check_same_thread=False,
        factory=StampingConnection,
    )


def send(stream: BufferedRWPair, *message: object) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


class _Served:
    """One connection, and what `sqlite_client.py` can ask of it."""

    def __init__(self, stream: BufferedRWPair) -> None:
        self._stream = stream
        self._cursors: dict[int, sqlite3.Cursor] = {}  # those with rows left
        self._db = sqlite3.connect(":memory:", factory=StampingConnection)

    def serve(self) -> None:
        try:
            while True:
                request, *arguments = pickle.load(self._stream)
                try:
                    kind, answer = "done", getattr(self, request)(*arguments)
                except Exception as error:
                    kind, answer = "failed", error
                send(self._stream, kind, answer, request != "close" and self._db.in_transaction)
                if request == "close":
                    return
        except (EOFError, OSError, pickle.UnpicklingError):  # the program has gone
            with suppress(sqlite3.Error):
                self.rollback()
                self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            self.close()

    def open(self, uri: str, wait_s: float) -> None:
        self._db = connect(uri, wait_s)

    def execute(self, key: int, sql: str, values: Any, many: bool) -> tuple[Any, ...]:
        cursor = self._cursors[key] = (self._db.executemany if many else self._db.execute)(
            sql, values
        )
        rows = self.fetch(key)
        return rows, cursor.description, cursor.rowcount, cursor.lastrowid

    def fetch(self, key: int) -> list[Any]:
        rows = self._cursors[key].fetchmany(ROWS_AT_ONCE)
        if len(rows) < ROWS_AT_ONCE:
            del self._cursors[key]
        return rows

    def commit(self) -> None:
        self._cursors.clear()
        self._db.commit()

    def rollback(self) -> None:
        self._cursors.clear()
        self._db.rollback()

    def copy_to(self, path: str) -> None:
        def report(done: int, total: int) -> None:
            send(self._stream, "progress", (done, total), False)
            if not pickle.load(self._stream)[0]:
                raise InterruptedError

        self._db.copy_to(path, report)

    def close(self) -> None:
        self._cursors.clear()
        self._db.close()


def _serve(descriptor: int) -> None:
    with suppress(OSError), socket.socket(fileno=descriptor) as line, line.makefile("rwb") as own:
        _Served(own).serve()


def main() -> None:
    """Serve each socket that arrives on standard input, until that is closed."""
    # Ctrl+C and a closed terminal are for the program, which may yet have something to save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with socket.socket(fileno=sys.stdin.fileno()) as door:
        while descriptors := socket.recv_fds(door, 1, 1)[1]:
            threading.Thread(target=_serve, args=descriptors).start()


if __name__ == "__main__":
    main()
