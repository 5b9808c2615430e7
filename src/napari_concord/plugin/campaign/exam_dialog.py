"""Choosing a qualification's patches and pass mark, while seeing what that test would do."""

from collections.abc import Callable, Collection
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from napari_concord.agreement.exam_errors import MOST_PATCHES
from napari_concord.campaign.exam_scores import Outlook, references
from napari_concord.campaign.qualifying import USUAL_TEST
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.entities import PatchSet
from napari_concord.plugin.campaign.estimate import Estimate
from napari_concord.plugin.campaign.section import combo, fit, spin
from napari_concord.plugin.campaign.set_up import pass_mark_field
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets.fields import fill_combo, rater_items
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label, row, stack_in

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_SPARE = "Give a reason to spare them; otherwise their queues wait"


class PatchTicks(QListWidget):
    def fill(self, names: list[str], ticked: Collection[str]) -> None:
        """Those that are ticked come first."""
        self.blockSignals(True)
        self.clear()
        for name in sorted(names, key=lambda each: each not in ticked):
            item = QListWidgetItem(name)
            item.setCheckState(_CHECKED if name in ticked else _UNCHECKED)
            self.addItem(item)
        self.blockSignals(False)

    def ticked(self) -> list[str]:
        items = map(self.item, range(self.count()))
        return [item.text() for item in items if item.checkState() == _CHECKED]


class ExamDialog(FormDialog):
    """`done` is given a line that says what was set."""

    def __init__(
        self, context: WindowContext, status: CampaignStatus, done: Callable[[str], object]
    ) -> None:
        super().__init__(context, "Qualification", "Require it")
        workspace, rules = self.workspace, status.qualification.rules
        assert workspace.study
        self._on_done, self._is_picked = done, rules is not None
        self._patches = {patch.name: patch for patch in workspace.study.patches()}
        self.anchor = combo("Whose readings are the answers.")
        raters = [(shown, workspace.raters[n].name) for shown, n in rater_items(workspace)]
        fill_combo(self.anchor, [("Not chosen", None), *raters], status.anchor)
        self.pass_mark = pass_mark_field()
        self.test_patches = spin(
            MOST_PATCHES, rules.test_patches if rules else USUAL_TEST, " patches"
        )
        self.test_patches.setMinimum(1)
        self.practice, self.test = PatchTicks(), PatchTicks()
        self._list_patches()
        if rules:
            self.pass_mark.setValue(rules.pass_mark)
            for ticks, ids in ((self.practice, rules.practice_ids), (self.test, rules.test_ids)):
                own = [name for name, patch in self._patches.items() if patch.id in ids]
                ticks.fill(list(dict.fromkeys([*self._names, *own])), own)
        self.team, self.outlook = FrameTable(), Estimate(context, self._show)
        self.team.hide()
        self.keep_team = QLineEdit(placeholderText=_SPARE)
        self.form.addRow("Anchor", self.anchor)
        self.form.addRow("Pass mark", self.pass_mark)
        self.form.addRow("A test has", self.test_patches)
        self.form.addRow(
            row(
                self._titled("Practice on", self.practice),
                self._titled("Test on these, or else on all others", self.test),
            )
        )
        self.form.addRow(self.team)
        self.form.addRow(self.outlook)
        self.form.addRow("Present team", self.keep_team)
        untested = set(status.team) - {
            workspace.settings.anchor_id,
            *status.qualification.table.index,
        }
        self.form.setRowVisible(self.keep_team, bool(untested))
        self.anchor.currentIndexChanged.connect(lambda _: self._on_anchor_chosen())
        self.practice.itemChanged.connect(lambda _: self._on_picked())
        for signal in (
            self.pass_mark.valueChanged,
            self.test_patches.valueChanged,
            self.test.itemChanged,
        ):
            signal.connect(lambda _: self._ask())
        self.finished.connect(lambda _: self.outlook.close_job())
        self.submit = self._require
        self._ask()

    def _titled(self, title: str, ticks: PatchTicks) -> QWidget:
        ticks.setFixedHeight(6 * self.fontMetrics().height() + 12)
        ticks.itemClicked.connect(self.bar.guarded(self._show_patch))
        stack_in(holder := QWidget(), label(title), ticks).setSpacing(2)
        return holder

    def _show_patch(self, item: QListWidgetItem) -> None:
        self.workspace.show(self._patches[item.text()])

    def _list_patches(self) -> None:
        """The controls, and whatever else the anchor has read."""
        study, name = self.workspace.study, self.anchor.currentData()
        known = references(study, study.rater(name).id) if study and name else {}
        patches = self._patches.values()
        self._names = [p.name for p in patches if p.set == PatchSet.CONTROL or p.id in known]
        for ticks in (self.practice, self.test):
            ticks.fill(self._names, ticks.ticked())

    def _on_anchor_chosen(self) -> None:
        self._list_patches()
        self._ask()

    def _on_picked(self) -> None:
        self._is_picked = True
        self._ask()

    def _rules(self) -> dict[str, Any]:
        return {
            "pass_mark": self.pass_mark.value(),
            "practice": self.practice.ticked() if self._is_picked else None,
            "test_patches": self.test_patches.value(),
            "test": self.test.ticked(),
            "anchor": self.anchor.currentData(),
        }

    def _ask(self) -> None:
        rules = self._rules()
        self.outlook.ask(lambda study: study.qualification.preview(**rules))

    def _show(self, outlook: Outlook) -> None:
        if not self._is_picked:
            self.practice.fill(self._names, outlook.practice)
        rows = [
            (
                *(self.workspace.rater_name(own.rater), own.patches, own.mf1),
                "too few" if pd.isna(own.low) else f"{own.low:.2f} to {own.high:.2f}",
                "pass" if own.would_pass else "fail",
            )
            for own in outlook.team.itertuples()
        ]
        self.team.set_frame(pd.DataFrame(rows, columns=["Team", "Patches", "mF1", "95%", "Would"]))
        self.team.setVisible(bool(rows))
        fit(self.team, 5)

    def _require(self) -> None:
        rules, study = self._rules(), self.workspace.actions
        reason = self.keep_team.text().strip() or None

        def finish(_: Outlook) -> None:
            self.workspace.refresh(readings=True)
            self._on_done("Nobody gets paid work until they pass, or you override it.")

        self.run(
            "Dealing tests…", lambda _: study.qualification.set(**rules, keep_team=reason), finish
        )
