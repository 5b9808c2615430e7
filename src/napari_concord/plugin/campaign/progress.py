"""Each rater's progress; pausing a rater; the next round."""

from decimal import Decimal

import pandas as pd
from qtpy.QtWidgets import QCheckBox

from napari_concord.api.study import Study
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.entities import Rater
from napari_concord.model.words import counted
from napari_concord.plugin.campaign.section import CampaignSection, combo, fit
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, confirm, row, tooltip

_TIPS = {
    "Done": "Patches finished or flagged in this round.",
    "Left": "Patches still in the queue.",
    "Controls": "Controls finished, and how many the rater will reach.",
    "Hours": "Active time in this round, without idle time.",
    "Cells/h": "Cells marked in an hour of active time, on finished patches.",
}


class ProgressSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.round = combo()
        self.table = FrameTable()
        self.table.chosen.connect(lambda _: self._enable())
        self.pause_button = button("Pause", self._pause_or_resume, "Their queue waits for them.")
        self.hand_over_button = button(
            "Hand over…", self._hand_over, "Pause the rater, and give the rest to the others."
        )
        self.again = QCheckBox("With patches already read")
        self.again.setToolTip(tooltip("Otherwise the round holds only what is still unread."))
        self.round_button = button("New round…", self._new_round)
        self.form.addRow("Round", self.round)
        self.form.addRow(self.table)
        self.form.addRow(row(self.pause_button, self.hand_over_button))
        self.form.addRow(row(self.again, self.round_button))

    def show_status(self, status: CampaignStatus) -> None:
        now, raters = self.workspace.settings.round, status.raters
        earlier = [(str(number), number) for number in range(now - 1, 0, -1)]
        fill_combo(self.round, [(f"{now} (current)", None), *earlier], self.round.currentData())
        self.form.setRowVisible(self.round, now > 1)
        done, width = raters["finished"] + raters["unusable"], len(str(raters["controls"].max()))
        frame = pd.DataFrame(
            {
                "Rater": [
                    self.workspace.rater_name(name) + (" (paused)" if paused else "")
                    for name, paused in zip(raters["rater"], raters["paused"], strict=True)
                ],
                "Done": done,
                "Left": raters["patches"] - done,
                # Padded with figure spaces, so that these texts sort as their numbers do.
                "Controls": [
                    f"{each.controls_finished:\u2007>{width}} of {each.controls:\u2007>{width}}"
                    for each in raters.itertuples()
                ],
                "Hours": [Decimal(f"{hours:.1f}") for hours in raters["hours"]],
                "Cells/h": raters["cells_per_hour"].round().astype("Int64"),
            },
            index=raters.index,
        )
        untimed = raters["cells_per_hour"].isna().map({True: "No finished patch was timed."})
        self.table.set_frame(frame, untimed.to_frame("Cells/h"), _TIPS)
        fit(self.table, 8)
        self._enable()

    def _rater(self) -> Rater | None:
        chosen = self.table.current
        return self.workspace.raters.get(chosen) if isinstance(chosen, int) else None

    def _enable(self) -> None:
        rater = self._rater()
        self.pause_button.setText("Resume" if rater and rater.paused else "Pause")
        self.pause_button.setEnabled(rater is not None)
        self.hand_over_button.setEnabled(bool(rater and self.workspace.settings.campaign))

    def _pause_or_resume(self) -> None:
        if not (rater := self._rater()):
            return

        def work(study: Study) -> str:
            (study.campaign.resume if rater.paused else study.campaign.pause)(rater.name)
            return "Resumed." if rater.paused else "Paused. A packet that is out cannot be stopped."

        self.run("Resuming…" if rater.paused else "Pausing…", work)

    def _hand_over(self) -> None:
        if not (rater := self._rater()):
            return
        question = (
            f"Pause {self.workspace.rater_name(rater.id)}, and give what they have not finished to "
            "the others? Their finished work stays."
        )

        def work(study: Study) -> str:
            taken = study.campaign.pause(rater.name, hand_over=True)
            return (
                f"{counted(taken, 'patch')} left their queue. If you use packets, write new ones."
            )

        if confirm(self, question, "Hand over"):
            self.run("Handing over…", work)

    def _new_round(self) -> None:
        again = self.again.isChecked()
        holding = "all patches anew" if again else "the patches that are still unread"
        if confirm(self, f"Start a new round, with {holding}?", "Start round"):
            self.run(
                "Dealing…", lambda study: f"Round {study.campaign.new_round(again=again)} began."
            )
