"""Releases: frozen copies of a study and of what was made from it, each under one digest.

The digest is the SHA-256 of the manifest, a JSON text that holds the SHA-256 of every part. The
part `STUDY` is a study's file, so whichever version can open old studies can open a release.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import sqlalchemy as sa

from napari_concord.model.entities import Image, Kind, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.names import folded, unknown_name
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.version import __version__
from napari_concord.store import schema
from napari_concord.store.database import RESTORE_IT, Damaged, new_database
from napari_concord.store.events import entries, record
from napari_concord.store.prefill import Learned
from napari_concord.store.study import Study
from napari_concord.store.table_copy import copy_tables

VERSION = 1
STUDY, REPORT, TABLES = "study.concord", "report.html", "tables"  # parts, and a folder of them
_FORMAT = "concord-release"
_CHUNK_BYTES = 4 * 2**20  # each row of a part is so many of its bytes, compressed by itself
_PART_NAME = re.compile(rf"({TABLES}/)?[\w-]+\.\w+")
_RELEASE, _PART = schema.release.c, schema.release_part.c


@dataclass(frozen=True)
class SignRelease(Event):
    action = "sign release"
    name: str
    digest: str


@dataclass(frozen=True)
class UseModel(Event):
    """The weights behind a model's readings. Its name as a rater holds only six digits."""

    action = "use model"
    rater_id: int
    checksum: str


@dataclass(frozen=True)
class StoredRelease:
    id: int
    name: str
    digest: str
    text: str  # the manifest

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if digest_of(self.text) != self.digest:
            raise self.altered("its manifest")
        manifest: dict[str, Any] = json.loads(self.text)
        if manifest["version"] > VERSION:
            raise ConcordError(
                f"The release '{self.name}' is from a newer version. Upgrade napari-concord."
            )
        if manifest["name"] != self.name:
            raise self.altered("its name")
        if not all(map(_PART_NAME.fullmatch, manifest["parts"])):  # they become files' names
            raise self.altered("its list of parts")
        return manifest

    def altered(self, what: str) -> Damaged:
        return Damaged(f"The release '{self.name}' is not as signed: {what} differs.", RESTORE_IT)


class FrozenStudy(Study):
    """A study's copy, to read. It finds the images where the living study now has them."""

    release: StoredRelease | None = None  # None until it is signed

    def __init__(self, file: Path, living: Study, label: str) -> None:
        super().__init__(file, living.actor, read_only=True)
        self.living, self.label = living, label

    @property
    def root(self) -> Path:
        return self.living.root

    def image_path(self, image: Image) -> Path:
        if moved := image.path and self._paths.get(image.id):
            image = replace(image, path=moved)
        return super().image_path(image)

    def transaction(self) -> NoReturn:
        raise self.refusal()

    def refusal(self) -> ConcordError:
        return ConcordError(f"{self.label} is frozen. Make changes in the study itself.")

    @contextmanager
    def reopened(self) -> Iterator[Study]:
        """Itself while it is open, and afterwards the same release anew."""
        if self.release is None or (self.path and self.path.exists()):
            yield self
            return
        with Study(self.living.location) as living, open_release(living, self.release) as again:
            yield again

    def close_with(self, more: ExitStack) -> None:
        """What its file rests on, to be let go after it."""
        more.push(self._closer)
        self._closer = more

    @cached_property
    def _paths(self) -> dict[int, str | None]:
        return {image.id: image.path for image in self.living.images()}


def digest_of(manifest: str) -> str:
    return hashlib.sha256(manifest.encode()).hexdigest()


def label_of(study_name: str, release_name: str) -> str:
    return f"{study_name}, release {release_name}"


def note_model(study: Study, rater_id: int, checksum: str) -> None:
    """Log, once, the checksum of a model whose readings the study stores."""
    used = UseModel(rater_id, checksum)
    if checksum and all(entry.event != used for entry in entries(study, UseModel)):
        record(study, used)


def version_notices(study: Study) -> list[str]:
    """For what is worked out anew from a release."""
    release = study.release if isinstance(study, FrozenStudy) else None
    if release is None or release.manifest["software"] == __version__:
        return []
    return [
        f"The release was signed with version {release.manifest['software']}. Its points, its "
        f"consensus and its own report are stored; all else is worked out by {__version__}."
    ]


def stored_releases(study: Study) -> list[StoredRelease]:
    """Oldest first."""
    with study.connection() as db:
        return [StoredRelease(*row) for row in db.execute(schema.release.select().order_by("id"))]


def release_named(study: Study, name: str) -> StoredRelease:
    known = {folded(each.name): each for each in stored_releases(study)}
    if folded(name) not in known:
        raise unknown_name(name, "release", (each.name for each in known.values()))
    return known[folded(name)]


