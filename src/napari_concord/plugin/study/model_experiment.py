"""Training a model on each conformity group, and comparing them."""

from functools import partial
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QLineEdit

from napari_concord.agreement.groups import PAPER_COMPARISONS
from napari_concord.analyses.experiment import experiment_section
from napari_concord.experiment.results import Results
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.campaign.section import CampaignSection, spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.prefill.curve import Curve
from napari_concord.plugin.review.section_view import SectionView
from napari_concord.plugin.study.model_parts import RecipeFields, add_below
from napari_concord.plugin.widgets.text import button, label, row, tooltip

_MOST_SEEDS, _USUAL_SEEDS = 100, 3
_RESULTS_PX = 420


class ExperimentSection(CampaignSection):
    _ran = Signal(str, int, float)  # from the worker

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._runs: dict[tuple[str, int], float] = {}
        self.form.addRow(label("Do raters who conform more give a better model?"))
        self.compare = QLineEdit("; ".join(",".join(pair) for pair in PAPER_COMPARISONS))
        self.compare.setCursorPosition(0)
        self.compare.setToolTip(
            tooltip("Pairs of groups. p0-25 is the lowest quarter of the work.")
        )
        self.by = QLineEdit(placeholderText="organ, patient, slide or patch")
        self.by.setToolTip(
            tooltip("What the test pairs. If empty, the first that there are enough of.")
        )
        self.seeds = spin(_MOST_SEEDS, _USUAL_SEEDS, tip="Models for each group.")
        self.seeds.setMinimum(1)
        self.with_test = QCheckBox("Score on the test patches too")
        self.form.addRow("Compare", self.compare)
        self.form.addRow("Pair by", self.by)
        self.form.addRow("Seeds", self.seeds)
        self.recipe = RecipeFields(self.form, "imagenet")
        self.form.addRow(self.with_test)
        self.plan_button = button("Check the plan", self.bar.guarded(self._plan))
        self.run_button = button(
            "Run or resume", self.bar.guarded(self._run), "Finished models are not trained again."
        )
        self.form.addRow(row(self.plan_button, self.run_button))
        self.curve, self.latest = Curve("Validation mF1, by model"), label()
        self.results = SectionView(context)
        self.results.setFixedHeight(_RESULTS_PX)
        add_below(self, self.curve, self.latest, self.results)
        self._ran.connect(self._on_ran)
        self.workspace.opened.connect(self._clear)
        self._clear()

    def _design(self) -> dict[str, Any]:
        texts = [text for text in self.compare.text().split(";") if text.strip()]
        pairs = [tuple(group.strip() for group in text.split(",")) for text in texts]
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise ConcordError("Write “Compare” as pairs of groups: p0-25,p75-100; p0-50,p50-100.")
        design = {"compare": pairs, "by": self.by.text().strip() or None, **self.recipe.values}
        return design | {"seeds": self.seeds.value(), "with_test": self.with_test.isChecked()}

    def _plan(self) -> None:
        design, plan = self._design(), self.workspace.actions.plan_experiment
        self.bar.run("Checking…", lambda _: plan(**design), self.bar.say)

    def _run(self) -> None:
        actions = self.workspace.actions
        run = partial(actions.experiment, **self._design(), init=self.recipe.init)

        def on_done(results: Results | None) -> None:
            assert results
            self.workspace.refresh()
            self.results.show()
            self.results.show_parts(experiment_section(results).parts)
            self.bar.say(f"The report has it too. The models are in {actions.experiment_folder}.")

        self._clear()
        doing = "Training the groups… Cancel keeps its place."
        self.bar.run(doing, lambda _: run(on_run=self._ran.emit), on_done)

    def _on_ran(self, group: str, seed: int, mf1: float) -> None:
        self._runs[group, seed] = mf1
        self.curve.set_points(list(enumerate(self._runs.values(), 1)))
        self.latest.setText(f"The latest is of {group}, with seed {seed}.")
        self.latest.show()

    def _clear(self) -> None:
        self._runs = {}
        self.curve.set_points([])
        self.latest.hide()
        self.results.hide()
