"""Run these with `pytest -m gpu` wherever a CUDA device is present."""

from dataclasses import replace

import pytest
from scipy.spatial import KDTree

from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.study_data import training_data
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.simulate.tissue import simulate_tissue

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def _needs_cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.fixture
def slide(tmp_path, region_of):
    write_repeated_pyramid(tmp_path / "a.tif", (3800, 3800), simulate_tissue((256, 256))[0], 0.5)
    return region_of(tmp_path / "a.tif")


def assert_alike(first, second):
    distances, nearest = KDTree(first.xy).query(second.xy)
    assert len(first.xy) == pytest.approx(len(second.xy), rel=0.02)
    assert ((distances < 1) & (first.labels[nearest] == second.labels)).mean() > 0.97


def test_the_gpu_is_chosen_and_agrees_with_the_cpu(slide):
    from napari_concord.detector.inference import Detector, open_detector
    from napari_concord.detector.model_file import load_model

    detector = open_detector()
    assert detector.predictor.device.type == "cuda"
    on_cpu = Detector(load_model(SHIPPED_MODEL), "cpu", eager=True)
    assert_alike(detector.detect(slide), on_cpu.detect(slide))


def test_the_batch_shrinks_to_the_memory_that_there_is(torch, slide):
    from napari_concord.detector.inference import open_detector

    detector = open_detector(device="cuda")
    full_batch = detector.predictor.batch
    torch.cuda.reset_peak_memory_stats()
    roomy = detector.detect(slide)
    share = torch.cuda.max_memory_allocated() / torch.cuda.get_device_properties(0).total_memory
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(share / 3)
    try:
        assert_alike(detector.detect(slide), roomy)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert detector.predictor.batch < full_batch


def test_it_learns_on_the_gpu(study, tiny, tmp_path):
    from napari_concord.detector.training import TrainingOptions, train

    options = TrainingOptions(replace(tiny, steps=150), init="random", device="cuda")
    info = train(training_data(study), tmp_path / "m.safetensors", options)
    assert info.scores["by_radius"][1]["mf1"] > 0.9
