"""The candidates, and what the lead can do about each."""

from collections.abc import Callable

import pandas as pd
from qtpy.QtWidgets import QLineEdit

from napari_concord.api.study import Study
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.access import Role
from napari_concord.model.words import counted
from napari_concord.plugin.campaign.exam_dialog import ExamDialog
from napari_concord.plugin.campaign.section import CampaignSection, fit
from napari_concord.plugin.campaign.set_up import typed_names
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, confirm, label, row
from napari_concord.store.qualification import HELD, PENDING, Standing

_NONE = "None is set: whoever joins the team gets paid work at once."
_NOTE_PX = 190
_PACKETS = "If you use packets, write a new one."


class QualificationSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._status: CampaignStatus | None = None
        self._tried: pd.DataFrame | None = None  # the standings that were last judged unasked
        self.rules, self.note = label(), label()
        self.set_button = button("Set the test…", self._set)
        self.end_button = button("End…", self._end, "Require no test any more.")
        self.name = QLineEdit(placeholderText="A new person's name")
        self.name.returnPressed.connect(self._add)
        self.add_button = button("Add", self._add, "No colleague's queue changes.")
        self.table = FrameTable()
        self.table.chosen.connect(lambda _: self._enable())
        self.more_button = button("More patches", self._more, "All are then judged together.")
        self.retake_button = button("Retake", self._retake, "A new test, on fresh patches.")
        self.override_button = button("Override…", self._override, "Let them work without a pass.")
        self._with_rules = (
            self.table,
            self.note,
            row(self.more_button, self.retake_button, self.override_button),
            row(self.name, self.add_button),
        )
        for widget in (self.rules, *self._with_rules, row(self.set_button, self.end_button)):
            self.form.addRow(widget)

    def show_status(self, status: CampaignStatus) -> None:
        self._status, rules, own = status, status.qualification.rules, status.qualification.table
        for widget in self._with_rules:
            self.form.setRowVisible(widget, rules is not None)
        self.end_button.setVisible(rules is not None)
        self.set_button.setText("Change the test…" if rules else "Set a test…")
        self.rules.setText(
            f"{counted(len(rules.practice_ids), 'practice patch')}, then {rules.test_patches:,} "
            f"blind ones, with a pass mark of {rules.pass_mark:g}."
            if rules
            else _NONE
        )
        frame = pd.DataFrame(
            {
                "Rater": [self.workspace.rater_name(name) for name in own["rater"]],
                "Standing": own["standing"] + own["close"].map({True: ", close", False: ""}),
                "Note": own["note"],
            },
            index=own.index,
        )
        self.table.set_frame(frame)
        fit(self.table, 6, widest_px=_NOTE_PX)
        self._enable()
        login = self.workspace.study and self.workspace.study.login
        is_due = status.qualification.is_due and (not login or login.role == Role.LEAD)
        if not is_due:
            self._tried = None
        elif not (self.bar.job.running or own.equals(self._tried)):
            self._tried = own
            self.run("Judging…", _judge)

    def choose(self, name: str | None) -> None:
        """With no name, judging is tried again, in case it failed or was cancelled."""
        if self._status and name is None:
            self._tried = None
            self.show_status(self._status)
        elif self._status:
            own = self._status.qualification.table
            self.table.select(next(iter(own.index[own["rater"] == name]), None))
            self._enable()

    def _chosen(self) -> "pd.Series | None":
        own = self._status.qualification.table if self._status else pd.DataFrame()
        return own.loc[self.table.current] if self.table.current in own.index else None

    def _enable(self) -> None:
        own = self._chosen()
        standing = None if own is None else own["standing"]
        self.more_button.setEnabled(standing in (Standing.PASSED, Standing.FAILED))
        self.retake_button.setEnabled(standing is not None and standing not in PENDING)
        self.override_button.setEnabled(standing in HELD)
        self.note.setText(
            "" if own is None else f"Attempt {own['attempt']}, {standing}: {own['note']}"
        )

    def _set(self) -> None:
        if self._status:
            ExamDialog(self.context, self._status, self.bar.say).open()

    def _add(self) -> None:
        names = typed_names(self.name.text())

        def work(study: Study) -> str:
            study.qualification.add(names)
            return "Added. If you use packets, write theirs."

        self.name.clear()
        self.run("Dealing the test…", work)

    def _more(self) -> None:
        def work(study: Study) -> str:
            added = study.qualification.extend(name)
            return f"The test has {counted(added, 'more patch')}. {_PACKETS}"

        if (own := self._chosen()) is not None:
            name = own["rater"]
            self.run("Dealing the test…", work)

    def _retake(self) -> None:
        def work(study: Study) -> str:
            study.qualification.retake(name)
            return f"They have a new test. {_PACKETS}"

        if (own := self._chosen()) is not None:
            name, question = own["rater"], "Test them anew? Their queue waits until they pass."
            if own["standing"] == Standing.FAILED or confirm(self, question, "Retake"):
                self.run("Dealing the test…", work)

    def _override(self) -> None:
        if (own := self._chosen()) is not None:
            name = own["rater"]
            intro = f"Let {self.workspace.rater_name(name)} have paid work without a pass."
            self._ask_why("Override", intro, lambda s, why: s.qualification.override(name, why))

    def _end(self) -> None:
        intro = "Require no test any more. Whoever has not passed gets paid work."
        self._ask_why("End the qualification", intro, lambda s, why: s.qualification.end(why))

    def _ask_why(self, action: str, intro: str, work: Callable[[Study, str], None]) -> None:
        dialog, reason = FormDialog(self.context, action, action, intro), QLineEdit()
        dialog.form.addRow("Reason", reason)

        def submit() -> None:
            study, why = self.workspace.actions, reason.text()
            dialog.run("Dealing…", lambda _: work(study, why), lambda _: self._on_done(""))

        dialog.submit = submit
        dialog.open()


def _judge(study: Study) -> str:
    study.qualification.judge()
    return ""  # each verdict comes as a notice
