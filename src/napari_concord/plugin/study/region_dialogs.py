"""Taking regions from other tools' files, and writing them back."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QCheckBox, QLineEdit

from napari_concord.formats.region_files import REGION_FORMATS
from napari_concord.formats.registry import named
from napari_concord.model.words import counted
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields

REGION_FILES = {"Regions": [suffix for each in REGION_FORMATS for suffix in named(each).suffixes]}
_IMPORT_INTRO = (
    "The outlines say where to count and what to leave out, for every rater. "
    "Points outside are kept, and enter no count or score."
)
_EXPORT_INTRO = "The regions of several images are written as a folder, with a file for each."


class ImportRegionsDialog(FormDialog):
    def __init__(
        self, context: WindowContext, paths: Sequence[Path], on_done: Callable[[str], object]
    ) -> None:
        super().__init__(context, "Import regions", "Import", _IMPORT_INTRO)
        assert self.workspace.study
        self._paths, self._on_done = paths, on_done
        images = [(each.name, each.path or each.name) for each in self.workspace.study.images()]
        self.image = fields.choice([("As each file is named", None), *images])
        self.count_in = QLineEdit(placeholderText="Every other class; or names, with commas")
        self.leave_out = QLineEdit(placeholderText="Ignore*, Necrosis, Fold and the like; add more")
        self.replace = QCheckBox("Replace the regions that these images have")
        self.form.addRow("Image", self.image)
        self.form.addRow("Classes to count in", self.count_in)
        self.form.addRow("Classes to leave out", self.leave_out)
        self.form.addRow(self.replace)
        self.submit = self._import

    def _import(self) -> None:
        action = partial(
            self.workspace.actions.import_regions,
            self._paths,
            image=self.image.currentData(),
            count_in=_names(self.count_in),
            leave_out=_names(self.leave_out),
            replace=self.replace.isChecked(),
        )
        self.run(
            "Importing…",
            lambda _: f"Changed the regions of {counted(action(), 'patch')}.",
            self._on_done,
        )


class ExportRegionsDialog(FormDialog):
    def __init__(self, context: WindowContext, on_done: Callable[[str], object]) -> None:
        super().__init__(context, "Export regions", "Export…", _EXPORT_INTRO)
        self._on_done = on_done
        self.format = fields.choice((named(each).label, each) for each in REGION_FORMATS)
        self.form.addRow("Format", self.format)
        self.submit = self._export

    def _export(self) -> None:
        workspace, format = self.workspace, self.format.currentData()
        name = f"{files.stem_of(workspace)}-regions{named(format).suffixes[0]}"
        if path := files.choose_target(self, "Export regions", files.home_of(workspace) / name):
            action = partial(workspace.actions.export_regions, path, format=format)
            self.run(
                "Exporting…",
                lambda _: f"Wrote {counted(action(), 'region')} to {path}.",
                self._on_done,
            )


def _names(field: QLineEdit) -> list[str]:
    return [name.strip() for name in field.text().split(",") if name.strip()]
