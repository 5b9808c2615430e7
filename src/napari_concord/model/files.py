"""Writing output so that a failure leaves the old file as it was, and no work is replaced."""

import os
import platform
import re
import secrets
import shutil
import sys
import time
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_replaceable
from napari_concord.model.places import long_path

_DRAFT_START = ".concord-draft-"
_DRAFT = re.compile(re.escape(_DRAFT_START) + r"(?P<computer>[0-9a-f]{8})-(?P<pid>[0-9]{1,9})-")
_ABANDONED_S = 7 * 24 * 3600  # for another computer's draft, whose process cannot be asked after
_IN_USE_WAIT_S = 2
_IN_USE = (5, 32)  # Windows' "access is denied" and "sharing violation"
_NUMBER = "%7E"  # a tilde, which `file_name` itself never escapes
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


@contextmanager
def replacing(path: Path, *, over_work: bool = False) -> Iterator[Path]:
    """Yield a hidden neighbour to write to, which becomes `path` only if all goes well.

    A study, a packet or the like at `path` is refused, unless `over_work` is asked for.
    """
    if not over_work:
        check_replaceable(path)
    with _drafting(path, long_path(path.parent), path.suffix) as draft:
        yield draft
        if not over_work:
            check_replaceable(path, draft)
        durable = not _is_in_draft(path)
        if durable:
            _flush(draft, os.O_RDWR)
        put_in_place(draft, path)
        if durable:
            with suppress(OSError):  # Windows and some network drives cannot flush a folder
                _flush(path.parent, os.O_RDONLY)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a folder. One in use is refused: someone may be working in it."""
    check_replaceable(path)
    target = long_path(path.resolve(), always=True)
    with _drafting(path, target.parent) as draft:
        if target.is_dir():
            _clear_drafts(target)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ConcordError(
                f"This export needs a folder of its own, but {path} already exists. "
                "Choose a new name, or remove it."
            )
        draft.mkdir()
        yield draft
        if target.exists():
            target.rmdir()
        put_in_place(draft, target)


def put_in_place(draft: Path, path: Path) -> None:
    """Windows refuses while either is open, as a new file is for a moment in a virus scanner."""
    give_up = time.monotonic() + _IN_USE_WAIT_S
    while True:
        try:
            long_path(draft).replace(long_path(path))
            return
        except OSError as error:
            if getattr(error, "winerror", None) not in _IN_USE or path.is_dir():
                raise
            if time.monotonic() > give_up:
                why = "It is open in another program, or read-only. Close it there and try again"
                raise PermissionError(error.errno, why) from error
        time.sleep(0.05)


@contextmanager
def _drafting(path: Path, folder: Path, suffix: str = "") -> Iterator[Path]:
    """A draft's name says which process writes it, so that the next can tell if it was left."""
    if not _is_in_draft(path):
        _clear_drafts(folder)
    draft = folder / f"{_DRAFT_START}{_computer()}-{os.getpid()}-{secrets.token_hex(4)}{suffix}"
    try:
        yield draft
    except OSError as error:
        raise ConcordError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        _remove(draft)


def _computer() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _is_in_draft(path: Path) -> bool:
    return any(part.startswith(_DRAFT_START) for part in path.parts)


def _clear_drafts(folder: Path) -> None:
    with suppress(OSError):
        for draft in list(folder.glob(f"{_DRAFT_START}*")):
            with suppress(OSError):
                if _is_abandoned(draft):
                    _remove(draft)


def _is_abandoned(draft: Path) -> bool:
    import psutil  # seldom needed

    if not (writer := _DRAFT.match(draft.name)):
        return False
    if writer["computer"] == _computer():
        return not psutil.pid_exists(int(writer["pid"]))
    return time.time() - draft.lstat().st_mtime > _ABANDONED_S


def _remove(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink()


def _flush(path: Path, mode: int) -> None:
    """Or a power cut could keep the new name and lose what it names."""
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync stops at the disk's cache
            import fcntl

            with suppress(OSError):  # not every file system offers it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def file_name(name: str) -> str:
    """A user's name as one path component that any system takes; `name_in` restores it."""
    escaped = _escaped(name)
    if _WINDOWS_DEVICE.match(escaped):
        escaped = f"%{ord(escaped[0]):X}{escaped[1:]}"
    if escaped.endswith((".", " ")):  # which Windows would drop
        escaped = f"{escaped[:-1]}%{ord(escaped[-1]):X}"
    return escaped


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Each one's `file_name`, numbered if Windows or macOS would take it for an earlier one's."""
    seen: Counter[str] = Counter()
    parts = {}
    for name in dict.fromkeys(names):
        part = file_name(name)
        seen[key := unicodedata.normalize("NFD", part.upper().casefold())] += 1
        parts[name] = part if seen[key] == 1 else f"{part}{_NUMBER}{seen[key]}"
    return parts


def name_in(part: str) -> str:
    """Undo `file_name` or `file_names`, but leave a percent sign that no version of them wrote."""
    unnumbered = re.sub(rf"(?<=.){_NUMBER}[0-9]+$", "", part)
    name = unquote(unnumbered)
    return name if unnumbered in (file_name(name), _escaped(name)) else part


def _escaped(name: str) -> str:
    escaped = "".join(c if c.isalnum() or c in " -_.()+," else quote(c, safe="") for c in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped
