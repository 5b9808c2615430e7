from collections import Counter

import pytest

from napari_concord.api.study import around
from napari_concord.campaign.planning import plan_campaign
from napari_concord.campaign.sets import leaks, make_controls, split
from napari_concord.model.entities import Image, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.store import create_study
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches, update_patches
from tests.campaign.lab import contents, mark, on_sqlite, patches_of


def cohort(path, order=range(60)):
    """60 slides of three patches. The first 40 slides come in pairs, from one patient each."""
    study = create_study(path, preset="three")
    insert_images(
        study,
        [
            Image(0, f"s{n}", f"s{n}", 99, 33, 0.5, 0.5, None, f"p{n // 2}" if n < 40 else None)
            for n in order
        ],
    )
    places = [(x, 0, 33, 33) for x in (0, 33, 66)]
    add_patches(study, [NewPatch(image, at) for image in study.images() for at in places])
    return study


def sets_of(study):
    return {patch.name: patch.set for patch in study.patches()}


def test_no_patient_or_slide_spans_two_sets(tmp_path):
    with cohort(tmp_path / "a.concord") as study:
        sizes = split(study, control=30, validation=0.2).sizes
        owners = {(p.image.patient or p.image.name, p.set) for p in study.patches()}
        assert len(owners) == 40
        assert sizes == Counter(sets_of(study).values())
        assert abs(sizes[PatchSet.CONTROL] - 30) <= 3
        assert abs(sizes[PatchSet.VALIDATION] - 36) <= 3
        assert not leaks(study.patches())


def test_the_seed_decides_and_the_order_of_adding_does_not(tmp_path):
    with cohort(tmp_path / "a.concord") as a, cohort(tmp_path / "b.concord", range(60)[::-1]) as b:
        for study in (a, b):
            split(study, seed=5)
        assert sets_of(a) == sets_of(b)
        split(b, seed=6)
        assert sets_of(a) == sets_of(b)
        split(b, seed=6, redo=True)
        assert sets_of(a) != sets_of(b)


def test_splitting_afresh_leaves_what_was_read(tmp_path):
    with cohort(tmp_path / "a.concord") as study:
        split(study)
        control = study.patches(set=PatchSet.CONTROL)[0]
        mark(study, study.reading(control.id, study.ensure_rater("r_a").id))
        split(study, control=0, redo=True)
        origins = {p.image.patient or p.image.name for p in study.patches(set=PatchSet.CONTROL)}
        assert origins == {control.image.patient or control.image.name}


def test_a_leak_is_named(tmp_path):
    with cohort(tmp_path / "a.concord") as study:
        update_patches(study, [1], set=PatchSet.CONTROL)
        update_patches(study, [4], set=PatchSet.TRAIN)
        assert leaks(study.patches()) == ["Patient 'p0' has patches in control and train."]


@pytest.mark.parametrize("control", [181, -1, float("nan"), float("inf")])
def test_an_impossible_size_changes_nothing(tmp_path, control):
    with cohort(tmp_path / "a.concord") as study:
        before = contents(study)
        with pytest.raises(ConcordError):
            split(study, control=control)
        assert contents(study) == before


@on_sqlite
def test_what_an_expert_read_becomes_controls_and_the_queues_follow(study):
    mark(study, study.reading(study.patch("train-0").id, study.ensure_rater("expert").id))
    plan_campaign(study, raters=["r_a", "r_b"], anchor="r_a")
    assert make_controls(study, ["train-1"], read_by="expert")[0].moved == 2
    assert {"train-0", "train-1"} <= {p.name for p in patches_of(study, "r_a")}


@on_sqlite
def test_an_excluded_patch_leaves_the_queue_and_can_come_back(planned):
    around(planned).change_patches("control-0", excluded=True)
    assert "control-0" not in {p.name for p in patches_of(planned, "r_a")}
    around(planned).change_patches("control-0", excluded=False)
    assert "control-0" in {p.name for p in patches_of(planned, "r_a")}


@on_sqlite
def test_making_controls_of_what_a_rater_read_leaves_validation_and_test(concord, study):
    update_patches(study, [study.patch("validation-1").id], set=PatchSet.TEST)
    expert = study.ensure_rater("expert")
    for name in ("train-0", "validation-0", "validation-1"):
        mark(study, study.reading(study.patch(name).id, expert.id))
    made = concord("campaign", "controls", study.location, "--read-by", "expert")
    assert "7 control, 17 train, 1 validation, 1 test" in made.out
    assert "Left alone: 1 validation, 1 test" in made.err
    named = concord("campaign", "controls", study.location, "validation-0")
    assert "8 control, 17 train, 1 test" in named.out
    assert "Taken from the held-out sets, as named: 1 validation" in named.err
