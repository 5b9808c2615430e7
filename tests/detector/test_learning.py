"""The pre-fill that learns, on simulated dots with a tiny network."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_concord.api.study import around
from napari_concord.campaign.blindness import prefill_model
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.detector.model_info import read_info
from napari_concord.model.entities import PatchSet, State
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.points import new_points, xy_of
from napari_concord.model.reporting import reporting
from napari_concord.store import create_study, history
from napari_concord.store.classes import update_class
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from napari_concord.store.patches import update_patches
from tests.detector.conftest import Dots

# It knows red dots as "tumor" and blue ones as "lymphocyte".
(TINY_MODEL,) = Path(__file__).parents[1].glob("fixtures/v1/detector/*/p75-100*.safetensors")


@pytest.fixture
def tiers(torch, monkeypatch):
    """Sets how many steps the quick tier takes. The slow one takes two."""
    from napari_concord.detector import learning, tuning

    def take(steps, rate=2e-2):
        quick = tuning.Tier(steps, 4, rate, 0.1, cached_batches=min(steps, 4), crop_px=48)
        monkeypatch.setattr(tuning, "QUICK", quick)

    take(2, 1e-4)
    monkeypatch.setattr(tuning, "SLOW", tuning.Tier(2, 2, 1e-4, 0.1, 0.3, crop_px=48))
    monkeypatch.setattr(learning, "SHIPPED_MODEL", TINY_MODEL)
    return take


@pytest.fixture
def notices():
    with reporting(notify=(told := []).append):
        yield told


def add(study, name, seed, set=None):
    drawn = Dots(112, 96, seed)
    add_images(study, [drawn.save(study.root / name)], mpp=0.5, set=set)
    return drawn


def mark(study, patch, xy, labels, state=State.FINISHED):
    reading = study.reading(study.patch(patch).id, study.ensure_rater("rater_1").id)
    points = new_points(xy, np.asarray(labels, int) + 1)
    history.store(study, [history.replacement(reading, points, "rater_1", state)])


def test_a_few_fields_teach_classes_that_no_model_knows(tiers, tmp_path, notices):
    tiers(30)
    with create_study(tmp_path / "s.concord", ["red", "blue", "green"]) as study:
        actions, first, second = around(study), add(study, "a.png", 0), add(study, "b.png", 1)
        left = first.xy[:, 0] < 72
        mark(study, "a.png", first.xy[left], first.labels[left], State.OPEN)
        with pytest.raises(ConcordError, match="nothing to learn from yet"):
            actions.learn()
        learned = actions.learn(quick=True, checked={"a.png": [(-9, 0, 81, 96)]}, rater="rater_1")
        assert learned.line == f"Learned from 1 field with {left.sum()} cells."
        assert read_info(learned.path).classes == ("red", "blue")
        assert "No cell of 'green'" in notices[0]

        update_class(study, 1, name="crimson")
        found = actions.propose("b.png")
        order = [np.hypot(*(xy_of(found.points) - xy).T).argmin() for xy in second.xy]
        assert len(found.points) == len(second.xy)
        assert found.points["class_id"][order].tolist() == (second.labels + 1).tolist()
        assert study.raters()[-1].name == f"{learned.state} (red=crimson)"

        editor = Editor(study, study.reading(study.patch("b.png").id, study.rater("rater_1").id))
        ids = editor.accept(found.points[order], found.model_id)["id"]
        editor.remove(ids[5:6])
        editor.reclassify(ids[6:7], 3)
        editor.add([(2, 2), (110, 94)], 3)
        editor.finish()
        # The fields are remembered, and the curve counts an extra, a conflict and two missed.
        learned = actions.learn(quick=True)
        assert learned.line.startswith("Learned from 1 patch and 1 field")
        cells = len(second.xy) + 1
        assert learned.curve[["patch", "cells", "corrections"]].values.tolist() == [
            ["b.png", cells, 4 / cells]
        ]
        assert "flatter" in learned.caveat
        # A state's own patches say nothing of its quality.
        editor.mark_assisted(actions.propose("b.png").model_id)
        assert actions.learning().curve.empty


def test_reserved_patches_never_reach_the_weights(tiers, study, concord, tmp_path, notices):
    output, actions = tmp_path / "m.safetensors", around(study)
    printed = concord("learn", study.location, "-o", output, "--from", TINY_MODEL).out
    first = read_info(output)
    assert printed.startswith(f"learned-{first.checksum[:6]}: Learned from 3 patches with 48 cells")
    assert "nothing new" in concord("learn", study.location).err
    for name in ("control_4.png", "test_5.png"):
        (tmp_path / name).unlink()
    mark(study, "validation_3.png", [], [])
    again = read_info(actions.learn(start=TINY_MODEL).path)
    assert (again.checksum, again.thresholds) == (first.checksum, first.thresholds)

    update_patches(study, [study.patch("train_0.png").id], set=PatchSet.CONTROL)
    assert actions.learning().state is None
    for refused in (lambda: actions.use_state(printed[:14]), lambda: actions.learn(start=output)):
        with pytest.raises(ConcordError, match="now control, validation or test patches"):
            refused()
    assert actions.learn(quick=True).line.startswith("Learned from 2 patches")
    assert any("learns afresh" in notice for notice in notices)


@pytest.mark.parametrize(("patches", "share"), [(3, 0.5), (5, 0.36), (10, 0)])
def test_a_state_from_few_patches_keeps_a_share_of_the_first_model(
    torch, tiers, study, monkeypatch, patches, share
):
    from napari_concord.detector import tuning
    from napari_concord.detector.model_file import load_model

    @torch.no_grad()
    def fit(network, *_):
        network.segmentation_head[0].bias += 0.25

    monkeypatch.setattr(tuning, "_fit", fit)
    for seed in range(3, patches):
        drawn = add(study, f"more_{seed}.png", seed, PatchSet.TRAIN)
        mark(study, f"more_{seed}.png", drawn.xy, drawn.labels)
    first, state = load_model(TINY_MODEL), load_model(around(study).learn().path)
    moved = state.network.segmentation_head[0].bias - first.network.segmentation_head[0].bias
    assert moved.tolist() == pytest.approx([0.5 * (1 - share)] * len(moved), abs=0.005)
    assert len(set(state.info.thresholds)) == 1


@pytest.mark.parametrize(
    ("validated", "quick", "rise", "held_back"),
    [
        (False, False, 0.05, False),
        (False, False, 0.15, True),
        (False, True, 0.05, True),
        (True, False, 0.05, True),
    ],
)
def test_only_a_blend_may_fit_the_marked_patches_less_closely(
    tiers, study, notices, monkeypatch, validated, quick, rise, held_back
):
    from napari_concord.detector import learning

    def corrections(taught, examples, *_):
        is_worse = taught.model.info.recipe.get("tier") == ("quick" if quick else "slow")
        return np.array([len(each.points()[0]) * rise * is_worse for each in examples])

    monkeypatch.setattr(learning, "_corrections", corrections)
    update_patches(study, [study.patch("validation_3.png").id], excluded=not validated)
    assert around(study).learn(quick=quick).states["held_back"].iloc[0] == held_back


def test_weights_for_other_tissue_are_not_blended(torch):
    from napari_concord.detector.model_file import load_model
    from napari_concord.detector.tuning import _blend

    first, own = (load_model(TINY_MODEL).network for _ in range(2))
    next(own.buffers()).add_(1)
    weights = next(own.parameters()).detach().zero_()
    assert _blend(own, first, patches=3) == 0
    assert not weights.any()


def test_cells_that_no_threshold_finds_do_not_let_faint_peaks_through(study, dot_detector):
    from napari_concord.detector.study_data import training_data
    from napari_concord.detector.tuning import _thresholds
    from napari_concord.model.progress import no_progress

    detector, samples = dot_detector(), training_data(study).train
    detector.counted_peaks = lambda *_: np.array([(10, 10, 0.9, 0), (50, 10, 0, 0.16)])
    assert _thresholds(detector, samples, False, no_progress) == (0.25, 0.25)


def test_a_worse_state_is_held_back_until_someone_asks(tiers, study, concord, tmp_path, notices):
    actions = around(study)
    good = actions.learn(quick=True)
    for seed in range(3):
        drawn = Dots(112, 96, seed)
        mark(study, f"train_{seed}.png", drawn.xy, 1 - drawn.labels)
    tiers(30)
    after = actions.learn(tmp_path / "m.safetensors", quick=True)
    worse = after.states.iloc[0]
    assert (after.state, worse.held_back) == (good.state, True)
    assert worse.validation > good.states["validation"][0] + 0.02
    assert "held back" in notices[-1]
    assert "held back" in after.line
    assert (tmp_path / "m.safetensors").read_bytes() == good.path.read_bytes()
    assert concord("learn", study.location, "--use", worse["name"]).out.startswith(worse["name"])
    assert "in use" in concord("learn", study.location, "--status").out
    assert concord("learn", study.location, "--use", "none", "--json").json["state"] is None
    assert actions.use_state(good.state).path == good.path


def test_without_validation_patches_a_loss_on_the_earlier_ones_is_told(
    tiers, study, notices, monkeypatch
):
    from napari_concord.detector import learning

    monkeypatch.setattr(learning, "_FEWEST_EARLIER_CELLS", 16)
    update_patches(study, [patch.id for patch in study.patches()[1:]], excluded=True)
    actions = around(study)
    first = actions.learn(quick=True)
    for seed in (7, 8, 9):
        drawn = add(study, f"swapped_{seed}.png", seed)
        mark(study, f"swapped_{seed}.png", drawn.xy, 1 - drawn.labels)
    tiers(30)
    assert actions.learn(quick=True).state != first.state
    assert "After learning from 'swapped_7.png'" in notices[-1]
    assert notices[-1].endswith(f"--use {first.state}")


def test_a_cancel_or_a_crash_at_any_moment_keeps_the_earlier_state(tiers, study, monkeypatch):
    from napari_concord.detector import learning

    actions = around(study)
    good = actions.learn(quick=True)
    weights = good.path.read_bytes()
    for share in (0, 0.5, 1):

        def stop(done, total, share=share):
            if done >= share * total:
                raise Cancelled

        with reporting(stop), pytest.raises(Cancelled):
            actions.learn()
    with monkeypatch.context() as patched:
        patched.setattr(learning, "record", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            actions.learn()
    assert (actions.learning().state, good.path.read_bytes()) == (good.state, weights)
    assert actions.learn().states["tier"].tolist() == ["slow", "quick"]
    shutil.rmtree(good.path.parent)
    assert "is not in" in actions.learning().line
    assert actions.learn(quick=True).path.exists()


KILLED_WHILE_SAVING = """
import os, pathlib, sys
from napari_concord import Study
from napari_concord.detector import tuning

