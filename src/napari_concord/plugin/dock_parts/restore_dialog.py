"""Choosing a backup to put in a study's place."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from napari_concord.api.study_base import StudyBase, store_of
from napari_concord.api.upkeep import restore
from napari_concord.model.errors import ConcordError
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import button, row
from napari_concord.store.backups import backup_folder, backups_in, reason_of
from napari_concord.store.database import STUDY_SUFFIX

_INTRO = (
    "The study goes back to how it was at that time, for everyone who works in it. "
    "What it holds now is kept as another backup."
)


class RestoreDialog(FormDialog):
    """For the open study, or for a file that would not open. `on_done` gets what to say."""

    def __init__(
        self,
        context: WindowContext,
        study: StudyBase | Path,
        on_done: Callable[[str], object],
        problem: str = "",
    ) -> None:
        super().__init__(context, "Restore a backup", "Restore", f"{problem} {_INTRO}".strip())
        self._study, self._on_done = study, on_done
        own = study.resolve() if isinstance(study, Path) else store_of(study)
        folder = backup_folder(own if isinstance(own, Path) else own.path or own.uuid)
        self._start = folder if folder.is_dir() else files.home_of(self.workspace)
        whole = [path for path in backups_in(folder) if reason_of(path) != "damaged"]
        self.backups = fields.choice([(_described(path), str(path)) for path in whole])
        self.other = button("Another file…", self._choose_another)
        line = row(self.backups, self.other)
        line.layout().setStretch(0, 1)
        self.form.addRow("Backup", line)
        self.submit = self._restore

    def _choose_another(self) -> None:
        if path := files.choose_file(self, "The backup", self._start, {"Studies": [STUDY_SUFFIX]}):
            self.backups.insertItem(0, path.name, str(path))
            self.backups.setCurrentIndex(0)

    def _restore(self) -> None:
        if not (backup := self.backups.currentData()):
            raise ConcordError("No backups were kept here. Choose one with “Another file…”.")

        def finish(kept: Path | None) -> None:
            self._on_done(
                "Restored the study." + f" What it replaced is kept as {kept}." * bool(kept)
            )

        self.run("Restoring…", lambda _: restore(backup, self._study), finish)


def _described(backup: Path) -> str:
    made = datetime.fromtimestamp(backup.stat().st_mtime)
    return f"{made:%a %d %b %Y, %H:%M} · {reason_of(backup).replace('-', ' ')}"
