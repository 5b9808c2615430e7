"""A small study in a real window, and a hand that works its mouse and keys."""

import atexit
import gc
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from napari_concord.model.points import new_points
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images
from tests.plugin.hand import Hand

# napari reads this on import. Empty, it neither loads nor saves the user's settings.
os.environ["NAPARI_CONFIG"] = ""

if "PYTEST_XDIST_WORKER" in os.environ and shutil.which("Xvfb"):
    # On a shared screen, one worker's windows take the keyboard from the other's.
    _screen = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1920x1200x24"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    atexit.register(_screen.terminate)
    os.environ["DISPLAY"] = f":{int(_screen.stdout.readline())}"

CELLS = np.array([(40, 40), (120, 40), (200, 40), (40, 120), (120, 120), (200, 120)], dtype=float)
CLASSES = np.array([1, 1, 1, 2, 2, 3])
READINGS = {
    "rater_1": (CELLS, CLASSES),
    "rater_2": (CELLS + 2, CLASSES),
    # Misses the first cell, calls the second a lymphocyte, and adds one at (200, 200).
    "rater_3": (np.vstack([CELLS[1:] - 2, (200, 200)]), [2, 1, 2, 2, 3, 1]),
}


@pytest.fixture
def study(tmp_path):
    """a.png, b.png and c.png: 256 px at 0.5 µm. Three raters have finished the first two."""
    with create_study(tmp_path / "small.concord", preset="three") as study:
        for name in ("a.png", "b.png", "c.png"):
            Image.new("RGB", (256, 256), (228, 180, 210)).save(tmp_path / name)
            add_images(study, [tmp_path / name], mpp=0.5)
        for name, (xy, class_ids) in READINGS.items():
            rater = study.ensure_rater(name)
            for patch in study.patches()[:2]:
                reading, points = study.reading(patch.id, rater.id), new_points(xy, class_ids)
                history.store(study, [history.replacement(reading, points, name)])
        yield study


@pytest.fixture
def _short_collections():
    """napari collects garbage for every layer that goes, and would go through all of torch."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def context(_short_collections, make_napari_viewer, tmp_path, monkeypatch, qtbot):
    """A shown 1366 × 768 window with no study and no docks."""
    from napari.settings import get_settings

    from napari_concord.plugin.canvas import keymap
    from napari_concord.plugin.context import WindowContext

    monkeypatch.setattr(keymap, "keys_file", lambda: tmp_path / "settings" / "keys.json")
    assert get_settings().config_path is None
    context = WindowContext.of(make_napari_viewer())
    context.is_own_window = True
    context.window.resize(1366, 768)
    context.window.show()
    qtbot.waitExposed(context.window)
    return context


@pytest.fixture
def hand(context):
    return Hand(context)
