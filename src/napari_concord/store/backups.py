"""Backups of a study that may be in use: those asked for, and those kept without asking."""

import shutil
import threading
import time
import weakref
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.places import long_path
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import schema
from napari_concord.store.database import STUDY_SUFFIX, Database, is_url, new_database
from napari_concord.store.postgres import local_folder
from napari_concord.store.records import Records
from napari_concord.store.table_copy import copy_tables

ROLLING = "automatic"
_EVERY_S = 600
_IDLE_S = 5
_LOOK_EVERY_S = 2.0
_NEWEST_KEPT = 3  # rolling backups, besides the last of each of as many earlier days
_BEFORE_MERGES_KEPT = 5
_QUICK_BYTES = 100 * 2**20  # a file of this size is copied without a noticeable wait


def back_up(study: Records, path: str | Path, progress: Progress = no_progress) -> None:
    """Write the study as it is now to a new file. Image paths stay as they are."""
    if study.database.is_blind:
        raise ConcordError("An annotator's login cannot back the study up. Ask its lead.")
    if is_url(path) or long_path(path).exists():
        raise ConcordError("A backup goes to a file that does not exist yet. Choose a new name.")
    write_backup(study.database, Path(path), progress)


def keep_backup(study: Records, reason: str, progress: Progress = no_progress) -> Path:
    """Back up to the study's folder of backups. `reason` is like "before-merging-raters".

    It holds what was last committed. So inside a transaction, it is the state before that.
    """
    folder = backup_folder(study.path or study.uuid)
    write_backup(study.database, path := new_backup_path(folder, reason), progress)
    for old in backups_in(folder, "before-merging-*")[_BEFORE_MERGES_KEPT:]:
        _delete(old)
    return path


def backup_folder(file_or_uuid: Path | str) -> Path:
    """Beside a study's file. For a study on PostgreSQL, on this computer."""
    if isinstance(file_or_uuid, Path):
        return long_path(f"{file_or_uuid}-backups")
    return local_folder(file_or_uuid) / "backups"


def backups_in(folder: Path, reason: str = "*") -> list[Path]:
    """Newest first."""
    found = folder.glob(f"????-??-??-??????-{reason}{STUDY_SUFFIX}")
    return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path.name), reverse=True)


def reason_of(backup: Path) -> str:
    return backup.stem.split("-", 4)[-1]


def new_backup_path(folder: Path, reason: str) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot keep a backup in {folder}: {error.strerror}.") from error
    moment = time.time()
    while True:
        path = folder / f"{datetime.fromtimestamp(moment):%Y-%m-%d-%H%M%S}-{reason}{STUDY_SUFFIX}"
        if not path.exists():
            return path
        moment += 1


def write_backup(database: Database, path: Path, progress: Progress = no_progress) -> None:
    """Through a connection of its own, and in whichever format version the study has."""
    if database.file:
        with (
            replacing(path) as draft,
            database.explaining(),
            closing(database.file.connect()) as source,
        ):
            source.copy_to(str(draft.resolve()), progress)
        return
    with (
        closing(Database(database.label)) as server,
        server.transaction(write=False) as rows,
        new_database(path) as target,
    ):
        present = set(sa.inspect(rows).get_table_names())
        tables = [table for table in schema.metadata.sorted_tables if table.name in present]
        copy_tables(rows, target, tables, progress)
        target.execute(schema.version.update().values(version_num=server.version()))


class RollingBackups:
    """Backs up a study's file in a pause after work. It gives way as soon as work goes on."""

    def __init__(self, database: Database) -> None:
        assert database.path
        self._database, self._path = weakref.ref(database), long_path(database.path)
        self._folder = backup_folder(self._path)
        self._opened_ns = self._path.stat().st_mtime_ns
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="concord-backups", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A command never pauses, so it ends with the backup, if that is quick."""
        self._stopped.set()
        self._thread.join()
        database = self._database()
        if database and database.file and not database.file.was_replaced:
            database.file.close()  # which moves the last of the log into the file
            with suppress(OSError, ValueError, ConcordError):
                is_quick = self._path.stat().st_size <= _QUICK_BYTES
                if is_quick and self._is_due() and not _is_new(database):
                    self._roll(no_progress)

    def _run(self) -> None:
        while not self._stopped.wait(_LOOK_EVERY_S) and self._database():
            with suppress(OSError, Cancelled):
                if time.time() - self._path.stat().st_mtime >= _IDLE_S and self._is_due():
                    try:
                        self._give_way(0, 0)
                        self._roll(self._give_way)
                    except ConcordError:  # such as a full disk, which the next click reports
                        self._stopped.wait(_EVERY_S)

    def _is_due(self) -> bool:
        file, newest = self._path.stat(), backups_in(self._folder)[:1]
        last_s = newest[0].stat().st_mtime if newest else 0
        return (
            file.st_mtime_ns != self._opened_ns
            and last_s < min(file.st_mtime, time.time() - _EVERY_S)
            and shutil.disk_usage(self._path.parent).free > 3 * file.st_size  # room to work on
        )

    def _give_way(self, _done: int, _total: int) -> None:
        """A long read would keep new clicks in the log, and compete with them for the disk."""
        log = Path(f"{self._path}-wal")
        if self._stopped.is_set() or (log.exists() and log.stat().st_size):
            raise Cancelled

    def _roll(self, progress: Progress) -> None:
        if database := self._database():
            write_backup(database, new_backup_path(self._folder, ROLLING), progress)
            rolling = backups_in(self._folder, ROLLING)
            last_of_day = {path.name[:10]: path for path in reversed(rolling)}
            days = sorted(last_of_day)[-_NEWEST_KEPT - 1 :]
            for old in set(rolling[_NEWEST_KEPT:]) - {last_of_day[day] for day in days}:
                _delete(old)


def _is_new(database: Database) -> bool:
    """A study that is being set up gets its first backup when the next would be due."""
    first = sa.select(schema.event.c.at_utc).order_by(schema.event.c.id).limit(1)
    with database.transaction(write=False) as db:
        begun = db.scalar(first)
    return begun is None or time.time() - begun.timestamp() < _EVERY_S


def _delete(backup: Path) -> None:
    """One that has a log beside it has been opened, and someone may be working in it."""
    if not Path(f"{backup}-wal").exists():
        with suppress(OSError):
            backup.unlink()
