"""Keeping a crash's log away from a file that it does not continue, such as a backup put in place.

SQLite would apply the log to whichever file has the name, and corrupt it. The layouts read here are
those of SQLite's "Database File Format".
"""

import mmap
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

LOG_SUFFIXES = ("-wal", "-shm", "-journal")
_MAGIC = b"SQLite format 3\0"
_HEADER = struct.Struct(">18xB41xI4xI")  # 2 in WAL mode; the stamp; the stamp before it
_WAL_HEADER = struct.Struct(">8xI4x8s8x")  # the page size, and the salt of the frames that count
_FRAME_HEADER = struct.Struct(">I4x8s8x")  # the page's number, and the salt
_LOCK_BYTES = (512, 0x40000000)  # how many, and where


def set_aside_stale_logs(path: Path) -> None:
    """Rename each log that was written for another state of the file."""
    for suffix, continues in (("-wal", _wal_continues), ("-journal", _journal_continues)):
        log = Path(f"{path}{suffix}")
        # An OSError means that the log is absent, in use or read-only.
        with suppress(OSError):
            if log.stat().st_size:
                with unused(path) as header:
                    if len(header) == _HEADER.size and not continues(log, header):
                        log.rename(f"{log}.set-aside-{datetime.now():%Y-%m-%d-%H%M%S}")
                        Path(f"{path}-shm").unlink(missing_ok=True)


@contextmanager
def unused(path: Path) -> Iterator[bytes]:
    """Keep SQLite out of a file, and give its header. An OSError if a connection has it open.

    Windows needs no lock, since it refuses to rename a file that is open.
    """
    if sys.platform == "win32":
        with path.open("rb") as file:
            header = file.read(_HEADER.size)
        yield header
    else:
        import fcntl

        with path.open("r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *_LOCK_BYTES)
            yield file.read(_HEADER.size)


def _wal_continues(log: Path, header: bytes) -> bool:
    mode, stamp, _ = _HEADER.unpack(header)
    stamps: set[int] = set()
    with log.open("rb") as file, suppress(struct.error):  # which marks the end of the log
        page_size, salt = _WAL_HEADER.unpack(file.read(_WAL_HEADER.size))
        while page_size >= _HEADER.size:
            page, its_salt = _FRAME_HEADER.unpack(file.read(_FRAME_HEADER.size))
            if its_salt != salt:
                break
            _, *its_stamps = _HEADER.unpack(file.read(_HEADER.size))
            stamps.update(its_stamps if page == 1 else ())
            file.seek(page_size - _HEADER.size, 1)
    # Other programs do not stamp, so their logs may have no say.
    return mode == 2 and (stamp in stamps or not stamps)


def _journal_continues(log: Path, header: bytes) -> bool:
    """Only another program makes a rollback journal, and it leaves the stamps as they are."""
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as journal:
        start = journal.find(_MAGIC)
        if not 0 <= start <= len(journal) - _HEADER.size:
            return bool(_HEADER.unpack(header)[0] != 2)
        return _HEADER.unpack_from(journal, start)[1:] == _HEADER.unpack(header)[1:]
