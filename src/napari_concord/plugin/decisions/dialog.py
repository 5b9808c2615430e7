"""The form of one decision: on which readings, and why."""

from typing import Any, NamedTuple

from qtpy.QtWidgets import QSpinBox

from napari_concord.api.decisions import Decision
from napari_concord.model.entities import DecisionKind
from napari_concord.model.notes import MAX_NOTE_LENGTH
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.name_prompt import NameField
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import label


class Wording(NamedTuple):
    title: str
    action: str
    effect: str


WORDING = {
    DecisionKind.ACCEPT: Wording(
        "Accept the work", "Accept", "The payroll then lists these readings as accepted."
    ),
    DecisionKind.SEND_BACK: Wording(
        "Send it back",
        "Send back",
        "The readings return to this person's queue under your comment, from every set alike. "
        "Their corrections count, but their score keeps the first versions.",
    ),
    DecisionKind.READ_AGAIN: Wording(
        "Have it read again",
        "Queue for others",
        "Each patch is queued for someone who has not seen it. This person's readings count "
        "until you reject them.",
    ),
    DecisionKind.REJECT: Wording(
        "Reject the work",
        "Reject",
        "The readings stay stored, and leave the consensus, counts, training and exports.",
    ),
}
_EXPOSES = "If this patch is a control, picking it gives that away, so it is marked as exposed."


class DecisionDialog(FormDialog):
    def __init__(
        self,
        context: WindowContext,
        kind: DecisionKind,
        rater: str,
        finding: str = "",
        patch: str | None = None,
    ) -> None:
        words, shown = WORDING[kind], context.workspace.rater_name(rater)
        super().__init__(context, words.title, words.action)
        self._kind, self._rater, self._finding, self._patch = kind, rater, finding, patch
        sends_back = kind == DecisionKind.SEND_BACK
        self.which = fields.choice(
            [
                ("All that they have finished", None),
                ("Some, chosen at random", "sample"),
                ("The last that they finished", "last"),
                *([(f"Only that of {patch}", "patches")] if patch else []),
            ]
        )
        self.count = QSpinBox(minimum=1, maximum=1_000_000, value=10)
        self.reason = fields.text_area(
            "They will see this." if sends_back else "For the record.", lines=4
        )
        self._exposes = label(_EXPOSES)
        self.form.addRow(label(finding or f"The work of {shown}", bold=True))
        self.form.addRow(label(f"{words.effect} It can be reversed."))
        if finding:
            self.form.addRow("Whose", label(shown))
        self.form.addRow("Readings", self.which)
        self.form.addRow("How many", self.count)
        self.form.addRow(self._exposes)
        self.form.addRow("Comment" if sends_back else "Reason", self.reason)
        self.name = NameField(self.workspace, self.form)
        self.which.currentIndexChanged.connect(self._show_rows)
        self.submit = self._decide
        self._show_rows()

    def _show_rows(self, *_: object) -> None:
        which = self.which.currentData()
        self.form.setRowVisible(self.count, which in ("sample", "last"))
        exposes = which == "patches" and self._kind == DecisionKind.SEND_BACK
        self.form.setRowVisible(self._exposes, exposes)

    def _decide(self) -> None:
        self.name.save()
        actions, which = self.workspace.actions, self.which.currentData()
        act = {
            DecisionKind.ACCEPT: actions.accept,
            DecisionKind.SEND_BACK: actions.send_back,
            DecisionKind.READ_AGAIN: actions.read_again,
            DecisionKind.REJECT: actions.reject,
        }[self._kind]
        options: dict[str, Any] = {"finding": self._finding[:MAX_NOTE_LENGTH]}
        if which:
            options[which] = self._patch if which == "patches" else self.count.value()
        rater, reason, workspace = self._rater, self.reason.toPlainText(), self.workspace
        notices: list[str] = []

        def decide(_: Progress) -> Decision:
            with reporting(notify=notices.append):
                return act(rater, reason, **options)

        def finish(decision: Decision) -> None:
            workspace.refresh(readings=True)
            workspace.told.emit([str(decision), *notices])

        self.run("Recording the decision…", decide, finish)
