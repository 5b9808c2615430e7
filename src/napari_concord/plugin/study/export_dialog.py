"""Exporting readings, a data set, a conformity group or the patches' outlines."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QWidget

from napari_concord.agreement.groups import PAPER_GROUPS
from napari_concord.dataset import options
from napari_concord.dataset.labels import Rule
from napari_concord.formats import FORMATS
from napari_concord.formats.registry import named
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.text import label, tooltip
from napari_concord.store.decisions import rejected_uuids

READINGS, DATASET, GROUP, OUTLINES = "points", options.FORMAT, "group", "outlines"
_WHAT = (
    ("Finished readings", READINGS),
    ("A data set to train on", DATASET),
    ("A conformity group, for training", GROUP),
    ("Patch outlines, for raters in QuPath", OUTLINES),
)
_LABELS = (
    ("The consensus", Rule.CONSENSUS.value),
    ("The adjudicated reference", Rule.ADJUDICATED.value),
    ("The best rater on each patch", Rule.BEST.value),
)
_FILES_NOTE = "A format that holds one rater or one image is written as a folder of files."
_DATASET_NOTE = (
    "A new folder of pictures, points and a data card, split by the study's sets. If it is "
    "interrupted, export to the same name to go on."
)


class ExportDialog(FormDialog):
    """`on_done` gets what was written, and then the notices. With `release`, it exports that."""

    def __init__(
        self, context: WindowContext, on_done: Callable[..., object], release: str | None = None
    ) -> None:
        super().__init__(
            context, f"Export the release {release}" if release else "Export", "Export…"
        )
        self._on_done, self._release = on_done, release
        self.rejected_work = QCheckBox("Rejected readings too")
        assert self.workspace.study
        self._has_rejected = bool(release or rejected_uuids(self.workspace.study))
        self.what, self.format, self.note = fields.choice(_WHAT), fields.choice([]), label()
        self.labels = fields.choice([], "Whose points each patch gets.")
        self.round = QSpinBox(maximum=999_999, specialValueText="All")
        self.group = fields.choice(
            ((name, name) for name in PAPER_GROUPS),
            "The training readings lined up from the least to the most conforming rater: p25-100 "
            "leaves out the lowest quarter.",
        )
        self.group.setEditable(True)
        self.group.setCurrentIndex(PAPER_GROUPS.index("p25-100"))
        self._make_dataset_fields()
        self._rows: list[tuple[str, QWidget, tuple[str, ...]]] = [
            ("Group", self.group, (GROUP,)),
            ("Labels", self.labels, (READINGS, DATASET, GROUP)),
            ("Round", self.round, (READINGS, DATASET)),
            ("", self.rejected_work, (READINGS, DATASET, GROUP)),
            ("Format", self.format, (READINGS, GROUP, OUTLINES)),
            ("Pictures", self.pictures, (DATASET,)),
            ("Tile size", self.tile, (DATASET,)),
            ("Pixel size", self.mpp, (DATASET,)),
            ("Masks", self.masks, (DATASET,)),
            ("Disk radius", self.radius, (DATASET,)),
            ("Include", self.controls, (DATASET,)),
            ("", self.names, (DATASET,)),
            ("", self.rater_names, (DATASET,)),
        ]
        self.form.addRow("What", self.what)
        for title, widget, _ in self._rows:
            self.form.addRow(title, widget)
        self.form.addRow(self.note)
        self.what.currentIndexChanged.connect(self._offer_choices)
        for box in (self.what, self.pictures, self.masks):
            box.currentIndexChanged.connect(self._show_rows)
        self.submit = self._export
        self._offer_choices()
        self._show_rows()

    def _make_dataset_fields(self) -> None:
        self.pictures = fields.choice([("Whole patches", False), ("Tiles of one size", True)])
        self.tile = QSpinBox(suffix=" pixels", singleStep=32)
        self.tile.setRange(options.MIN_TILE_PX, options.MAX_TILE_PX)
        self.tile.setValue(512)
        self.mpp = fields.PixelSizeField("µm per pixel; empty keeps each image's own")
        self.masks = fields.choice(
            [
                ("None", None),
                ("A dot on each cell", options.MaskStyle.DOTS.value),
                ("A disk on each cell", options.MaskStyle.DISKS.value),
            ],
            "Masks of the classes. One of what is outside the counted area is always written.",
        )
        self.radius = QDoubleSpinBox(suffix=" µm", decimals=2, singleStep=0.5)
        self.radius.setRange(0.01, options.MAX_DISK_RADIUS_UM)
        self.radius.setValue(options.DISK_RADIUS_UM)
        self.controls = QCheckBox("Controls")
        self.controls.setToolTip(tooltip("Their answers must stay secret while a campaign runs."))
        self.names = QCheckBox("Names of patients, slides and patches")
        self.rater_names = QCheckBox("Names of raters", checked=not self.workspace.masked)
        self.rater_names.setToolTip(tooltip("Without them, people are Rater 1, Rater 2 and so on."))

    def _offer_choices(self, *_: object) -> None:
        what = self.what.currentData()
        if what == OUTLINES:
            formats = [each for each in FORMATS if each.writer and each.writer.holds_regions]
        else:
            formats = sorted((f for f in FORMATS if f.writable), key=lambda f: f.writer is not None)
        folder = [("A folder of images and points", None)] * (what == GROUP)
        self.format.clear()
        fill_combo(self.format, [*folder, *((each.label, each.name) for each in formats)], None)
        usual = {DATASET: "Those that training a model takes", GROUP: "The group's own"}
        whose = [(usual.get(what, "Everyone's"), None), *_LABELS]
        current = self.labels.currentData()
        # A release's raters may have had other names.
        raters = [] if self._release else fields.rater_items(self.workspace)
        fill_combo(self.labels, [*whose, *raters], current)
        self.note.setText(_DATASET_NOTE if what == DATASET else _FILES_NOTE)

    def _show_rows(self, *_: object) -> None:
        what = self.what.currentData()
        needed: dict[QWidget, object] = {
            self.rejected_work: self._has_rejected,
            self.tile: self.pictures.currentData(),
            self.radius: self.masks.currentData() == options.MaskStyle.DISKS,
        }
        for _title, widget, its in self._rows:
            self.form.setRowVisible(widget, what in its and bool(needed.get(widget, True)))

    def _arguments(self) -> dict[str, Any]:
        """Only the rows that show count."""
        what, labels = self.what.currentData(), self.labels.currentData()
        rater = self.workspace.raters.get(labels)
        values: list[tuple[QWidget, str, Callable[[], object]]] = [
            (self.group, "group", self.group.currentText),
            (self.labels, "labels", lambda: rater.name if rater else labels),
            (self.round, "round", lambda: self.round.value() or None),
            (self.rejected_work, "with_rejected", self.rejected_work.isChecked),
            (self.format, "format", self.format.currentData),
            (self.tile, "tile_px", self.tile.value),
            (self.mpp, "mpp", self.mpp.value),
            (self.masks, "masks", self.masks.currentData),
            (self.radius, "disk_radius_um", self.radius.value),
            (self.controls, "with_controls", self.controls.isChecked),
            (self.names, "with_names", self.names.isChecked),
            (self.rater_names, "mask_raters", lambda: not self.rater_names.isChecked()),
        ]
        shown = {name: value() for widget, name, value in values if self.form.isRowVisible(widget)}
        if what == READINGS and rater:  # all of them, in every round
            shown["raters"] = shown.pop("labels")
        return {"format": options.FORMAT, "outlines": what == OUTLINES} | shown

    def _export(self) -> None:
        what, arguments = self.what.currentData(), self._arguments()
        format = arguments["format"]
        suffix = named(format).suffixes[0] if format and what != DATASET else ""
        name = f"{files.stem_of(self.workspace)}-{what}{suffix}"
        path = files.choose_target(self, "Export", files.home_of(self.workspace) / name)
        if not path:
            return
        actions, release = self.workspace.actions, self._release

        def export(_: Progress) -> list[str]:
            notices: list[str] = []
            with (
                reporting(notify=notices.append),
                actions.open_release(release) if release else nullcontext(actions) as source,
            ):
                return [f"Wrote {source.export(path, **arguments)} to {path}.", *notices]

        self.run("Exporting…", export, lambda lines: self._on_done(*lines))
