import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from napari_concord.detector.detections import Detections
from napari_concord.model.entities import Kind
from napari_concord.model.points import Origin, new_points
from napari_concord.plugin import launch
from napari_concord.store import history

XY = np.array([(40, 40), (120, 40), (200, 40), (40, 120)], float)
LABELS, SCORES = np.array([0, 0, 1, 2]), np.array([0.9, 0.8, 0.7, 0.35])


class KnownDetector:
    """Finds the same four cells everywhere, once `free` is set."""

    name = "known"
    info = SimpleNamespace(classes=("tumor", "lymphocyte", "other"), checksum="", appearances=())

    def __init__(self):
        self.calls, self.free = [], threading.Event()
        self.free.set()

    def grid(self, region):
        return SimpleNamespace(tiles=[None])

    def detect(self, region, progress, view=None, **_):
        assert threading.current_thread() is not threading.main_thread()
        self.calls.append((region.name, view))
        while not self.free.is_set():
            progress(0, 1)
            time.sleep(0.005)
        return Detections(XY + (view[:2] if view else 0), LABELS, SCORES)


@pytest.fixture
def detector(monkeypatch):
    inference = pytest.importorskip("napari_concord.detector.inference")
    known = KnownDetector()
    monkeypatch.setattr(inference, "open_detector", lambda *_: known)
    return known


@pytest.fixture
def panel_on(context, hand):
    def open_as_rater(location):
        launch.open_window(location, as_rater="new", viewer=context.viewer)
        hand.settle()
        return launch.find_dock(context, "Annotate").widget().prefill

    return open_as_rater


def prefill(hand):
    hand.key("P")
    hand.settle()


def store_proposals(study, xy=XY, labels=LABELS, scores=SCORES):
    model = study.ensure_rater("stored", Kind.MODEL)
    for patch in study.patches():
        points = new_points(xy, labels + 1, Origin.ACCEPTED, model.id, scores)
        history.store(study, [history.replacement(study.reading(patch.id, model.id), points, "")])