def write_half_and_die(path, content):
    with path.open("wb") as file:
        file.write(content[: len(content) // 2])
    os.kill(os.getpid(), 9)

tuning.SLOW = tuning.Tier(2, 2, 1e-4, 0.1, 0.3, crop_px=48)
pathlib.Path.write_bytes = write_half_and_die
Study(sys.argv[1]).learn()
"""


@pytest.mark.long
def test_a_kill_while_a_state_is_written_keeps_the_earlier_one(tiers, study):
    actions = around(study)
    good = actions.learn(quick=True)
    weights = good.path.read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, study.location])
    assert abs(killed.returncode) == 9
    assert (actions.learning().state, good.path.read_bytes()) == (good.state, weights)
    later = actions.learn()
    assert set(good.path.parent.iterdir()) == {good.path, later.path}  # the draft is cleared


def test_old_files_go_but_not_the_chosen_ones(tiers, study, monkeypatch):
    from napari_concord.detector import states

    monkeypatch.setattr(states, "_KEPT", 1)
    actions, drawn = around(study), Dots(112, 96, 0)
    actions.learn(quick=True)
    actions.prefill_all()
    for shift in (0.1, 0.2):
        mark(study, "train_0.png", drawn.xy + shift, drawn.labels)
        last = actions.learn(quick=True)
    assert last.states["kept"].tolist() == [True, False, True]


def test_in_a_campaign_a_state_goes_out_when_the_lead_says_and_to_all(tiers, study, concord):
    actions, everything = around(study), {patch.id for patch in study.patches()}

    def offered():
        by_patch = {actions.propose(patch.name).model_id for patch in study.patches()}
        (model_id,) = by_patch | {prefill_model(study, everything)}
        return next(rater.name for rater in study.raters() if rater.id == model_id)

    plan_campaign(study, Plan(), ["one", "two"], "rater_1", prefill=True)
    fixed = actions.prefill_all(TINY_MODEL)
    learned = actions.learn(quick=True)
    assert (learned.lead_only, learned.released, offered()) == (True, False, fixed)

    def stop(done, total):
        if done > total / 2:
            raise Cancelled

    with reporting(stop), pytest.raises(Cancelled):
        actions.prefill_all()
    assert offered() == fixed
    assert "learned from 3 of the patches" in concord("prefill", study.location).err
    assert (actions.learning().released, offered()) == (True, learned.state)
    actions.prefill_all(rater=fixed)
    assert offered() == fixed


@pytest.mark.parametrize("case", ["one class", "three examples", "empty", "glass", "coarse"])
def test_poor_lessons_give_a_usable_model(tiers, tmp_path, notices, case):
    with create_study(tmp_path / "s.concord", ["tumor", "lymphocyte"]) as study:
        actions = around(study)
        drawn, factor = Dots(112, 96), 4 if case == "coarse" else 1
        Image.fromarray(drawn.pixels).reduce(factor).save(tmp_path / "a.png")
        add_images(study, [tmp_path / "a.png"], mpp=0.5 * factor)
        labels = {"one class": 0 * drawn.labels, "three examples": np.arange(16) < 3}
        if case in ("empty", "glass"):
            add(study, "b.png", 1)
            mark(study, "b.png", [], [])
            if case == "glass":
                Image.new("RGB", (112, 96), "white").save(tmp_path / "b.png")
            with pytest.raises(ConcordError, match="no cells to learn from"):
                actions.learn()
        mark(study, "a.png", (drawn.xy + 0.5) / factor - 0.5, labels.get(case, drawn.labels))
        actions.learn(tmp_path / "m.safetensors", quick=True)
        assert len(actions.propose("a.png", model=tmp_path / "m.safetensors").points)
    expected = {"one class": "No cell of 'lympho", "three examples": "Under 10 cells of 'lympho"}
    expected["coarse"] = "pixels of 2 µm"
    assert case not in expected or any(expected[case] in notice for notice in notices)


def test_a_class_that_no_patch_has_is_not_unlearned(torch, study, tiny):
    from napari_concord.detector.crops import Crops
    from napari_concord.detector.losses import centres_loss
    from napari_concord.detector.study_data import training_data

    batch = Crops(training_data(study).train, 2, tiny, 0.5).batch(0)
    batch = batch._replace(labels=2 * batch.labels)
    logits = torch.zeros(4, 4, 24, 24)
    logits[:, 2] = -5
    logits.requires_grad_()
    pushes = [
        torch.autograd.grad(centres_loss(logits, batch, 3, torch.ones(3), own), logits)[0][:, 2]
        for own in (None, [0, 2])
    ]
    (finding,) = torch.autograd.grad(centres_loss(logits, batch, 3, torch.zeros(3)), logits)
    assert torch.allclose(pushes[1], finding[:, 2])
    assert not torch.allclose(pushes[0], finding[:, 2])


def test_a_lacking_class_is_rehearsed_on_unread_patches_only(tiers, study, monkeypatch):
    from napari_concord.detector import learning, rehearsal

    def tuned(parent, sources, data, rehearsed, *rest, tuned=learning.tuned):
        seen.extend(rehearsed)
        return tuned(parent, sources, data, rehearsed, *rest)

    monkeypatch.setattr(learning, "tuned", tuned)
    monkeypatch.setattr(rehearsal, "_FEWEST_FINDS", 1)
    seen, unread = [], add(study, "unread.png", 9)
    for seed in range(3):
        drawn = Dots(112, 96, seed)
        mark(study, f"train_{seed}.png", drawn.xy[drawn.labels == 0], [0] * sum(drawn.labels == 0))
    around(study).learn(quick=True)
    (example,) = seen
    assert (example.region.name, {*example.points()[1]}) == ("unread.png", {1})
    assert not example.region.counts(unread.xy[unread.labels == 0]).any()
    assert example.region.counts(unread.xy[unread.labels == 1]).mean() > 0.8


def test_suggestions_are_the_least_sure_spread_over_slides(study, dot_detector):
    from napari_concord.detector.suggestions import doubt_of, suggest_patches

    sure, faint, torn = ([[0.9, 0.0]], [[0.4, 0.0]], [[0.45, 0.45]])
    assert [doubt_of(np.array(each), (0.4, 0.4)) * 21 for each in (sure, faint, torn)] == (
        pytest.approx([0, 1, 1], abs=0.01)
    )
    doubtful = {"a1": 9, "a2": 7, "b1": 2, "glass": 0, "control": 12}
    for name in doubtful:
        add(study, f"{name}.png", len(name), PatchSet.CONTROL if name == "control" else None)
    patches = [replace(p, image=replace(p.image, slide=p.name[0])) for p in study.patches()]
    study.patches = lambda: patches
    detector = dot_detector()
    detector.peaks = lambda grid, *_: np.tile([0, 0, 0.4, 0], (doubtful[grid._region.name[:-4]], 1))
    found = suggest_patches(study, detector, 9, lambda *_: None)
    assert found["patch"].tolist() == ["a1.png", "b1.png", "a2.png", "glass.png"]
