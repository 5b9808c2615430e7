import json

import pytest

from napari_concord.detector.model_info import ModelInfo, read_info
from napari_concord.model.errors import ConcordError


@pytest.fixture
def saved(tmp_path, tiny):
    from napari_concord.detector.model_file import save_model
    from napari_concord.detector.network import build_network

    network = build_network(tiny.architecture, 2).eval()
    info = ModelInfo(("Zoë 李", "<b>x</b>"), 0.25, tiny.architecture, (0.3, 0.4), {"seed": 1}, {})
    path = tmp_path / "m.safetensors"
    return path, network, save_model(path, network, info)


def refusal(path):
    from napari_concord.detector.model_file import load_model

    with pytest.raises(ConcordError, match=path.name) as error:
        load_model(path)
    return str(error.value)


def test_a_model_survives_the_round_trip(torch, saved):
    from napari_concord.detector.model_file import load_model

    path, network, info = saved
    model, images = load_model(path), torch.randn(1, 3, 32, 48)
    assert model.info == info == read_info(path)
    assert model.name == f"m-{info.checksum[:6]}"
    assert torch.allclose(model.network(images), network(images), atol=0.01)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-100],
        lambda whole: whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:],
        lambda whole: b"PK\x03\x04" + whole,
    ],
    ids=["empty", "cut short", "one bit", "a pickle's archive"],
)
def test_a_damaged_file_is_refused(saved, damage):
    path = saved[0]
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged" in refusal(path)


def test_a_foreign_or_missing_file_is_refused(torch, tmp_path):
    from safetensors.torch import save_file

    assert "no model file" in refusal(tmp_path / "other.safetensors")
    save_file({"weight": torch.zeros(2)}, tmp_path / "other.safetensors")
    assert "not a model made by concord train" in refusal(tmp_path / "other.safetensors")


@pytest.mark.parametrize(
    ("changes", "architecture", "cause"),
    [
        ({"version": 2}, {}, "Upgrade"),
        ({"mpp": 0}, {}, "pixel size"),
        ({"mpp": None}, {}, "damaged"),
        ({"thresholds": [0.3]}, {}, "thresholds"),
        ({}, {"encoder": "tu-hf-hub:someone/something"}, "network"),
        ({}, {"tile_px": 10**6}, "tiling"),
        ({}, {"decoder_channels": 24}, "damaged"),
    ],
)
def test_an_unbelievable_description_is_refused(saved, changes, architecture, cause):
    from safetensors.torch import load, save

    path, _, info = saved
    ((key, text),) = info.metadata().items()
    stored = json.loads(text) | changes
    stored["architecture"] |= architecture
    path.write_bytes(save(load(path.read_bytes()), {key: json.dumps(stored)}))
    assert cause in refusal(path)
