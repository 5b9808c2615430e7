import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter, ImageOps

from napari_concord.api.study import around
from napari_concord.detector.appearance import difference
from napari_concord.detector.model_info import SHIPPED_MODEL, read_info
from napari_concord.model.messages import for_window


@pytest.fixture
def shipped():
    pytest.importorskip("safetensors")
    return read_info(SHIPPED_MODEL)


def images(data, name, set):
    table = pd.read_csv(data / name / "images.csv")
    return [data / name / image for image in table["image"][table["set"] == set]]


def test_ki67_is_unfamiliar_and_breast_is_not(data, shipped, region_of):
    def differences(name, set, mpp):
        return {difference(shipped, region_of(path, mpp)) for path in images(data, name, set)[:4]}

    assert differences("ki67", "train", 0.25) == {"other colours, as from another stain"}
    assert differences("brca", "validation", 0.5) == {None}


def test_blur_darkness_coarse_pixels_and_glass(data, shipped, region_of, tmp_path):
    sharp = Image.open(images(data, "brca", "validation")[0]).crop((0, 0, 256, 256))
    noise = np.random.default_rng(0).integers(238, 246, (64, 64, 3), np.uint8)
    dark = ImageOps.colorize(ImageOps.invert(sharp.convert("L")), "black", "blue")
    for number, (image, mpp, expected) in enumerate(
        [
            (sharp.filter(ImageFilter.GaussianBlur(2)), 0.5, "blur"),
            (dark, 0.5, "a dark background, as in fluorescence"),
            (Image.new("RGB", (64, 64)), 0.5, "a dark background, as in fluorescence"),
            (sharp.reduce(4), 2.0, "pixels of 2 µm, and not 0.5"),
            (Image.fromarray(noise), 0.5, None),
            (sharp.resize((1, 1)), 0.5, None),
        ]
    ):
        image.save(path := tmp_path / f"{number}.png")
        assert difference(shipped, region_of(path, mpp)) == expected


@pytest.mark.usefixtures("torch")
def test_detect_and_the_proposals_say_so(concord, study, tmp_path):
    told = concord("detect", tmp_path / "train_0.png", "--mpp", 0.5, "--fast").err
    assert "'train_0.png' is unlike what the model learned from (breast H&E): blur" in told
    assert "concord learn" in told
    actions = around(study)
    computed = actions.propose("train_0.png", class_map={"other": "none"}).warning
    stored = actions.propose("train_0.png").warning
    for text in (computed, stored):
        assert ": blur." in text
        assert "let the pre-fill learn" in for_window(text)
