"""The guided way to a campaign: one form, with the usual choices filled in."""

import re
from collections.abc import Callable

from qtpy.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox

from napari_concord.campaign.exam_scores import USUAL_PASS_MARK
from napari_concord.campaign.set_up import USUAL_CONTROLS_EACH, Shares
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.campaign.estimate import Estimate
from napari_concord.plugin.campaign.section import spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets.fields import rater_items, text_area
from napari_concord.plugin.widgets.text import tooltip

_INTRO = (
    "Each patch goes to one annotator. Hidden among them are controls, on which everyone is scored "
    "against the anchor. All of this can be changed later."
)


def typed_names(text: str) -> list[str]:
    """One on each line or, on a single line, with commas between them."""
    parts = text.splitlines() if "\n" in text.strip() else re.split("[,;]", text)
    return [part.strip(" \t,;") for part in parts if part.strip(" \t,;")]


def pass_mark_field() -> QDoubleSpinBox:
    box = QDoubleSpinBox(minimum=0.01, maximum=1.0, singleStep=0.01)
    box.setToolTip(tooltip("The mF1 against the anchor that a candidate must reach."))
    box.setValue(USUAL_PASS_MARK)
    return box


class SetUpDialog(FormDialog):
    """`done` is given a line that says what was set up."""

    def __init__(self, context: WindowContext, done: Callable[[str], object]) -> None:
        super().__init__(context, "Set up a campaign", "Set up", _INTRO)
        self._on_done, workspace = done, self.workspace
        raters = [(shown, workspace.raters[id_]) for shown, id_ in rater_items(workspace)]
        self._true_names = {shown: rater.name for shown, rater in raters}
        self.team = text_area("One name on each line", lines=6)
        people = (shown for shown, rater in raters if rater.kind == Kind.PERSON)
        self.team.setPlainText("\n".join(people))
        self.anchor = QComboBox(editable=True)
        self.anchor.setToolTip(
            tooltip("The expert who reads every control. Choose, or type a name.")
        )
        self.anchor.addItems(list(self._true_names))
        anchor_id = workspace.settings.anchor_id
        self.anchor.setCurrentText(workspace.rater_name(anchor_id) if anchor_id else "")
        self.controls = spin(1000, USUAL_CONTROLS_EACH, " controls each")
        self.controls.setMinimum(1)
        self.width_bought = Estimate(context)
        self.qualify = QCheckBox("Practice and a test before any paid work", checked=True)
        self.pass_mark = pass_mark_field()
        self.form.addRow("Annotators", self.team)
        self.form.addRow("Anchor", self.anchor)
        self.form.addRow(self.qualify)
        self.form.addRow("Pass mark", self.pass_mark)
        self.form.addRow("At least", self.controls)
        self.add_note(self.width_bought)
        self.qualify.toggled.connect(self.pass_mark.setEnabled)
        self.controls.valueChanged.connect(lambda _: self._ask_width())
        self.finished.connect(lambda _: self.width_bought.close_job())
        self.submit = self._set_up
        self._ask_width()

    def _ask_width(self) -> None:
        controls = self.controls.value()
        self.width_bought.ask(lambda study: study.campaign.precision(controls))

    def _set_up(self) -> None:
        names = [self._true_names.get(each, each) for each in typed_names(self.team.toPlainText())]
        if not (anchor := self.anchor.currentText().strip()):
            raise ConcordError("Name the anchor: the expert who reads every control.")
        anchor, each = self._true_names.get(anchor, anchor), self.controls.value()
        mark = self.pass_mark.value() if self.qualify.isChecked() else None
        study = self.workspace.actions

        def work(_: object) -> str:
            shares = study.campaign.set_up(names, anchor=anchor, min_controls=each, pass_mark=mark)
            return _outcome(shares) + (f" {study.qualification.preview()}" if mark else "")

        def finish(outcome: str) -> None:
            self.workspace.refresh(readings=True)
            self._on_done(outcome)

        self.run("Setting up…", work, finish)


def _outcome(shares: Shares) -> str:
    tested = f"practice has {shares.practice:,}, a test has {shares.test:,}, and "
    return (
        f"Of {shares.controls:,} controls, {tested * bool(shares.test)}everyone gets at least "
        f"{shares.each:,} blind."
    )
