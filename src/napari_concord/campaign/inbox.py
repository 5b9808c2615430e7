"""A folder whose results files are merged as they arrive."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_concord.campaign.merging import Merged, results_in
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.store import Study
from napari_concord.store.database import StoreError
from napari_concord.store.postgres import local_folder


@dataclass(frozen=True)
class Arrival:
    path: Path
    merged: Merged | None  # None if the file was refused
    refusal: str = ""


def watched_folder(study: Study) -> Path | None:
    """The inbox that this computer was watching when the study was last open."""
    with suppress(OSError):
        return Path(_note(study).read_text(encoding="utf-8"))
    return None


def set_watched_folder(study: Study, folder: Path | None) -> None:
    if folder is None:
        _note(study).unlink(missing_ok=True)
        return
    with replacing(_note(study)) as draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(str(folder.absolute()), encoding="utf-8")


def _note(study: Study) -> Path:
    """Copies of a study share its uuid, and a backup that is opened must not take in files."""
    place = hashlib.sha256(os.fsencode(study.location)).hexdigest()[:16]
    return local_folder(study.uuid) / f"inbox-{place}.v1.txt"


class Inbox:
    """Files are left where they are, and each is merged or refused on its own."""

    def __init__(self, folder: str | Path, merge: Callable[[Path], Merged]) -> None:
        self.folder = Path(folder)
        self.refused: dict[Path, str] = {}  # the files there now that could not be merged, and why
        self._merge_file = merge
        self._tried: dict[Path, tuple[int, int]] = {}

    def check(self, progress: Progress = no_progress) -> list[Arrival]:
        """Merge what is new or has changed, as a half-copied file does once it is whole."""
        stamps = {}
        for path in results_in(self.folder):
            with suppress(OSError):  # moved away meanwhile
                stat = path.stat()
                stamps[path] = stat.st_size, stat.st_mtime_ns
        changed = [path for path, stamp in stamps.items() if self._tried.get(path) != stamp]
        arrivals = []
        for path in tracked(changed, progress):
            arrivals.append(self._merge(path))
            self._tried[path] = stamps[path]
        refused = self.refused | {each.path: each.refusal for each in arrivals}
        self.refused = {path: why for path, why in refused.items() if why and path in stamps}
        return arrivals

    def _merge(self, path: Path) -> Arrival:
        try:
            return Arrival(path, self._merge_file(path))
        except StoreError:
            raise  # no fault of the file's, which is tried again next time
        except ConcordError as error:
            return Arrival(path, None, message_of(error))
