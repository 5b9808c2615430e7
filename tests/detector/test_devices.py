"""What GPUs and their builds of torch do, played by the CPU."""

import pickle

import pytest

from napari_concord.detector.study_data import training_data
from napari_concord.model.errors import ConcordError


@pytest.fixture
def devices(torch, monkeypatch):
    from napari_concord.detector import devices

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(devices, "_fault", devices._fault.__wrapped__)
    return devices


def test_a_card_that_the_build_cannot_run_is_passed_over(torch, devices, monkeypatch):
    def ones(*shape, device, ones=torch.ones):
        if device != "cpu":
            raise RuntimeError("CUDA error: no kernel image is available\nMore advice")
        return ones(*shape)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert devices.pick_device().type == "cpu"
    assert "no kernel image is available)" in devices.device_notices("auto")[0]
    with pytest.raises(ConcordError, match="cannot run on 'cuda:0'"):
        devices.pick_device("cuda")


def test_a_build_without_cuda_says_where_to_get_one(torch, devices, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(devices.shutil, "which", lambda name: None)
    assert devices.device_notices("auto") == []
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    assert "pytorch.org" in devices.device_notices("auto")[0]
    assert devices.device_notices("cpu") == []
    with pytest.raises(ConcordError, match="has no CUDA"):
        devices.pick_device("cuda")


def test_an_intel_mac_is_not_told_to_install_what_does_not_exist(monkeypatch, concord):
    from napari_concord.detector import platforms
    from napari_concord.model import errors

    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    monkeypatch.setattr(platforms.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platforms.platform, "machine", lambda: "x86_64")
    refusal = concord("detect", "a.png", ok=False).err
    assert "Intel" in refusal
    assert "pip install" not in refusal


def test_on_mps_no_tensor_of_training_is_channels_last(torch, devices, study, tiny, monkeypatch):
    from napari_concord.detector import fitting
    from napari_concord.detector.crops import Crops
    from napari_concord.detector.network import build_network

    layout = devices.training_layout(torch.device("mps"))
    monkeypatch.setattr(fitting, "training_layout", lambda device: layout)
    network, contiguous = build_network(tiny.architecture, 2), []
    run = fitting.Fitting(network, tiny, torch.device("cpu"))
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.register_forward_pre_hook(lambda _, x: contiguous.append(x[0].is_contiguous()))
    next(run.run(Crops(training_data(study).train, 2, tiny, 0.5), 0))
    assert {*contiguous} == {True}


def test_an_overflow_in_float16_is_computed_again(torch, dots, dot_detector, region_of, tmp_path):
    drawn, detector = dots(100, 80), dot_detector()
    region, predictor = region_of(drawn.save(tmp_path / "a.png")), detector.predictor
    predictor._trained.register_forward_pre_hook(lambda _, x: x[0] * 6e4 * 6e4 / 6e4 / 6e4)
    predictor._prepare(torch.float16)
    assert (len(detector.detect(region).xy), predictor.precision) == (len(drawn.xy), "float32")
    predictor._network.wobble = float("nan")
    with pytest.raises(ConcordError, match="not numbers"):
        detector.detect(region)


def test_a_gpus_reading_processes_can_be_sent_their_work(torch, study, tiny):
    from napari_concord.detector.crops import Crops

    crops = Crops(training_data(study).train, 2, tiny, 0.5)
    cutter, order = pickle.loads(pickle.dumps((crops.cutter, crops.order(7))))
    assert all(map(torch.equal, cutter[order], crops.batch(7)))