def check_unused(study: Study, name: str) -> None:
    if any(folded(each.name) == folded(name) for each in stored_releases(study)):
        raise ConcordError(f"There is already a release '{name}'. A new one needs another name.")


def freeze(study: Study, file: Path, progress: Progress = no_progress) -> None:
    """Copy the study as it is at one moment, without its earlier releases."""
    apart = (schema.release, schema.release_part)
    tables = [table for table in schema.metadata.sorted_tables if table not in apart]
    with study.connection() as source, new_database(file) as target:
        study.refuse_damaged_rows()
        copy_tables(source, target, tables, progress)


def described(frozen: Study) -> dict[str, Any]:
    """What a manifest says of the study, for a reader who does not open it."""
    with frozen.connection():
        settings, raters = frozen.settings, frozen.raters()
        kinds = {each.id: each.kind for each in raters}
        every = frozen.readings(state=State.FINISHED, with_rejected=True)
        kept = [kinds[each.rater_id] for each in frozen.readings(state=State.FINISHED)]
        used = {entry.event.rater_id: entry.event.checksum for entry in entries(frozen, UseModel)}
        models = {each.name: used.get(each.id) for each in raters if each.kind == Kind.MODEL}
        models |= {entry.event.name: entry.event.checksum for entry in entries(frozen, Learned)}
        return {
            "study": frozen.uuid,
            "study_format": int(schema.VERSION),
            "software": __version__,
            "settings": {
                "anchor": frozen.anchor_name(),
                **{name: getattr(settings, name) for name in ("radius_um", "quorum", "round")},
            },
            "readings": {kind.value: kept.count(kind) for kind in Kind}
            | {"rejected": len(every) - len(kept)},
            "models": models,
        }


def add_release(
    study: Study, name: str, about: Mapping[str, Any], folder: Path, progress: Progress
) -> StoredRelease:
    """Store every file under `folder` as a part. The slow work comes before the study is locked."""
    files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    with scratch_folder() as scratch:
        parts: dict[str, str] = {}
        chunks: list[tuple[dict[str, Any], Path]] = []
        for part, path in tracked(files.items(), progress):
            digest = hashlib.sha256()
            with path.open("rb") as file:
                for number, chunk in enumerate(iter(partial(file.read, _CHUNK_BYTES), b"")):
                    digest.update(chunk)
                    (packed := scratch / str(len(chunks))).write_bytes(zlib.compress(chunk, 1))
                    chunks.append(({"name": part, "number": number}, packed))
            parts[part] = digest.hexdigest()
        signed = {
            "signed_by": study.actor,
            "signed_at_utc": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        manifest = {"format": _FORMAT, "version": VERSION, "name": name, **signed, **about}
        text = json.dumps(manifest | {"parts": parts}, indent=1) + "\n"
        row = {"name": name, "digest": digest_of(text), "manifest": text}
        with study.transaction() as db:
            check_unused(study, name)
            release_id = db.execute(
                schema.release.insert().returning(_RELEASE.id), row
            ).scalar_one()
            for place, packed in chunks:
                content = {"release_id": release_id, "content": packed.read_bytes()}
                db.execute(schema.release_part.insert(), place | content)
            record(study, SignRelease(name, row["digest"]))
            progress(1, 1)
    return StoredRelease(release_id, name, row["digest"], text)


def part_chunks(study: Study, release: StoredRelease, part: str) -> Iterator[bytes]:
    """It raises after the last, if they are not what was signed."""
    signed, digest = release.manifest["parts"][part], hashlib.sha256()
    own = (_PART.release_id == release.id) & (_PART.name == part)
    with study.connection() as db:
        numbers = db.scalars(sa.select(_PART.number).where(own).order_by(_PART.number)).all()
    for number in numbers:
        with study.connection() as db:
            packed = db.scalar(sa.select(_PART.content).where(own, _PART.number == number))
        try:
            chunk = zlib.decompressobj().decompress(packed, _CHUNK_BYTES)
        except (zlib.error, TypeError) as error:
            raise release.altered(part) from error
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != signed:
        raise release.altered(part)


def write_part(study: Study, release: StoredRelease, part: str, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(part_chunks(study, release, part))


def open_release(study: Study, release: StoredRelease) -> FrozenStudy:
    """Close it when done, which removes its temporary file."""
    with ExitStack() as closer:
        file = closer.enter_context(scratch_folder()) / STUDY
        write_part(study, release, STUDY, file)
        frozen = FrozenStudy(file, study, label_of(release.manifest["study_name"], release.name))
        frozen.release = release
        frozen.close_with(closer.pop_all())
    return frozen


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix="concord-release-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise ConcordError(
            f"A release needs room in the temporary folder: {error.strerror or error}."
        ) from error
