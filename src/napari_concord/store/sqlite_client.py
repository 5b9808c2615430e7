"""Connections that act like `sqlite3`'s, and are held by the process in `sqlite_process.py`."""

import atexit
import operator
import os
import pickle
import socket
import sqlite3
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, Self, cast

from napari_concord.store import sqlite_process
from napari_concord.store.sqlite_process import ROWS_AT_ONCE, StampingConnection, send

_BUILT_IN = frozenset({type(None), bool, int, float, str, bytes})
_EXIT_WAIT_S = 10
_cursor_keys = count()


def connect(uri: str, wait_s: float) -> StampingConnection:
    if sys.platform == "win32":  # where a lock belongs to its handle, and no other close drops it
        return sqlite_process.connect(uri, wait_s)
    return cast(StampingConnection, _Connection(uri, wait_s))


class _Holder:
    """The one process that holds this one's connections, started when first needed."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._door: socket.socket | None = None
        self._lines: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._lock = threading.Lock()

    def new_line(self) -> socket.socket:
        with self._lock:
            if self._door is None or self.process is None or self.process.poll() is not None:
                self._door = self._start()
            ours, theirs = socket.socketpair()
            ours.settimeout(None)  # whatever default the program has set
            theirs.settimeout(None)
            with theirs:
                socket.send_fds(self._door, [b"."], [theirs.fileno()])
            self._lines.add(ours)
            return ours

    def _start(self) -> socket.socket:
        if self._door:
            self._door.close()
        ours, theirs = socket.socketpair()
        theirs.settimeout(None)
        with theirs:
            command = [sys.executable, "-S", "-P", sqlite_process.__file__]
            self.process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, cwd="/"
            )
        return ours

    def stop(self) -> None:
        """Wait for the files to be closed, so that whatever follows this program finds them so."""
        if self._door and self.process:
            for line in [*self._lines, self._door]:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
            self._door.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_EXIT_WAIT_S)

    def disown(self) -> None:
        """A forked child must neither use its parent's connections nor keep them alive."""
        for line in [*self._lines, *filter(None, [self._door])]:
            if line.fileno() >= 0:
                os.close(line.detach())
        if self.process:
            self.process.poll()  # finds that it is not this process's child
        self._door, self._lock = None, threading.Lock()


holder = _Holder()
if sys.platform != "win32":
    atexit.register(holder.stop)
    os.register_at_fork(after_in_child=holder.disown)


class _Connection:
    isolation_level = None

    def __init__(self, uri: str, wait_s: float) -> None:
        self.in_transaction = False
        try:
            self._line = holder.new_line()
        except OSError as error:
            raise sqlite3.OperationalError(f"Cannot start {sys.executable}: {error}") from error
        self._stream = self._line.makefile("rwb")
        self._hang_up = weakref.finalize(self, _close_all, self._stream, self._line)
        self._hang_up.atexit = False
        self.ask("open", uri, wait_s)

    def ask(self, *request: object) -> Any:
        return _outcome(*self._exchange(*request))

    def _exchange(self, *request: object) -> tuple[str, Any]:
        try:
            send(self._stream, *request)
            kind, answer, self.in_transaction = pickle.load(self._stream)
        except BaseException as error:
            self.in_transaction = False
            self._hang_up()  # or the next request would get this one's answer
            if isinstance(error, EOFError | OSError | ValueError | pickle.UnpicklingError):
                # By these words SQLAlchemy knows to connect afresh.
                raise sqlite3.ProgrammingError("Cannot operate on a closed database.") from error
            raise
        return kind, answer

    def cursor(self) -> "_Cursor":
        return _Cursor(self)

    def execute(self, sql: str) -> "_Cursor":
        return self.cursor().execute(sql)

    def commit(self) -> None:
        self.ask("commit")

    def rollback(self) -> None:
        if self.in_transaction:
            self.ask("rollback")

    def copy_to(self, path: str, progress: Callable[[int, int], object]) -> None:
        kind, answer = self._exchange("copy_to", path)
        while kind == "progress":
            try:
                progress(*answer)
            except BaseException:
                self._exchange(False)
                raise
            kind, answer = self._exchange(True)
        _outcome(kind, answer)

    def create_function(self, *_: object, **__: object) -> None:
        """SQLAlchemy offers REGEXP and FLOOR, which no query here uses."""

    def close(self) -> None:
        with suppress(sqlite3.ProgrammingError):
            self.ask("close")
        self._hang_up()


def _outcome(kind: str, answer: Any) -> Any:
    if kind == "failed":
        raise answer
    return answer


def _close_all(*things: Any) -> None:
    for thing in things:
        with suppress(OSError):
            thing.close()


class _Cursor:
    description: Any = None
    rowcount = -1
    lastrowid: int | None = None

    def __init__(self, connection: _Connection) -> None:
        self._connection, self._key = connection, next(_cursor_keys)
        self._rows: list[Any] = []
        self._more = False

    def execute(self, sql: str, values: Sequence[object] = ()) -> Self:
        return self._run(sql, _built_in(values), many=False)

    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> Self:
        return self._run(sql, [_built_in(values) for values in rows], many=True)

    def _run(self, sql: str, values: object, *, many: bool) -> Self:
        answer = self._connection.ask("execute", self._key, sql, values, many)
        self._rows, self.description, self.rowcount, self.lastrowid = answer
        self._more = len(self._rows) == ROWS_AT_ONCE
        return self

    def fetchmany(self, size: int = 1) -> list[Any]:
        while self._more and len(self._rows) < size:
            rows = self._connection.ask("fetch", self._key)
            self._rows += rows
            self._more = len(rows) == ROWS_AT_ONCE
        taken = self._rows[:size]
        del self._rows[:size]
        return taken

    def fetchone(self) -> Any:
        return next(iter(self.fetchmany()), None)

    def fetchall(self) -> list[Any]:
        return self.fetchmany(sys.maxsize)

    def close(self) -> None:
        """Unread rows are dropped when the transaction ends."""


def _built_in(values: Sequence[object]) -> list[object]:
    """The other process knows neither our enums nor numpy."""
    return [value if type(value) in _BUILT_IN else _converted(value) for value in values]


def _converted(value: Any) -> object:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    return bytes(value) if isinstance(value, memoryview | bytearray) else operator.index(value)
