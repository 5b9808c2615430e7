"""Writing output so that a failure leaves the old file as it was, and no work is replaced."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_replaceable

_DRAFT_START = ".concord-draft-"
_DRAFT = re.compile(re.escape(_DRAFT_START) + r"(?P<computer>[0-9a-f]{8})-(?P<pid>[0-9]{1,9})-")
_ABANDONED_S = 7 * 24 * 3600  # for another computer's draft, whose process cannot be asked after
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


@contextmanager
def replacing(path: Path, *, over_work: bool = False) -> Iterator[Path]:
    """Yield a hidden neighbour to write to, which becomes `path` only if all goes well.

    A study, a packet or the like at `path` is refused, unless `over_work` is asked for.
    """
    if not over_work:
        check_replaceable(path)
    with _drafting(path, path.parent, path.suffix) as draft:
        yield draft
        if not over_work:
            check_replaceable(path, draft)
        durable = not _is_in_draft(path)
        if durable:
            _flush(draft, os.O_RDWR)
        draft.replace(path)
        if durable:
            with suppress(OSError):  # Windows and some network drives cannot flush a folder
                _flush(path.parent, os.O_RDONLY)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a folder. One in use is refused: someone may be working in it."""
    check_replaceable(path)
    target = path.resolve()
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
        draft.rename(target)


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


def name_in(part: str) -> str:
    """Undo `file_name`, but leave a percent sign that no version of it wrote."""
    name = unquote(part)
    return name if part in (file_name(name), _escaped(name)) else part


def _escaped(name: str) -> str:
    escaped = "".join(c if c.isalnum() or c in " -_.()+," else quote(c, safe="") for c in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped
