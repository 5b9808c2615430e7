"""Learning, training and the experiment in the window, on simulated dots with a tiny network."""

import threading

import numpy as np
import pytest
from qtpy.QtWidgets import QPushButton

from napari_concord.api.study import around
from napari_concord.campaign.blindness import prefill_model
from napari_concord.detector.states import States
from napari_concord.experiment.results import latest_results
from napari_concord.model.points import xy_of
from napari_concord.plugin import launch
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.store import Study, create_study
from tests.detector.conftest import tiny, torch  # noqa: F401
from tests.detector.test_learning import add, tiers  # noqa: F401
from tests.experiment.conftest import study as finished_study  # noqa: F401
from tests.plugin.prefill.conftest import prefill


def model_tab(context, hand):
    dock = launch.show_dock(context, "Study").widget()
    dock.show_tab(dock.model)
    hand.settle()
    return dock.model


def test_from_a_field_marked_by_hand_to_a_state_that_the_lead_gives_out(
    tiers,  # noqa: F811
    context,
    hand,
    panel_on,
    tmp_path,
):
    tiers(30)
    study = create_study(tmp_path / "s.concord", ["red", "blue"])
    first, second, *_ = [add(study, f"{name}.png", seed) for seed, name in enumerate("abcd")]
    panel, workspace = panel_on(study), context.workspace
    hand.key("P")
    dialog = panel.findChild(ClassDialog)
    dialog.teach.click()
    assert "blue frame" in panel.bar.text
    workspace.show(workspace.patch)  # with no field stepped to, the points in view make the frame
    left = first.xy[:, 0] < 72
    for xy, label in zip(first.xy[left], first.labels[left], strict=True):
        workspace.editor.add(xy, label + 1)
    hand.key("Shift+L")
    assert "green frame marked?" in context.banner.text()
    assert not panel.learner.job.running
    hand.key("Shift+L")
    hand.settle()
    assert panel.line.line.text() == f"Learned from 1 field with {left.sum()} cells."
    assert len(panel.offered) == (~left).sum()
    assert panel.learner.learning.states["tier"].tolist() == ["slow", "quick"]

    hand.key("A")
    hand.key("Return")
    assert panel.learner.is_quick
    prefill(hand)  # which waits for the quick tier
    newest = panel.learner.learning.states["name"].tolist()
    assert workspace.raters[workspace.editor.reading.assisted_by].name == newest[1]
    assert panel.line.line.text() == f"Learned from 1 patch with {len(first.xy)} cells."
    assert len(panel.offered) == len(second.xy)
    hand.right_click(xy_of(panel.offered)[0])
    hand.key("A")
    panel.after_finish.setChecked(False)
    hand.key("Return")
    hand.press(panel.learning_section.heading)
    hand.settle()
    details = panel.details
    assert details.curve.points == [(1, 1 / (len(second.xy) - 1))]
    details.states.setCurrentIndex(details.states.findData(newest[2]))
    details.states.activated.emit(details.states.currentIndex())
    details.suggest_button.click()
    hand.settle()
    assert States(study).in_use.name == newest[2]
    assert details.suggestions.frame["Patch"].tolist() == ["Suggestion 1", "Suggestion 2"]
    details.suggestions.chosen.emit("d.png")
    assert workspace.editor.patch.name == "d.png"

    actions = around(study)
    actions.change_patches(["c.png"], set="control")
    actions.add_raters("anchor")
    actions.campaign.plan(anchor="anchor", prefill=True)
    workspace.refresh(readings=True)
    hand.settle()
    hand.key("Shift+L")
    hidden = panel.learn_button, panel.options, panel.line, details
    assert not panel.learner.job.running
    assert not any(each.isVisible() for each in hidden)

    launch.show_study(context, study := Study(study.location))
    tab, patch_ids = model_tab(context, hand), [patch.id for patch in study.patches()]
    assert tab.learning.line.line.text().endswith("The team does not have it yet.")
    assert prefill_model(study, patch_ids) is None
    tab.giving.give_button.click()
    hand.settle()
    assert tab.learning.line.line.text().endswith("The team has it.")
    assert prefill_model(study, patch_ids) == study.rater(newest[2]).id


@pytest.mark.long
def test_training_is_cancelled_resumed_and_used_and_the_experiment_runs(
    tiny,  # noqa: F811
    finished_study,  # noqa: F811
    context,
    hand,
    monkeypatch,
    qtbot,
):
    from napari_concord.detector import training as core

    monkeypatch.setattr(core, "_CURVE_POINTS", 2)
    launch.open_window(finished_study.location, viewer=context.viewer)
    tab = model_tab(context, hand)
    training, experiment = tab.training, tab.experiment
    for own in (training, experiment):
        tab.sections[own].heading.setChecked(True)
        own.recipe.recipe.setCurrentText("Tiny")
        own.recipe.start.setCurrentText("Random weights")

    validated, cancelled = core._validated, threading.Event()

    def wait_at_the_second_point(*args):
        if training.curve.points:
            assert cancelled.wait(300)
        return validated(*args)

    monkeypatch.setattr(core, "_validated", wait_at_the_second_point)
    training.train_button.click()
    qtbot.waitUntil(lambda: bool(training.curve.points), timeout=300_000)
    training.bar.findChild(QPushButton).click()
    cancelled.set()
    qtbot.waitUntil(lambda: training.train_button.text() == "Resume training", timeout=300_000)
    assert training.trained is None
    training.train_button.click()
    hand.settle()
    assert [step for step, _ in training.curve.points] == [2, 4]
    assert "Resuming from step" in training.bar.text

    annotate = launch.find_dock(context, "Annotate").widget()
    context.workspace.edit_as(None)
    context.workspace.actions.add_raters("new")
    context.workspace.refresh()
    annotate.edit_as(finished_study.rater("new"))
    training.use_button.click()
    hand.settle()
    helper = context.workspace.raters[context.workspace.editor.reading.assisted_by]
    assert helper.name.startswith("dots-model-")

    model_tab(context, hand)
    experiment.compare.setText("p0-25")
    experiment.run_button.click()
    assert "pairs of groups" in experiment.bar.text
    experiment.compare.setText("p0-25, p75-100;")
    experiment.seeds.setValue(1)
    experiment.run_button.click()
    hand.settle()
    by_group = latest_results(finished_study).runs.groupby("group")["mf1"].mean()
    assert np.allclose(sorted(mf1 for _, mf1 in experiment.curve.points), sorted(by_group))
    assert experiment.results.isVisible()
