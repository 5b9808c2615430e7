"""Exporting readings, a conformity group or the patches' outlines."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QSpinBox

from napari_concord.agreement.groups import PAPER_GROUPS
from napari_concord.formats import FORMATS
from napari_concord.formats.registry import named
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.fields import fill_combo

READINGS, GROUP, OUTLINES = "points", "group", "outlines"
_WHAT = (
    ("Finished readings", READINGS),
    ("A conformity group, for training", GROUP),
    ("Patch outlines, for raters in QuPath", OUTLINES),
)
_INTRO = "A format that holds one rater or one image is written as a folder of files."


class ExportDialog(FormDialog):
    def __init__(self, context: WindowContext, on_done: Callable[[str], object]) -> None:
        super().__init__(context, "Export", "Export…", _INTRO)
        self._on_done = on_done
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
            export = partial(
                self.workspace.actions.export,
                path,
                format=format,
                raters=rater.name if rater and what == READINGS else (),
                round=(what == READINGS and self.round.value()) or None,
                group=self.group.currentText() if what == GROUP else None,
                outlines=what == OUTLINES,
            )
            self.run("Exporting…", lambda _: f"Wrote {export()} to {path}.", self._on_done)
