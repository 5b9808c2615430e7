"""Signing a release, and what can be had of those that are signed."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from qtpy.QtWidgets import QDialogButtonBox, QLineEdit, QSizePolicy

from napari_concord.api.releases import WHAT_IT_PROVES, Release
from napari_concord.campaign.archive import file_stem
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.name_prompt import NameField
from napari_concord.plugin.study.export_dialog import ExportDialog
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, label, row

_INTRO = (
    "A release freezes the readings, reference, decisions, settings and report under one digest. "
    "Work can go on, and the release's report and exports stay as they are."
)


class SignOffDialog(FormDialog):
    """It stays open after signing, so that the digest can be copied."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "Sign off", "Sign the release", _INTRO)
        self.setMinimumWidth(620)
        self.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Cancel).setText(
            "Close"
        )
        self.release, self.note = QLineEdit(placeholderText="Such as: delivery 1"), QLineEdit()
        self.table = FrameTable()
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.table.setFixedHeight(110)
        self.buttons = {
            text: button(text, self.bar.guarded(call), tip)
            for text, call, tip in (
                ("Its report…", self._write_report, "The very report that was signed."),
                ("Export it…", self._export, "Its points, or a data set."),
                ("Save a copy…", self._save, "A folder with its manifest, study and report."),
                ("Check", self._check, "Verify the study, and say what changed since each."),
            )
        }
        for each in self.buttons.values():
            each.setAutoDefault(False)
        self._signed = [label("Signed so far", bold=True), self.table, row(*self.buttons.values())]
        self.form.addRow("Name of the release", self.release)
        self.form.addRow("Note", self.note)
        self.name = NameField(self.workspace, self.form)
        for widget in (label(WHAT_IT_PROVES), *self._signed):
            self.form.addRow(widget)
        self.submit = self._sign
        self._list()

    def _list(self) -> None:
        signed = self.workspace.actions.releases().set_index("release", drop=False).iloc[::-1]
        times = [
            f"{at.to_pydatetime().astimezone():%Y-%m-%d %H:%M}" for at in signed["signed_at_utc"]
        ]
        columns = {"Release": "release", "By": "signed_by", "Digest": "digest"}
        table = pd.DataFrame({title: signed[name] for title, name in columns.items()})
        table.insert(1, "Signed", times)
        self.table.set_frame(
            table, pd.DataFrame({"Release": signed["note"], "Digest": signed["digest"]})
        )
        self.table.select(next(iter(signed.index), None))
        for widget in self._signed:
            self.form.setRowVisible(widget, not signed.empty)

    def _chosen(self) -> str:
        if not (rows := self.table.selectionModel().selectedRows()):
            raise ConcordError("Choose a release.")
        return str(self.table.frame.index[rows[0].row()])

    def _sign(self) -> None:
        self.name.save()
        actions, name, note = self.workspace.actions, self.release.text(), self.note.text()

        def finish(signed: Release) -> None:
            self.release.clear()
            self.note.clear()
            self._list()
            self.workspace.refresh()
            self.bar.say(str(signed), "Keep the digest somewhere outside the study.")

        self.bar.run("Signing…", lambda _: actions.sign_release(name, note), finish)

    def _write(self, title: str, ending: str, write: Callable[[str, Path], object]) -> None:
        name, workspace = self._chosen(), self.workspace
        stem = f"{files.stem_of(workspace)}-{file_stem(name)}"
        if path := files.choose_target(self, title, files.home_of(workspace) / f"{stem}{ending}"):

            def work(_: Progress) -> None:
                write(name, path)

            self.bar.run("Writing…", work, lambda _: self.bar.say(f"Wrote {path}."))

    def _write_report(self) -> None:
        actions = self.workspace.actions

        def write(name: str, path: Path) -> None:
            with actions.open_release(name) as frozen:
                frozen.write_report(path)

        self._write("Write the signed report", "-report.html", write)

    def _save(self) -> None:
        self._write("Save the release as a new folder", "", self.workspace.actions.save_release)

    def _export(self) -> None:
        ExportDialog(self.context, self.bar.say, self._chosen()).open()

    def _check(self) -> None:
        actions = self.workspace.actions

        def finish(problems: list[str]) -> None:
            (self.bar.refuse if problems else self.bar.say)(*problems or ["The study is whole."])

        self.bar.run("Checking…", lambda _: actions.check(), finish)
