from dataclasses import replace

import numpy as np
import pytest

from napari_concord.api.study import around
from napari_concord.detector.recipes import PAPER
from napari_concord.detector.study_data import training_data
from napari_concord.model.entities import Kind
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.points import new_points
from napari_concord.store import history
from napari_concord.store.classes import add_classes, update_class


@pytest.fixture
def fit(study, tiny, tmp_path):
    from napari_concord.detector.training import TrainingOptions, train

    def run(name="m", *args, recipe=tiny, init="random", **options):
        chosen = TrainingOptions(recipe, init=init, device="cpu", **options)
        return train(training_data(study), tmp_path / f"{name}.safetensors", chosen, *args)

    return run


def finish(study, patch, rater, kind=Kind.PERSON, class_ids=(1,)):
    reading = study.reading(study.patch(patch).id, study.ensure_rater(rater, kind).id)
    points = new_points([(20, 20)] * len(class_ids), class_ids)
    history.store(study, [history.replacement(reading, points, rater)])


def test_it_learns_the_cells_and_chooses_thresholds(fit, tiny):
    info = fit(recipe=replace(tiny, steps=150))
    assert [each["radius_um"] for each in info.scores["by_radius"]] == [10, 3]
    assert info.scores["by_radius"][1]["mf1"] > 0.9
    assert (info.recipe["steps"], info.recipe["patches"], info.scores["patches"]) == (150, 3, 1)


def test_only_the_training_set_is_learned_from(study, fit, tmp_path):
    for name in ("control_4.png", "test_5.png"):
        (tmp_path / name).unlink()
    first = fit()
    finish(study, "validation_3.png", "rater_1")
    finish(study, "train_0.png", "a model", Kind.MODEL)
    assert fit().checksum == first.checksum
    everything = study.readings(rater_id=1)
    assert [e.region.name for e in training_data(study, everything[2:]).train] == ["train_2.png"]


def test_a_reference_outranks_people_and_classes_are_merged(study):
    (plasma,) = add_classes(study, ["plasma"])
    update_class(study, plasma.id, merged_into=2)
    finish(study, "train_0.png", "adjudicated", Kind.REFERENCE, (plasma.id, 1))
    finish(study, "train_1.png", "rater_2")
    data = training_data(study)
    assert data.classes == ["tumor", "lymphocyte"]
    assert [e.region.name[6] for e in data.train] == list("0112")
    assert data.train[0].points()[1].tolist() == [1, 0]


@pytest.mark.parametrize("mpp", [0.4, 0.5, 1.1])
def test_targets_follow_the_augmented_pixels(study, tiny, mpp):
    from napari_concord.detector.crops import Crops

    crops = Crops(training_data(study).train, 2, replace(tiny, batch=32, stain=0), mpp)
    batch = crops.batch(0)
    red, _, blue = batch.images[..., ::2, ::2].unbind(1)
    centres = (batch.distance_px < 0.7) & (batch.on_patch > 0)
    redness = (red - blue)[centres] * (1 - 2 * batch.labels[centres])
    assert len(redness) > 20
    assert redness.min() > 1.5
    assert (batch.images[..., ::2, ::2].abs().sum(1)[batch.on_patch == 0] == 0).all()


def test_a_resumed_run_ends_as_an_unbroken_one(fit, tmp_path):
    def stop(done, total):
        if done >= total / 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit("broken", stop)
    assert not (tmp_path / "broken.safetensors").exists()
    with pytest.raises(ConcordError, match="other settings"):
        fit("broken", seed=1)
    notices = []
    resumed = fit("broken", lambda *_: None, notices.append)
    assert notices == ["Resuming from step 2."]
    assert resumed.checksum == fit("whole").checksum != fit("other", seed=1).checksum
    assert not list(tmp_path.glob("*.unfinished"))


def test_a_time_budget_ends_the_run(fit, tiny):
    assert fit(recipe=replace(tiny, steps=10**6), minutes=1e-6).recipe["steps"] == 1


def test_the_papers_recipe_is_dice_on_disks(torch, study, fit, tiny):
    from napari_concord.detector.crops import Crops
    from napari_concord.detector.losses import dice_loss

    assert (PAPER.loss, PAPER.radius_px, PAPER.learning_rate) == ("dice", 5, 1e-4)
    small = replace(PAPER.architecture, encoder="tu-test_resnet", decoder_channels=8)
    recipe = replace(PAPER, architecture=small, steps=2, batch=2, crop_px=48)
    batch = Crops(training_data(study).train, 2, recipe, 0.5).batch(0)
    disks = (batch.labels + 1) * (batch.distance_px <= 5)
    perfect = 50.0 * torch.nn.functional.one_hot(disks, 3).permute(0, 3, 1, 2)
    assert dice_loss(perfect, batch, 5) < 1e-4 < 0.5 < dice_loss(perfect.flip(1), batch, 5)
    assert fit(recipe=recipe).recipe["name"] == "paper"


