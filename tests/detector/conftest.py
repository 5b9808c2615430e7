"""A network whose answers are known, simulated dots for it to find, and a recipe that is quick."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from napari_concord.detector.recipes import RECIPES, Architecture, Recipe
from napari_concord.detector.regions import Box, Region
from napari_concord.model.entities import PatchSet
from napari_concord.model.points import new_points
from napari_concord.slides import open_slide
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images

TINY = Recipe(
    architecture=Architecture("tu-test_resnet", decoder_channels=16, views=1),
    steps=4,
    batch=4,
    crop_px=48,
    learning_rate=1e-2,
    stain=0.2,
)


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    from napari_concord.detector import journal

    monkeypatch.setattr(journal, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture(scope="session")
def torch():
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch


@pytest.fixture
def tiny(torch, monkeypatch):
    """The recipe, which the command knows as `tiny`."""
    monkeypatch.setitem(RECIPES, "tiny", TINY)
    return TINY


class Dots:
    """Soft dots on pale pink: red ones are class 0, and blue ones class 1."""

    def __init__(self, width, height, seed=0, pitch=24):
        random = np.random.default_rng(seed)
        lattice = np.mgrid[12 : width - 8 : pitch, 12 : height - 8 : pitch].reshape(2, -1).T
        self.xy = lattice + random.uniform(-5, 5, lattice.shape)
        self.labels = random.integers(0, 2, len(self.xy))
        pixels = np.full((height, width, 3), (250.0, 225.0, 250.0))
        for (x, y), label in zip(self.xy, self.labels, strict=True):
            rows = np.arange(max(int(y) - 10, 0), min(int(y) + 11, height))[:, None]
            columns = np.arange(max(int(x) - 10, 0), min(int(x) + 11, width))
            blob = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18)
            pixels[rows, columns] -= blob[..., None] * [(0, 200, 230), (230, 200, 0)][label]
        self.pixels = pixels.clip(0).round().astype(np.uint8)

    def save(self, path):
        Image.fromarray(self.pixels).save(path)
        return path


@pytest.fixture(scope="session")
def dots():
    return Dots


@pytest.fixture
def region_of():
    slides = []

    def region(path, mpp=0.5, mpp_y=None, box=None):
        slides.append(slide := open_slide(path))
        box = box or Box(0, 0, slide.width, slide.height)
        return Region(path.name, box, mpp, mpp_y or mpp, lambda: slide)

    yield region
    for slide in slides:
        slide.close()


@pytest.fixture
def dot_detector(torch):
    """Makes detectors of `Dots`. `wobble` makes their maps differ a little from tile to tile."""
    from napari_concord.detector.inference import Detector
    from napari_concord.detector.model_file import Model
    from napari_concord.detector.model_info import ModelInfo

    class DotNetwork(torch.nn.Module):
        def __init__(self, wobble):
            super().__init__()
            self.wobble = wobble

        def forward(self, images):
            red, _, blue = torch.nn.functional.avg_pool2d(images.float(), 2).unbind(1)
            logits = torch.stack([0 * red, 2 * (red - blue) - 3, 2 * (blue - red) - 5], dim=1)
            return logits + self.wobble * torch.randn_like(logits)

    def detector(wobble=0.0, device="cpu", **architecture):
        torch.manual_seed(0)
        built = replace(TINY.architecture, **architecture)
        info = ModelInfo(("tumor", "lymphocyte"), 0.5, built, (0.4, 0.4), {}, {})
        return Detector(Model("dots", info, DotNetwork(wobble)), device)

    return detector


@pytest.fixture
def study(tmp_path):
    """Patches of `Dots` in every set, all finished by rater_1."""
    sets = ["train"] * 3 + ["validation", "control", "test"]
    with create_study(tmp_path / "dots.concord", ["tumor", "lymphocyte"]) as study:
        rater = study.ensure_rater("rater_1")
        for seed, name in enumerate(sets):
            drawn = Dots(112, 96, seed)
            path = drawn.save(tmp_path / f"{name}_{seed}.png")
            add_images(study, [path], mpp=0.5, set=PatchSet(name))
            reading = study.reading(study.patch(path.name).id, rater.id)
            points = new_points(drawn.xy, drawn.labels + 1)
            history.store(study, [history.replacement(reading, points, rater.name)])
        yield study


@pytest.fixture
def torchrun(tmp_path):
    """Run Python code in two processes that meet on the loopback interface."""

    def run(code):
        (script := tmp_path / "script.py").write_text(code, encoding="utf-8")
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback}
        done = subprocess.run(
            [*launcher, *meeting, script],
            capture_output=True,
            text=True,
            env=environment,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
