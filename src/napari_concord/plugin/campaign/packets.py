"""Writing packets, and merging the results that come back."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QCheckBox

from napari_concord.api.study import Study
from napari_concord.campaign.archive import RESULTS_SUFFIX
from napari_concord.campaign.records import MAX_PATCHES
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.words import counted
from napari_concord.plugin.campaign.prefilling import prefill_all, prefill_from_file
from napari_concord.plugin.campaign.section import CampaignSection, combo, spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.files import choose_files, choose_folder, home_of
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.text import button, label, row, tooltip


class PacketsSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.rater = combo()
        self.patches = spin(MAX_PATCHES, tip="The next so many of each queue.")
        self.patches.setSpecialValueText("All that are left")
        self.only_new = QCheckBox("Leave out what was sent before")
        self.only_new.setToolTip(tooltip("Packets opened on one computer add up to one queue."))
        self.write_button = button("Write packets…", self._choose_folder)
        self.merge_button = button(
            "Merge results…", self.choose_files, "The Review dock can watch a folder for them."
        )
        models = {
            "With the shipped model (breast H&E)": prefill_all,
            "With a model file…": prefill_from_file,
        }
        self.prefill_button = menu_button(
            "Pre-fill all patches",
            {text: context.guarded(partial(way, self)) for text, way in models.items()},
        )
        self.prefill_button.setToolTip(tooltip("Packets hold a pre-fill only once this is done."))
        self.form.addRow(label("One file for each annotator, who needs no server or network."))
        self.form.addRow(self.prefill_button)
        self.form.addRow("For", self.rater)
        self.form.addRow("Patches in each", self.patches)
        self.form.addRow(self.only_new)
        self.form.addRow(row(self.write_button, self.merge_button))
        self.workspace.structure_changed.connect(self._mask)

    def show_status(self, status: CampaignStatus) -> None:
        names = set(status.raters["rater"])
        working = [each for each in self.raters() if each[1] in names]
        fill_combo(self.rater, [("Everyone", None), *working], self.rater.currentData())
        for each in (self.write_button, self.merge_button):
            each.setEnabled(status.campaign is not None)

    def write_to(self, folder: Path) -> None:
        raters = [name] if (name := self.rater.currentData()) else []
        patches, only_new = self.patches.value() or None, self.only_new.isChecked()

        def work(study: Study) -> str:
            written = study.campaign.packets(folder, raters, patches=patches, only_new=only_new)
            return (
                f"Wrote {counted(len(written.files), 'packet')} with "
                f"{counted(sum(written.patches.values()), 'patch')} to {folder}. Send each to its "
                "annotator, and to nobody else."
            )

        self.run("Writing packets…", work)

    def merge(self, paths: list[Path]) -> None:
        self.run("Merging…", lambda study: f"Merged {study.campaign.merge(paths)}.")

    def write_for_all(self) -> None:
        self.rater.setCurrentIndex(0)
        self._choose_folder()

    def _choose_folder(self) -> None:
        if folder := choose_folder(self, "Write the packets to", home_of(self.workspace)):
            self.write_to(folder)

    def choose_files(self) -> None:
        kinds = {"Results": [RESULTS_SUFFIX]}
        if paths := choose_files(self, "Merge results", home_of(self.workspace), kinds):
            self.merge(paths)

    def _mask(self) -> None:
        """Messages name files, and files are named after raters."""
        if self.workspace.masked and not self.bar.job.running:
            self.forget_message()
