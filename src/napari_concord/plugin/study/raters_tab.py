"""The Raters tab: who is in the study, and mending their names."""

import pandas as pd
from qtpy.QtWidgets import QLineEdit

from napari_concord.model.entities import Kind, Rater
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.decisions.button import DecideButton
from napari_concord.plugin.decisions.history import DecisionsDialog
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.study.logins_dialog import LoginsDialog
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label, row
from napari_concord.store.tallies import rater_tally

_KINDS = {
    Kind.PERSON: "A person",
    Kind.MODEL: "A model: scored, but in no kappa or vote",
    Kind.REFERENCE: "A derived reference: in no kappa or vote",
}
_HELP = "Raters also join by importing their points, or by opening the study under their name."


class RatersTab(StudyTab):
    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self._job = context.job()
        self.table = FrameTable()
        self.table.selectionModel().selectionChanged.connect(self._offer_actions)
        self.add = self.button("Add people…", self._add)
        self.edit = self.button("Rename…", self._edit, "Or say that it is a model or a reference.")
        self.merge = self.button("Merge into…", self._merge, "For one person under two names.")
        self.decide = DecideButton(context)
        self.decisions = self.button(
            "Decisions…", lambda: DecisionsDialog(context).open(), "See them, or reverse one."
        )
        self.logins = self.button(
            "Logins…",
            lambda: LoginsDialog(context).open(),
            "Give each person their own login to the server.",
        )
        self.body.addWidget(label(_HELP))
        self.body.addWidget(self.table, 1)
        self.body.addWidget(row(self.add, self.edit, self.merge))
        self.body.addWidget(row(self.decide, self.decisions, self.logins))
        self.workspace.closing.connect(self._forget)
        self._offer_actions()

    def refresh(self) -> None:
        study = self.study
        self.logins.setVisible(study.path is None)
        self._job.start(lambda _: rater_tally(study), self._on_loaded)

    def _forget(self) -> None:
        self.table.select(None)
        self.table.set_frame(pd.DataFrame())

    def _on_loaded(self, tally: pd.DataFrame) -> None:
        names = {
            key: name for name, key in fields.rater_items(self.workspace) if key in tally.index
        }
        rows = tally.loc[list(names), ["kind", "readings", "points"]].rename(columns=str.capitalize)
        rows.insert(0, "Rater", list(names.values()))
        self.table.set_frame(rows, header_tips={"Readings": "Finished readings"})
        self._offer_actions()

    def _selected(self) -> Rater | None:
        rows = self.table.selectionModel().selectedRows()
        return self.workspace.raters.get(self.table.frame.index[rows[0].row()]) if rows else None

    def _offer_actions(self, *_: object) -> None:
        rater = self._selected()
        self.decide.set_rater(rater.name if rater else None)
        for widget in (self.edit, self.merge):
            widget.setEnabled(rater is not None)

    def _add(self) -> None:
        dialog = FormDialog(
            self.context, "Add people", "Add", "Type or paste one name on each line."
        )
        text, actions = fields.text_area(), self.workspace.actions
        dialog.form.addRow(text)

        def add() -> None:
            names = [name for name in text.toPlainText().splitlines() if name.strip()]
            dialog.run(
                "Adding…",
                lambda _: actions.add_raters(names),
                lambda count: self.changed(f"Added {counted(count, 'rater')}."),
            )

        dialog.submit = add
        dialog.open()

    def _edit(self) -> None:
        rater, actions = self._selected(), self.workspace.actions
        assert rater
        dialog, shown = (
            FormDialog(self.context, "Rater", "Save"),
            self.workspace.rater_name(rater.id),
        )
        name, kind = QLineEdit(shown), fields.choice((text, k.value) for k, text in _KINDS.items())
        name.selectAll()
        kind.setCurrentIndex(list(_KINDS).index(rater.kind))
        dialog.form.addRow("Name", name)
        dialog.form.addRow("Kind", kind)

        def save() -> None:
            new_name = None if name.text() == shown else name.text()  # `shown` may be a mask
            new_kind = kind.currentData()
            dialog.run(
                "Saving…",
                lambda _: actions.change_rater(rater.name, name=new_name, kind=new_kind),
                lambda _: self.changed(readings=new_kind != rater.kind),
            )

        dialog.submit = save
        dialog.open()

    def _merge(self) -> None:
        rater, actions, workspace = self._selected(), self.workspace.actions, self.workspace
        assert rater
        name = workspace.rater_name(rater.id)
        others = [
            (other, workspace.raters[key].name)
            for other, key in fields.rater_items(workspace)
            if key != rater.id and workspace.raters[key].kind == rater.kind
        ]
        if not others:
            raise ConcordError(f"The study has no other {rater.kind} to merge '{name}' into.")
        intro = (
            f"The readings of '{name}' go to the other rater, and '{name}' is removed. Where both "
            "read a patch, this one's reading becomes a repeat. Only the backup that is made "
            "first can undo this."
        )
        dialog, into = (
            FormDialog(self.context, "Merge raters", "Merge", intro),
            fields.choice(others),
        )
        dialog.form.addRow("Merge into", into)

        def merge() -> None:
            target, outcome = into.currentData(), f"Merged '{name}' into '{into.currentText()}'."
            dialog.run(
                "Merging…",
                lambda _: actions.merge_raters(rater.name, target),
                lambda _: self.changed(outcome, readings=True),
            )

        dialog.submit = merge
        dialog.open()