def test_fine_tuning_keeps_the_classes_that_it_knows(torch, tiny, fit, tmp_path):
    from napari_concord.detector.network import adopt_weights, build_network

    parent, child = (build_network(tiny.architecture, n).eval() for n in (2, 3))
    adopt_weights(child, ["mitosis", "Lymphocyte", "tumor"], parent, ["tumor", "lymphocyte"])
    images = torch.randn(1, 3, 32, 32)
    assert torch.allclose(child(images)[:, [0, 3, 2]], parent(images), atol=1e-5)
    first = fit("first")
    tuned = fit(init=str(tmp_path / "first.safetensors"), recipe=replace(PAPER, steps=1))
    assert tuned.architecture == first.architecture
    assert tuned.recipe["init"] == f"first-{first.checksum[:6]}"


@pytest.mark.parametrize(
    ("gap_um", "loss", "peaks_px"),
    [(2.5, "centres", (0.5, 4)), (5.5, "centres", (2.0, 7)), (2.5, "dice", (1.0, 6))],
)
def test_the_search_for_peaks_follows_the_gaps_between_cells(
    study, fit, tiny, gap_um, loss, peaks_px
):
    xy = 10 + np.argwhere(np.ones((7, 7))) * gap_um / 0.5
    for patch in study.patches(set="train"):
        reading = study.reading(patch.id, 1)
        history.store(study, [history.replacement(reading, new_points(xy, [1] * 49), "rater_1")])
    built = fit(recipe=replace(tiny, steps=1, loss=loss)).architecture
    assert (built.smoothing_px, built.spacing_px) == peaks_px


def test_fine_tuning_varies_the_stain_less(fit, tiny, tmp_path):
    recipe = replace(tiny, steps=1, stain=1.3)
    assert fit("first", recipe=recipe).recipe["stain"] == 1.3
    assert fit(init=str(tmp_path / "first.safetensors"), recipe=recipe).recipe["stain"] == 0.6


def test_each_class_gets_its_own_threshold_given_enough_patches(study, dot_detector):
    from napari_concord.detector.validation import Validation

    # Real tumor cells score 0.35 and false ones 0.21; lymphocytes 0.81 and 0.61.
    peaks = np.array([(10, 10, 0.35, 0), (50, 10, 0.21, 0), (10, 50, 0, 0.81), (50, 50, 0, 0.61)])
    detector, data = dot_detector(), training_data(study)
    detector.peaks = lambda *_: peaks
    example = replace(data.validation[0], points=lambda: (peaks[::2, :2], np.arange(2)))
    validation = Validation(detector, replace(data, validation=[example] * 30))
    assert len(set(validation.best_thresholds(range(29)))) == 1
    tumor, lymphocyte = validation.best_thresholds()
    assert 0.21 < tumor < 0.35 < 0.61 < lymphocyte < 0.81


def test_a_failed_download_offers_the_ways_round_it(fit, monkeypatch):
    import timm.models._builder

    def offline(*args, **kwargs):
        raise FileNotFoundError("not in the cache, and no connection")

    monkeypatch.setattr(timm.models._builder, "load_pretrained", offline)
    with pytest.raises(ConcordError, match="--init shipped or --init random"):
        fit(init="imagenet")


def test_a_batch_of_one_is_refused(fit, tiny):
    with pytest.raises(ConcordError, match="at least two"):
        fit(recipe=replace(tiny, batch=1))


def test_outside_the_counted_area_nothing_is_learned_scored_or_counted(
    study, tiny, dot_detector, dots
):
    from napari_concord.detector.crops import Crops
    from napari_concord.detector.in_study import detect_in_study
    from napari_concord.detector.region_detection import DetectionTask
    from napari_concord.detector.validation import Validation

    for patch in study.patches():
        around(study).add_regions(patch.name, [[(0, 0), (48, 0), (48, 90), (0, 90)]])
    data = training_data(study)
    batch = Crops(data.train, 2, replace(tiny, batch=32, stain=0), 0.5).batch(0)
    red, _, blue = batch.images[..., ::2, ::2].unbind(1)
    on_a_dot, counted = (red - blue).abs() > 2.5, batch.on_patch > 0
    assert (batch.distance_px[on_a_dot & counted] < 6).all()
    assert (batch.distance_px[on_a_dot & ~counted] > 6).sum() > 20
    inside = (dots(112, 96, 3).xy[:, 0] < 48).sum()
    found = Validation(dot_detector(), data).counts((0.4, 0.4), [0])
    assert found[0, 0].sum(axis=0).tolist() == [inside, 0, 0] == [8, 0, 0]
    (count,) = detect_in_study(study, DetectionTask(dot_detector()), "validation")
    assert (sum(count.cells.values()), count.area_mm2) == (8, pytest.approx(48 * 90 / 4e6))


def test_the_validation_curve_survives_a_cancel(fit, tiny):
    def stop(done, total):
        if done > total / 2:
            raise Cancelled

    before, after = [], []
    with pytest.raises(Cancelled):
        fit("m", stop, print, lambda *point: before.append(point))
    resumed = fit("m", lambda *_: None, print, lambda *point: after.append(point))
    assert [step for step, _ in before] == [1, 2]
    assert (after[:2], after[-1][0]) == (before, 4)
    assert resumed.checksum == fit("whole").checksum
