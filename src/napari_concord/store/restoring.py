"""Putting a backup in a study's place, and keeping what it replaces."""

import time
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.files import replacing
from napari_concord.model.places import long_path
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import schema
from napari_concord.store.backups import backup_folder, keep_backup, new_backup_path, write_backup
from napari_concord.store.checking import file_problems
from napari_concord.store.database import Database, is_study, is_url, new_database
from napari_concord.store.events import record
from napari_concord.store.stale_logs import LOG_SUFFIXES, unused
from napari_concord.store.study import Study
from napari_concord.store.table_copy import copy_tables

_LET_GO_WAIT_S = 2


@dataclass(frozen=True)
class Restore(Event):
    action = "restore"
    backup: str


def restore_backup(
    backup: str | Path, target: str | Path | Study, progress: Progress = no_progress
) -> Path | None:
    """Returns where the replaced study was kept; None if there was none."""
    if is_url(backup) or not long_path(backup).is_file():
        raise ConcordError("There is no such backup file. Name the backup first, then the study.")
    location = target.location if isinstance(target, Study) else target
    if not is_url(location) and long_path(location).exists():
        if long_path(location).samefile(long_path(backup)):
            raise ConcordError(f"{backup} is the study itself. Choose one of its backups.")
        if long_path(location).is_dir() or not is_study(location):
            raise ConcordError(f"{location} is not a study, so it was not replaced.")
    with ExitStack() as closer:
        source = closer.enter_context(Study(backup, read_only=True))
        if problems := file_problems(source):
            raise ConcordError(f"{backup} is itself damaged. Choose another backup.", problems[0])
        study = target if isinstance(target, Study) else _opened(target, closer)
        if study and not file_problems(study):
            return _replace_rows(source, study, progress)
        if study:
            _check_same_study(source, study)
        if not is_url(location):
            return _replace_file(source, long_path(location).resolve(), study, progress)
        with source.connection() as rows, new_database(location) as db:
            copy_tables(rows, db, schema.metadata.sorted_tables, progress)
        return None


def _opened(location: str | Path, closer: ExitStack) -> Study | None:
    """None for an empty database, and for a file that is missing or too damaged to open."""
    if is_url(location):
        with closing(Database(location)) as server, server.transaction(write=False) as db:
            if not sa.inspect(db).get_table_names():
                return None
        return closer.enter_context(Study(location))
    with suppress(ConcordError, sa.exc.SQLAlchemyError):
        return closer.enter_context(Study(location))
    return None


def _check_same_study(source: Study, study: Study) -> None:
    # Damage to the id itself changes a digit or two, where another study's has few in common.
    if sum(a == b for a, b in zip(source.uuid, str(study.uuid), strict=False)) < 24:
        raise ConcordError(f"{source.label} is a backup of another study than {study.label}.")


def _replace_rows(source: Study, study: Study, progress: Progress) -> Path:
    """In one transaction, so that open windows follow and no click falls between the two steps."""
    _check_same_study(source, study)
    tables = schema.metadata.sorted_tables
    with study.transaction() as db, source.connection() as rows:
        study.database.lock_out_writers()
        kept, revision = keep_backup(study, "before-restoring", progress), study.revision()
        for table in reversed(tables):
            db.execute(table.delete())
        copy_tables(rows, db, tables, progress)
        # Other windows learn of a change from the count of events, so it must not come out equal.
        for _ in range(2 if study.revision() + 1 == revision else 1):
            record(study, Restore(Path(source.label).name))
        progress(1, 1)
    return kept


def _replace_file(
    source: Study, path: Path, study: Study | None, progress: Progress
) -> Path | None:
    """SQLite cannot be trusted to write to a damaged file, so it is moved away whole."""
    files = [Path(f"{path}{suffix}") for suffix in ("", *LOG_SUFFIXES)]
    kept = new_backup_path(backup_folder(path), "damaged") if any(map(Path.exists, files)) else None
    with ExitStack() as held, replacing(path, over_work=True) as draft:
        write_backup(source.database, draft, progress)
        held.enter_context(study.database.let_go() if study else nullcontext())
        give_up = time.monotonic() + _LET_GO_WAIT_S
        while True:
            try:
                with unused(path) if path.exists() else nullcontext():
                    for file in filter(Path.exists, files):
                        file.rename(f"{kept}{file.name.removeprefix(path.name)}")
                return kept
            except (BlockingIOError, PermissionError) as error:
                if time.monotonic() > give_up:
                    raise ConcordError(
                        f"{path} is damaged, and is read-only or open in another window or "
                        "program. Close that, and restore again."
                    ) from error
                time.sleep(0.1)
