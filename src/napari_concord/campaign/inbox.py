"""A folder whose results files are merged as they arrive."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_concord.campaign.merging import Merged, merge_results, results_in
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.study import Study
from napari_concord.study.database import StoreError


@dataclass(frozen=True)
class Arrival:
    path: Path
    merged: Merged | None  # None if the file was refused
    refusal: str = ""


class Inbox:
    """Files are left where they are, and each is merged or refused on its own."""

    def __init__(self, study: Study, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.refused: dict[Path, str] = {}  # the files there now that could not be merged, and why
        self._study = study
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
            return Arrival(path, merge_results(self._study, [path]))
        except StoreError:
            raise  # no fault of the file's, which is tried again next time
        except ConcordError as error:
            return Arrival(path, None, str(error))
