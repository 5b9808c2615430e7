"""The button that finishes by majority every patch that has no contested cell."""

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QMessageBox

from napari_concord.adjudication.majority import majority_summary
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.widgets.text import button


class FinishAll:
    """It counts first, and asks with the figures in hand."""

    def __init__(self, context: WindowContext) -> None:
        self._context, self._workspace = context, context.workspace
        self.bar = JobBar(context)
        tip = "Finish by majority every patch that has no contested cell."
        self.button = button("Finish all…", self._count, tip)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._workspace.opened.connect(lambda: self.bar.say())
        self._workspace.patch_shown.connect(lambda: self.bar.say())

    def _count(self) -> None:
        if self._workspace.study:
            actions = self._workspace.actions.adjudication
            self.bar.run(
                "Counting the votes…", lambda _: actions.finish_all(dry_run=True), self._ask
            )

    def _ask(self, table: pd.DataFrame) -> None:
        if not table["finished"].any():
            why = (
                "Every unfinished patch has contested cells."
                if len(table)
                else "None is unfinished."
            )
            self.bar.ask(f"No patch can be finished by majority. {why}")
            return
        question = majority_summary(table, "This will finish")
        box = QMessageBox(
            QMessageBox.Icon.Question, "Concord", question, parent=self._context.window
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        yes = box.addButton("Finish all", QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        keep = QCheckBox("Leave me the patches with such close votes")
        if table.loc[table["finished"], "close"].any():
            box.setCheckBox(keep)
        box.exec()
        box.deleteLater()
        if box.clickedButton() is yes and self._workspace.study:
            actions, close = self._workspace.actions.adjudication, keep.isChecked()
            self.bar.run(
                "Finishing…", lambda _: actions.finish_all(keep_close=close), self._on_finished
            )

    def _on_finished(self, table: pd.DataFrame) -> None:
        self._workspace.refresh(readings=True)
        self.bar.say(majority_summary(table, "Finished"))
