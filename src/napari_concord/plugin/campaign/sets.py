"""Splitting the patches into sets."""

from qtpy.QtWidgets import QCheckBox

from napari_concord.api.study import Study
from napari_concord.campaign.sets import sizes_text, usual_controls
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.entities import PatchSet
from napari_concord.model.words import counted
from napari_concord.plugin.campaign.section import CampaignSection, combo, spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.text import button, confirm, label, row, tooltip

_MOST = 1_000_000
_NEARLY = " A slide or patient is never divided, so the sizes are as near as that allows."
_REDO = (
    "Split afresh? Every patch that nobody has read or been sent loses its set, also one that you "
    "chose yourself or that a model was trained on."
)


class SetsSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.sizes = label()
        self.controls = spin(
            _MOST, tip="How many patches. The anchor reads them all; raters are scored on them."
        )
        self.validation = spin(99, 10, " %", "Each of these goes to three raters.")
        self.test = spin(99, 0, " %", "Each of these goes to three raters.")
        self.seed = spin(_MOST, tip="The same seed gives the same split.")
        self.redo = QCheckBox("Also patches that have a set")
        self.redo.setToolTip(tooltip("Those that someone has read or been sent keep theirs."))
        self.split_button = button(
            "Split", self._split, "Patients and slides stay together. The rest is for training."
        )
        self.reader = combo("Such as an expert whose points you imported.")
        self.adopt_button = button(
            "Make controls",
            self._adopt,
            "Of every patch that this rater has finished, but for validation and test.",
        )
        self._suggested = 0
        self.form.addRow(self.sizes)
        self.form.addRow("Controls", self.controls)
        self.form.addRow("Validation", self.validation)
        self.form.addRow("Test", self.test)
        self.form.addRow("Seed", self.seed)
        self.form.addRow(row(self.redo, self.split_button))
        self.form.addRow("Read by", row(self.reader, self.adopt_button))

    def show_status(self, status: CampaignStatus) -> None:
        self.sizes.setText(f"Patches: {sizes_text(status.sets)}.")
        suggested = status.sets[PatchSet.CONTROL] or usual_controls(status.sets.total())
        if suggested != self._suggested:
            self._suggested = suggested
            self.controls.setValue(suggested)
        fill_combo(self.reader, self.raters(), self.reader.currentData())
        self.adopt_button.setEnabled(self.reader.count() > 0)

    def _split(self) -> None:
        control, seed, redo = self.controls.value(), self.seed.value(), self.redo.isChecked()
        validation, test = self.validation.value() / 100, self.test.value() / 100

        def work(study: Study) -> str:
            now = study.campaign.split(
                control=control, validation=validation, test=test, seed=seed, redo=redo
            )
            if not now.moved:
                return "No patch changed its set."
            return f"Patches: {now}." + _NEARLY * (now.sizes[PatchSet.CONTROL] != control)

        if redo and not confirm(self, _REDO, "Split afresh"):
            return
        self.run("Splitting…", work)

    def _adopt(self) -> None:
        name = self.reader.currentData()
        question = (
            f"Make controls of the patches that {self.reader.currentText()} has finished? They "
            "leave the training set. Validation and test patches stay as they are."
        )

        def work(study: Study) -> str:
            return f"Made {counted(study.campaign.make_controls(read_by=name).moved, 'control')}."

        if confirm(self, question, "Make controls"):
            self.run("Making controls…", work)
