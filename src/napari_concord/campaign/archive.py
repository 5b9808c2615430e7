"""The container of packets and results: a ZIP file with an index of checksums."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_name
from napari_concord.model.places import long_path

PACKET_SUFFIX, RESULTS_SUFFIX = ".concord-packet", ".concord-results"
VERSION = 2  # in version 1, which is still read, points had no checksum of their own
MAX_MEMBERS = 50_000
MANIFEST = "manifest.json"

_INDEX = "concord.json"
_MAX_JSON_BYTES = 32 * 2**20
_MAX_HELD_BYTES = 2**30  # all but the patches' pictures, which never are in memory together
_MEMBER_NAME = re.compile(r"[a-z]+(/[0-9a-f]{1,32})?\.[a-z]+")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, OSError, RuntimeError,
)  # fmt: skip

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Format:
    name: str
    noun: str
    max_bytes: int  # unpacked
    max_member_bytes: int
    remedy: str  # for a damaged file
    use: str  # what to do with one that was offered in the wrong place


PACKET = Format(
    "concord-packet",
    "packet",
    16 * 2**30,
    256 * 2**20,
    "Copy it again, or ask the study's lead for a new one",
    "An annotator opens it in the window, and sends back what Save results writes",
)
RESULTS = Format(
    "concord-results",
    "results file",
    2**30,
    _MAX_JSON_BYTES,
    "Wait until it is copied, or ask the annotator to save results again",
    "Send it to the study's lead, who merges it",
)


class _Label(BaseModel):
    """The part of the index that every version keeps."""

    format: str
    version: int


class _Index(_Label):
    sha256: dict[str, str]


class Writer:
    """Members carry no time, owner or other trace of where they come from."""

    def __init__(self, file: zipfile.ZipFile, format: Format) -> None:
        self._file, self._format = file, format
        self._sums: dict[str, str] = {}
        self._bytes = self._held_bytes = 0

    def add(self, name: str, content: bytes) -> None:
        self._bytes += len(content)
        self._held_bytes += len(content) * _is_held(name)
        limit = _passed_limit(self._format, len(self._sums) + 2, self._bytes, self._held_bytes)
        if limit := limit or _passed_member_limit(self._format, name, len(content)):
            raise ConcordError(
                f"The {self._format.noun} would be past the limit of {limit}. "
                "Put fewer patches in each packet."
            )
        self._sums[name] = hashlib.sha256(content).hexdigest()
        method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
        self._file.writestr(zipfile.ZipInfo(name), content, method)

    def finish(self, manifest: BaseModel) -> str:
        """Returns the digest that stands for the whole content."""
        self.add(MANIFEST, manifest.model_dump_json().encode())
        index = {"format": self._format.name, "version": VERSION, "sha256": self._sums}
        content = json.dumps(index).encode()
        self._file.writestr(zipfile.ZipInfo(_INDEX), content, zipfile.ZIP_DEFLATED)
        return hashlib.sha256(content).hexdigest()


@contextmanager
def writing(path: Path, format: Format) -> Iterator[Writer]:
    with zipfile.ZipFile(path, "w") as file:
        yield Writer(file, format)


class Reader:
    """Hands out only members that match their checksums. No member's name is used as a path."""

    def __init__(self, path: Path, file: zipfile.ZipFile, format: Format) -> None:
        self.path, self._file, self._format = path, file, format
        names = file.namelist()
        if _INDEX not in names:
            raise ConcordError(f"{path} is not a Concord {format.noun}.")
        content = self._unpack(_INDEX)
        self._check_format(self._parse(_INDEX, content, _Label))
        self._check_members()
        index = self._parse(_INDEX, content, _Index)
        if sorted(names) != sorted([*index.sha256, _INDEX]):
            raise self.damaged("parts were added or removed")
        self._sums = index.sha256
        self.digest = hashlib.sha256(content).hexdigest()

    def damaged(self, cause: str) -> ConcordError:
        return _damaged(self.path, self._format, cause)

    def read(self, name: str) -> bytes:
        if name not in self._sums:
            raise self.damaged(f"{name} is missing")
        content = self._unpack(name)
        if hashlib.sha256(content).hexdigest() != self._sums[name]:
            raise self.damaged(f"{name} does not match its checksum")
        return content

    def load(self, name: str, model: type[Model]) -> Model:
        return self._parse(name, self.read(name), model)

    def _check_format(self, index: _Label) -> None:
        wanted = self._format
        if index.format != wanted.name:
            other = next((each for each in (PACKET, RESULTS) if each.name == index.format), None)
            hint = f" It is a {other.noun}. {other.use}." if other else ""
            raise ConcordError(f"{self.path} is not a Concord {wanted.noun}.{hint}")
        if index.version > VERSION:
            raise ConcordError(
                f"{self.path} is from a newer version (format {index.version}; this version reads "
                f"up to {VERSION}). Upgrade napari-concord to open it."
            )

    def _check_members(self) -> None:
        members = self._file.infolist()
        size = sum(each.file_size for each in members if each.filename != _INDEX)
        held = sum(each.file_size for each in members if _is_held(each.filename))
        if limit := _passed_limit(self._format, len(members), size, held):
            raise self._oversized(limit)
        for each in members:
            if not _MEMBER_NAME.fullmatch(each.filename):
                raise self.damaged(f"it holds the forbidden path {each.filename[:80]!r}")

    def _oversized(self, limit: str) -> ConcordError:
        return self.damaged(f"it unpacks past the limit of {limit}")

    def _unpack(self, name: str) -> bytes:
        member = self._file.getinfo(name)
        if limit := _passed_member_limit(self._format, name, member.file_size):
            raise self._oversized(limit)
        if member.compress_type not in _METHODS:
            raise self.damaged(f"{name} was packed by another program")
        try:
            with self._file.open(member) as stream:
                # With a size, no more than that is ever inflated, whatever the stream holds.
                return stream.read(member.file_size + 1)
        except _ZIP_ERRORS as error:
            raise self.damaged(f"{name} cannot be unpacked") from error

    def _parse(self, name: str, content: bytes, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(content)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = "/".join([name, *map(str, first["loc"])])[:120]
            raise self.damaged(f"{place}: {first['msg']}") from error


@contextmanager
def reading(path: Path, format: Format) -> Iterator[Reader]:
    try:
        stream = long_path(path).open("rb")
    except OSError as error:
        raise ConcordError(f"Cannot read {path}: {error.strerror}.") from error
    with stream:
        if not b"PK".startswith(stream.read(2)):
            raise ConcordError(f"{path} is not a Concord {format.noun}. {format.remedy}.")
        try:
            file = zipfile.ZipFile(stream)
        except _ZIP_ERRORS as error:
            raise _damaged(path, format, "its end is missing or unreadable") from error
        yield Reader(path, file, format)


def is_archive(path: str | Path) -> bool:
    """Whether a file is a packet or results, under whatever name."""
    with suppress(*_ZIP_ERRORS), zipfile.ZipFile(long_path(Path(path))) as file:
        return _INDEX in file.namelist()
    return False


def file_stem(rater: str) -> str:
    """The start of a file's name, short enough for any disk."""
    return file_name(rater).encode()[:150].decode(errors="ignore")


def _damaged(path: Path, format: Format, cause: str) -> ConcordError:
    return ConcordError(f"{path} is incomplete or altered: {cause}. {format.remedy}.")


def _is_held(name: str) -> bool:
    return name != _INDEX and not name.startswith("patches/")


def _passed_limit(format: Format, members: int, size_bytes: int, held_bytes: int) -> str:
    if members > MAX_MEMBERS:
        return f"{MAX_MEMBERS:,} parts"
    if size_bytes > format.max_bytes:
        return _size(format.max_bytes)
    return f"{_size(_MAX_HELD_BYTES)} beside its patches" if held_bytes > _MAX_HELD_BYTES else ""


def _passed_member_limit(format: Format, name: str, size_bytes: int) -> str:
    limit = _MAX_JSON_BYTES if name.endswith(".json") else format.max_member_bytes
    return f"{_size(limit)} for one part" if size_bytes > limit else ""


def _size(size_bytes: int) -> str:
    return f"{size_bytes // 2**30} GiB" if size_bytes >= 2**30 else f"{size_bytes // 2**20} MiB"
