"""What an output must never be written over."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.model.places import can_write_in, long_path

# os.path's tests are used throughout, since pathlib's raise on an overlong name.
# ruff: noqa: PTH110, PTH112, PTH113, PTH202


class Work(StrEnum):
    """The kinds of file that hold work which cannot be made again."""

    STUDY = "a study"
    SIDE_FILE = "part of a study"
    PACKET = "a packet"
    IMAGE = "an image"
    IMAGE_PART = "part of an image"
    RESULTS = "a results file"
    MODEL = "a model"


_RENEWED = (Work.RESULTS, Work.MODEL)  # a newer one of the same kind may take its place
_SIDE_FILE = re.compile(r"(.+)-(wal|shm|journal)", re.IGNORECASE)
_BY_SUFFIX = {
    ".concord": Work.STUDY,
    ".concord-packet": Work.PACKET,
    ".concord-results": Work.RESULTS,
    ".safetensors": Work.MODEL,
    ".vms": Work.IMAGE,  # these two slides begin with a text file
    ".vmu": Work.IMAGE,
}
_BY_START = {
    rb"SQLite format 3\0": Work.STUDY,
    rb"\x37\x7f\x06[\x82\x83]|\xd9\xd5\x05\xf9\x20\xa1\x63\xd7": Work.SIDE_FILE,
    rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|.{128}DICM": Work.IMAGE,
    rb".{4}\0{4}\{": Work.MODEL,
}
_ARCHIVES = {"concord-packet": Work.PACKET, "concord-results": Work.RESULTS}
_MAX_INDEX_BYTES = 32 * 2**20


def check_output(
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    suffixes: Collection[str] | None = None,
) -> None:
    """Refuse, before the work begins, an output that would replace work or one of `inputs`.

    Of a folder among the inputs, the files with these `suffixes` count, or else all. An input that
    is no path, such as a table in memory or None, is passed over.
    """
    path = Path(path)
    work = _work_at(path)
    if work and not (work in _RENEWED and _BY_SUFFIX.get(path.suffix.lower()) == work):
        raise _refusal(path, work)
    if os.path.isfile(reached := long_path(path)):
        for file in _files(inputs, suffixes):
            with suppress(OSError, ValueError):
                if reached.samefile(long_path(file)):
                    raise _refusal(path, "one of the files to read")


def check_writable(path: Path) -> None:
    """Refuse, before the work begins, a place where no file can be written."""
    whole = long_path(path)
    if os.path.isdir(whole):
        raise ConcordError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.path.isdir(whole.parent):
        raise ConcordError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not can_write_in(whole.parent):
        raise ConcordError(f"Cannot write {path}. Name a file in a folder that you can write to.")


def check_replaceable(path: Path, draft: Path | None = None) -> None:
    """Refuse to put `draft` in place of work; with no draft yet, whatever it will hold."""
    work = _work_at(path)
    if work and (work not in _RENEWED or (draft and _by_content(draft) != work)):
        raise _refusal(path, work)


def _refusal(path: Path, what: str) -> ConcordError:
    return ConcordError(f"{path} is {what}, so it was not replaced. Write to another name.")


def _files(inputs: Iterable[object], suffixes: Collection[str] | None) -> Iterator[Path]:
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            yield Path(given)
            for folder, _, names in os.walk(Path(given)):
                files = (Path(folder, name) for name in names)
                yield from (f for f in files if suffixes is None or f.suffix.lower() in suffixes)


def _work_at(path: Path) -> str | None:
    real = Path(os.path.realpath(long_path(path)))
    # SQLite would take even a new file of such a name for its own.
    if (side := _SIDE_FILE.fullmatch(real.name)) and _kind(real.with_name(side[1])) == Work.STUDY:
        return Work.SIDE_FILE
    if not os.path.exists(real) or os.path.isdir(real):
        return None
    if not os.path.isfile(real):
        return "no ordinary file"
    in_zarr = any(folder.suffix.lower() == ".zarr" for folder in real.parents)
    if in_zarr or os.path.exists(real.with_name("Slidedat.ini")):
        return Work.IMAGE_PART
    return _kind(real)


def _kind(path: Path) -> Work | None:
    """The suffix speaks for a file that is too damaged to speak for itself."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return None
    named = _BY_SUFFIX.get(path.suffix.lower())
    return named if named == Work.STUDY else _by_content(path) or named


def _by_content(path: Path) -> Work | None:
    unreadable = (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zlib.error)
    with suppress(zipfile.BadZipFile, *unreadable), path.open("rb") as file:
        start = file.read(132)
        if start.startswith(b"PK"):
            with zipfile.ZipFile(file) as archive, archive.open("concord.json") as index:
                return _ARCHIVES[json.loads(index.read(_MAX_INDEX_BYTES))["format"]]
        return next((w for p, w in _BY_START.items() if re.match(p, start, re.DOTALL)), None)
    return None
