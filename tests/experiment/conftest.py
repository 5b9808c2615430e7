"""A small finished campaign on simulated dots."""

from dataclasses import replace

import numpy as np
import pytest

from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.points import new_points
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images
from napari_concord.store.patches import update_patches
from tests.detector.conftest import Dots, dot_detector, tiny, torch, torchrun  # noqa: F401

MISTAKES = {"poor": 0.9, "<b>Zoë 李</b>": 0.6, "good": 0.2, "anchor": 0.0}


def store(study, patch, rater, xy, labels, kind=Kind.PERSON, **detail):
    reading = study.reading(study.patch(patch).id, study.ensure_rater(rater, kind).id)
    points = new_points(xy, np.asarray(labels, int) + 1)
    save = history.replacement(replace(reading, active_s=900.0), points, rater, **detail)
    history.store(study, [save])


@pytest.fixture
def finish():
    return store


@pytest.fixture
def study(tmp_path):
    """Each of four raters has the control and two training patches, and swaps some classes.

    The anchor has finished six validation patches, of six organs, and one test patch.
    """
    with create_study(tmp_path / "dots.concord", ["tumor", "lymphocyte"]) as study:

        def add(name, seed, raters, size=(96, 64)):
            drawn = Dots(*size, seed)
            path = drawn.save(tmp_path / f"{name}_{seed}.png")
            add_images(study, [path], mpp=0.5, set=PatchSet(name))
            for rater in raters:
                swapped = np.arange(len(drawn.xy)) < MISTAKES[rater] * len(drawn.xy)
                store(study, path.name, rater, drawn.xy, drawn.labels ^ swapped)
            return study.patch(path.name).id

        add("control", 0, MISTAKES)
        for number in range(8):
            add("train", 10 + number, [list(MISTAKES)[number % 4]])
        for number in range(6):
            patch_id = add("validation", 20 + number, ["anchor"])
            attributes = {"organ": f"<i>{number}", "site": "aAb"[number % 3]}
            update_patches(study, [patch_id], attributes=attributes)
        add("test", 30, ["anchor"])
        study.configure(anchor_id=study.rater("anchor").id)
        yield study
