"""The Files tab: points in, and points and the report out."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from napari_concord.formats.registry import SUFFIXES
from napari_concord.model.words import counted, listed
from napari_concord.plugin import files, launch
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.review.report_files import report_work
from napari_concord.plugin.study.export_dialog import ExportDialog
from napari_concord.plugin.study.import_dialog import ImportDialog
from napari_concord.plugin.study.region_dialogs import (
    REGION_FILES,
    ExportRegionsDialog,
    ImportRegionsDialog,
)
from napari_concord.plugin.study.sign_off import SignOffDialog
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import confirm, label, row
from napari_concord.store.import_log import PastImport, past_imports
from napari_concord.store.importing import Imported

_HELP = (
    "Points from QuPath, ASAP, ImageJ, CVAT, Label Studio, COCO, LabelMe, SlideRunner, DICOM, "
    "napari or a table. You see what would come in before anything is saved."
)


class FilesTab(StudyTab):
    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self._job = context.job()
        self._report: Path | None = None
        self.import_files = self.button("Import files…", self._choose_files)
        self.import_folder = self.button("Import a folder…", self._choose_folder)
        self.regions = self.menu_button(
            "Regions",
            {"Import regions…": self._import_regions, "Export regions…": self._export_regions},
        )
        self.table = FrameTable()
        self.table.selectionModel().selectionChanged.connect(self._offer_actions)
        self.undo = self.button("Undo this import", self._undo)
        self.review = self.button("See the agreement", lambda: launch.show_dock(context, "Review"))
        self.export = self.button("Export…", self._export)
        self.report = self.button("Write the report…", self._write_report)
        self.show_report = self.button("Open the report", self._show_report)
        self.sign_off = self.button(
            "Sign off…", lambda: SignOffDialog(context).open(), "Freeze a named release."
        )
        self.audit = self.button("Audit list…", self._write_audit, "Every decision and change.")
        self.payroll = self.button("Payroll…", self._write_payroll, "Hours and accepted patches.")
        for widget in (
            *(
                label("In", bold=True),
                label(_HELP),
                row(self.import_files, self.import_folder, self.regions),
            ),
            *(self.table, row(self.undo, self.review)),
            *(label("Out", bold=True), row(self.export, self.report, self.show_report)),
            row(self.payroll, self.audit, self.sign_off),
        ):
            self.body.addWidget(widget, int(widget is self.table))
        self.take_drops(self.import_paths)
        self.workspace.closing.connect(self._forget)
        self._forget()

    def refresh(self) -> None:
        study = self.study
        self._job.start(lambda _: past_imports(study), self._on_loaded)

    def import_paths(self, paths: Sequence[Path]) -> None:
        def finish(result: Imported) -> None:
            self.changed(f"Imported {result}.", *result.notices, readings=True)

        if paths:
            ImportDialog(self.context, self.study, paths, finish).open()

    def _forget(self) -> None:
        self._report = None
        self.show_report.hide()
        self.table.select(None)
        self._on_loaded([])

    def _on_loaded(self, imports: list[PastImport]) -> None:
        rows = {
            each.id: (
                f"{each.at_utc.astimezone():%Y-%m-%d %H:%M}",
                each.readings,
                # Files are often named after their raters.
                f"{len(each.files):,}" + f": {listed(each.files, 3)}" * (not self.workspace.masked),
            )
            for each in imports
        }
        columns = ["Imported", "Readings", "Files"]
        self.table.set_frame(pd.DataFrame(rows.values(), index=list(rows), columns=columns))
        self._offer_actions()

    def _offer_actions(self, *_: object) -> None:
        self.undo.setEnabled(self.table.selectionModel().hasSelection())

    def _choose_files(self) -> None:
        home = files.home_of(self.workspace)
        self.import_paths(files.choose_files(self, "Import", home, {"Annotations": SUFFIXES}))

    def _choose_folder(self) -> None:
        if folder := files.choose_folder(self, "Import", files.home_of(self.workspace)):
            self.import_paths([folder])

    def _undo(self) -> None:
        actions = self.workspace.actions
        position = self.table.selectionModel().selectedRows()[0].row()
        import_id, chosen = int(self.table.frame.index[position]), self.table.frame.iloc[position]
        question = (
            f"Take back the {counted(chosen['Readings'], 'reading')} imported on "
            f"{chosen['Imported']}? Any that they replaced come back."
        )
        if confirm(self, question, "Undo the import"):
            self.bar.run(
                "Undoing the import…",
                lambda _: actions.undo_import(import_id),
                lambda _: self.changed("The import is undone.", readings=True),
            )

    def _export(self) -> None:
        ExportDialog(self.context, self.bar.say).open()

    def _import_regions(self) -> None:
        home = files.home_of(self.workspace)
        if paths := files.choose_files(self, "Import regions", home, REGION_FILES):
            ImportRegionsDialog(self.context, paths, partial(self.changed, readings=True)).open()

    def _export_regions(self) -> None:
        ExportRegionsDialog(self.context, self.bar.say).open()

    def _write_report(self) -> None:
        workspace = self.workspace
        suggested = files.home_of(workspace) / f"{files.stem_of(workspace)}-report.html"
        path = files.choose_target(self, "Write the report", suggested)
        if path is None:
            return
        write = report_work(workspace, LiveScores.of(self.context), path)

        def finish(notices: list[str]) -> None:
            self._report = path
            self.show_report.show()
            self.bar.say(f"Wrote {path}.", *notices)

        self.bar.run("Writing the report…", write, finish)

    def _write_audit(self) -> None:
        self._write_table("audit", self.workspace.actions.write_audit)

    def _write_payroll(self) -> None:
        self._write_table("payroll", self.workspace.actions.payroll)

    def _write_table(self, what: str, write: Callable[[Path], object]) -> None:
        suggested = files.home_of(self.workspace) / f"{files.stem_of(self.workspace)}-{what}.csv"
        if path := files.choose_target(self, f"Write the {what} table", suggested):
            self.bar.run(
                "Writing…", lambda _: write(path), lambda _: self.bar.say(f"Wrote {path}.")
            )

    def _show_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._report)))
