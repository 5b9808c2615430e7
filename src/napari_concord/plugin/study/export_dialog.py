"""Exporting readings, a conformity group or the patches' outlines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QSpinBox

from napari_concord.agreement.groups import PAPER_GROUPS
from napari_concord.formats import FORMATS
from napari_concord.formats.registry import named
from napari_concord.model.progress import Progress
from napari_concord.model.words import counted
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.store import Study
from napari_concord.store.exporting import export_outlines, export_readings, finished_readings
from napari_concord.store.groups import group_readings

READINGS, GROUP, OUTLINES = "points", "group", "outlines"
_WHAT = (
    ("Finished readings", READINGS),
    ("A conformity group, for training", GROUP),
    ("Patch outlines, for raters in QuPath", OUTLINES),
)
_INTRO = "A format that holds one rater or one image is written as a folder of files."


class ExportDialog(FormDialog):
    def __init__(
        self, context: WindowContext, study: Study, on_done: Callable[[list[str]], object]
    ) -> None:
        super().__init__(context, "Export", "Export…", _INTRO)
        self._study, self._on_done = study, on_done
        self.what, self.format = fields.choice(_WHAT), fields.choice([])
        self.rater = fields.choice([("Everyone", None), *fields.rater_items(self.workspace)])
        self.round = QSpinBox(maximum=999_999, specialValueText="All")
        self.group = fields.choice(
            ((name, name) for name in PAPER_GROUPS),
            "The training readings lined up from the least to the most conforming rater: p25-100 "
            "leaves out the lowest quarter.",
        )
        self.group.setEditable(True)
        self.group.setCurrentIndex(PAPER_GROUPS.index("p25-100"))
        self.form.addRow("What", self.what)
        self.form.addRow("Rater", self.rater)
        self.form.addRow("Round", self.round)
        self.form.addRow("Group", self.group)
        self.form.addRow("Format", self.format)
        self.what.currentIndexChanged.connect(self._arrange)
        self.submit = self._export
        self._arrange()

    def _arrange(self, *_: object) -> None:
        what = self.what.currentData()
        for widget, its in ((self.rater, READINGS), (self.round, READINGS), (self.group, GROUP)):
            self.form.setRowVisible(widget, what == its)
        if what == OUTLINES:
            formats = [each for each in FORMATS if each.writer and each.writer.holds_regions]
        else:
            formats = sorted((f for f in FORMATS if f.writable), key=lambda f: f.writer is not None)
        folder = [("A folder of images and points", None)] * (what == GROUP)
        self.format.clear()
        fill_combo(self.format, [*folder, *((each.label, each.name) for each in formats)], None)

    def _export(self) -> None:
        what, format = self.what.currentData(), self.format.currentData()
        suffix = named(format).suffixes[0] if format else ""
        name = f"{files.stem_of(self.workspace)}-{what}{suffix}"
        if path := files.choose_target(self, "Export", files.home_of(self.workspace) / name):
            rater = self.workspace.raters.get(self.rater.currentData())
            request = _Request(
                *(what, path, format, self.group.currentText()),
                raters=[rater.name] if rater else [],
                round=self.round.value() or None,
            )
            self.run("Exporting…", partial(request.write, self._study), self._on_done)


@dataclass(frozen=True)
class _Request:
    what: str
    path: Path
    format: str | None  # None for a folder to train on
    group: str
    raters: list[str]
    round: int | None

    def write(self, study: Study, progress: Progress) -> list[str]:
        path, notices = self.path, []
        if self.what == OUTLINES:
            return [f"Wrote the outlines to {path}.", *export_outlines(study, path, self.format)]
        if self.format is None:
            from napari_concord.experiment.export import export_group  # slow to import

            count = export_group(study, self.group, path, progress)
        else:
            readings = (
                group_readings(study, self.group)
                if self.what == GROUP
                else finished_readings(study, self.raters, self.round)
            )
            count = len(readings)
            notices = export_readings(study, readings, path, self.format, progress)
        return [f"Wrote {counted(count, 'reading')} to {path}.", *notices]
