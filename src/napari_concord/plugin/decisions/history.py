"""The decisions so far, of which any can be reversed."""

import pandas as pd
from qtpy.QtWidgets import QLineEdit, QSizePolicy

from napari_concord.analyses.base.words import interval, shown
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.name_prompt import NameField
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label


class DecisionsDialog(FormDialog):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "Decisions so far", "Reverse the decision")
        self.setMinimumWidth(720)
        self._made = self.workspace.actions.decisions().set_index("id").iloc[::-1]
        self.table, self.about = FrameTable(), label()
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.table.setFixedHeight(220)
        self.reason = QLineEdit(placeholderText="For the record.")
        self.form.addRow(self.table)
        self.form.addRow(self.about)
        self.form.addRow("Why reverse it", self.reason)
        self.name = NameField(self.workspace, self.form)
        self.table.set_frame(self._rows())
        self.table.selectionModel().selectionChanged.connect(self._describe)
        self.submit = self._reverse
        self._describe()

    def _rows(self) -> pd.DataFrame:
        made = self._made
        return pd.DataFrame(
            {
                "Number": made.index,
                "When": [
                    f"{at.to_pydatetime().astimezone():%Y-%m-%d %H:%M}" for at in made["at_utc"]
                ],
                "Decision": made["decision"],
                "Rater": made["rater"].map(self.workspace.rater_name),
                "Readings": made["readings"],
                "mF1 then": made["mf1"],
                "State": [
                    "in force" if pd.isna(at) else "reversed" for at in made["reversed_at_utc"]
                ],
            },
            index=made.index,
        )

    def _selected(self) -> int | None:
        rows = self.table.selectionModel().selectedRows()
        return int(self.table.frame.index[rows[0].row()]) if rows else None

    def _describe(self, *_: object) -> None:
        if (chosen := self._selected()) is None:
            has_any = len(self._made)
            self.about.setText("Choose one to see why." if has_any else "Nothing is decided yet.")
            self.ok.setEnabled(False)
            return
        own = self._made.loc[chosen]
        in_force = pd.isna(own["reversed_at_utc"])
        lines = [
            f"Readings: {own['chosen']}. The score was {shown(own['mf1'])} on {own['controls']:,} "
            f"controls (95% interval: {shown(interval(own['low'], own['high']))}), and the "
            f"team's median {shown(own['team_median'])}."
        ]
        if not self.workspace.masked:  # what people typed may hold names
            lines += [f"{own['by']}: {own['reason'] or 'no reason given'}"]
            lines += [f"Reversed by {own['reversed_by']}: {own['reversed_reason']}"] * (
                not in_force
            )
        self.about.setText("\n".join(lines))
        self.ok.setEnabled(in_force)

    def _reverse(self) -> None:
        if (chosen := self._selected()) is None:
            raise ConcordError("Choose a decision.")
        self.name.save()
        workspace, actions, reason = self.workspace, self.workspace.actions, self.reason.text()

        def finish(_: None) -> None:
            workspace.refresh(readings=True)
            workspace.told.emit([f"Reversed decision {chosen}."])

        self.run("Reversing…", lambda _: actions.reverse(chosen, reason), finish)
