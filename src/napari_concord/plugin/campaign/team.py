"""Choosing the team and the rules, and dealing the queues."""

from collections import Counter
from dataclasses import replace

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem

from napari_concord.api.study import Study
from napari_concord.campaign.dealing import expected_controls
from napari_concord.campaign.plan import MAX_CONTROL_RATE, MAX_REPEAT_RATE, Plan, Scheme
from napari_concord.campaign.status import CampaignStatus
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.words import counted
from napari_concord.plugin.campaign.estimate import Estimate
from napari_concord.plugin.campaign.section import CampaignSection, combo, spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.fields import fill_combo, rater_items
from napari_concord.plugin.widgets.text import button, label, row, tooltip

_SCHEMES = {
    Scheme.BLIND: "One rater, with blind controls",
    Scheme.EVERYONE: "Everyone",
    Scheme.READERS: "Several raters",
}
_READERS: dict[Scheme, str | int] = {Scheme.BLIND: "blind", Scheme.EVERYONE: "all"}
_NOBODY = "Add people in the Raters tab, and tick them here."
_ID = Qt.ItemDataRole.UserRole
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class TeamSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._sets: Counter[PatchSet | None] = Counter()
        self._stored: object = None  # the study's own choices, as last shown
        self._listed: object = None
        self._plan = Plan()
        self._members: set[str] = set()
        self.people = QListWidget(toolTip=tooltip("To take someone off the team, pause them."))
        self.people.setFixedHeight(5 * self.fontMetrics().height() + 12)
        self.all_button = button("Tick all", self._tick_all)
        self.scheme = combo()
        fill_combo(self.scheme, [(text, each.value) for each, text in _SCHEMES.items()], None)
        self.readers = spin(1000)
        self.readers.setMinimum(1)
        self.control_rate = spin(
            round(100 * MAX_CONTROL_RATE), 0, " %", "The chance that the next patch is a control."
        )
        self.min_controls = spin(1000, 0, " controls each", "Further ones are mixed in if need be.")
        self.width_bought = Estimate(context)
        self.onboarding = spin(1000, 0, " controls", "A run of controls that opens each queue.")
        self.repeat_rate = spin(
            round(100 * MAX_REPEAT_RATE), 0, " %", "Patches that a rater reads a second time."
        )
        self.anchor = combo("The anchor reads every control. The others are scored against them.")
        self.prefill = QCheckBox("Offer pre-fill")
        self.prefill.setToolTip(
            tooltip("A model's proposals, on controls and other patches alike.")
        )
        self.outlook = label()
        self.deal_button = button(
            "Deal queues", self._deal, "What a rater has seen or been sent stays theirs."
        )
        self.form.addRow(self.people)
        self.form.addRow(self.all_button)
        self.form.addRow("A patch goes to", self.scheme)
        self.form.addRow("Raters a patch", self.readers)
        self.form.addRow("Control rate", self.control_rate)
        self.form.addRow("At least", self.min_controls)
        self.form.addRow(self.width_bought)
        self.form.addRow("Onboarding", self.onboarding)
        self.form.addRow("Repeats", self.repeat_rate)
        self.form.addRow("Anchor", self.anchor)
        self.form.addRow(self.outlook)
        self.form.addRow(row(self.prefill, self.deal_button))
        self.prefill.clicked.connect(lambda: self._set_prefill(self.prefill.isChecked()))
        self.min_controls.valueChanged.connect(self._ask_width)
        for signal in (
            self.scheme.currentIndexChanged,
            self.control_rate.valueChanged,
            self.onboarding.valueChanged,
            self.min_controls.valueChanged,
            self.people.itemChanged,
        ):
            signal.connect(lambda *_: self._show_outlook())

    def show_status(self, status: CampaignStatus) -> None:
        workspace, campaign = self.workspace, status.campaign
        fill_combo(self.anchor, [("Not chosen", None), *self.raters()], self.anchor.currentData())
        self._sets, self._plan = status.sets, campaign.plan if campaign else Plan()
        stored = workspace.study, self._plan, status.anchor
        if stored != self._stored:
            self._stored = stored
            self.scheme.setCurrentIndex(self.scheme.findData(self._plan.scheme.value))
            self.readers.setValue(self._plan.readers)
            self.control_rate.setValue(round(100 * self._plan.control_rate))
            self.min_controls.setValue(self._plan.min_controls)
            self.onboarding.setValue(self._plan.onboarding)
            self.repeat_rate.setValue(round(100 * self._plan.repeat_rate))
            self.anchor.setCurrentIndex(max(self.anchor.findData(status.anchor), 0))
        self._members = {r.name for r in workspace.raters.values() if r.id in status.team}
        self.prefill.setChecked(status.prefill)
        self.deal_button.setText("Deal again" if campaign else "Deal queues")
        self._list_people(status)
        self._show_outlook()

    def _list_people(self, status: CampaignStatus) -> None:
        """Once a campaign runs, people join it only when they are ticked. They are listed first."""
        workspace = self.workspace
        raters = rater_items(workspace)
        names = {n: shown for shown, n in raters if workspace.raters[n].kind == Kind.PERSON}
        if (workspace.study, names, status.team) == self._listed:
            return
        same_study = isinstance(self._listed, tuple) and self._listed[0] is workspace.study
        self._listed = workspace.study, names, status.team
        ticks = {item.data(_ID): item.checkState() for item in self._items() if same_study}
        newcomers = _UNCHECKED if status.campaign else _CHECKED
        self.people.clear()
        for rater_id in sorted(names, key=lambda each: each in status.team):
            item = QListWidgetItem(names[rater_id])
            item.setData(_ID, rater_id)
            item.setCheckState(ticks.get(rater_id, newcomers))
            if rater_id in status.team:
                item.setCheckState(_CHECKED)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.people.addItem(item)
        self.people.setVisible(bool(names))

    def _tick_all(self) -> None:
        for item in self._items():
            item.setCheckState(_CHECKED)

    def _items(self) -> list[QListWidgetItem]:
        return [self.people.item(position) for position in range(self.people.count())]

    def _team(self) -> list[str]:
        ids = [item.data(_ID) for item in self._items() if item.checkState() == _CHECKED]
        return [rater.name for rater in map(self.workspace.raters.get, ids) if rater]

    def _chosen_plan(self) -> Plan:
        def share(percent: int, stored: float) -> float:
            return stored if percent == round(100 * stored) else percent / 100

        return replace(
            self._plan,
            scheme=Scheme(self.scheme.currentData()),
            control_rate=share(self.control_rate.value(), self._plan.control_rate),
            onboarding=self.onboarding.value(),
            min_controls=self.min_controls.value(),
            repeat_rate=share(self.repeat_rate.value(), self._plan.repeat_rate),
            readers=self.readers.value(),
        )

    def _show_outlook(self) -> None:
        plan, team = self._chosen_plan(), len(self._team())
        blind = plan.scheme == Scheme.BLIND
        self.form.setRowVisible(self.readers, plan.scheme == Scheme.READERS)
        for field in (self.control_rate, self.min_controls, self.onboarding):
            self.form.setRowVisible(field, blind)
        self.form.setRowVisible(self.width_bought, blind and plan.min_controls > 0)
        self.deal_button.setEnabled(team > 0)
        self.form.setRowVisible(self.all_button, team < self.people.count())
        text = f"The team has {counted(team, 'rater')}." if team else _NOBODY
        if team and blind:
            reached = expected_controls(plan, self._sets, team)
            controls = self._sets[PatchSet.CONTROL]
            text += f" Each will reach about {reached:,.0f} of the {controls:,} controls."
        self.outlook.setText(text)

    def _ask_width(self, controls: int) -> None:
        self.width_bought.ask(
            (lambda study: study.campaign.precision(controls)) if controls else None
        )

    def _deal(self) -> None:
        plan, team, anchor = self._chosen_plan(), self._team(), self.anchor.currentData()
        # Naming only newcomers takes them on, and leaves the others' queues in their order.
        team = [name for name in team if name not in self._members] or team

        def work(study: Study) -> str:
            study.campaign.plan(
                team,
                anchor=anchor,
                control_rate=plan.control_rate,
                onboarding=plan.onboarding,
                min_controls=plan.min_controls,
                repeat_rate=plan.repeat_rate,
                readers=_READERS.get(plan.scheme, plan.readers),
            )
            return "The queues are dealt. Progress shows each rater's patches and controls."

        self.run("Dealing…", work)

    def _set_prefill(self, on: bool) -> None:
        def work(study: Study) -> str:
            study.campaign.offer_prefill(on)
            return f"Pre-fill is {'on' if on else 'off'}. Packets that are out stay as they are."

        self.run("Saving…", work)
