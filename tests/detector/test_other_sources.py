"""Proposals from another tool: its points, its label image, or its installed detector."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import napari_concord
from napari_concord.api.study import around
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.detector import given
from napari_concord.model import errors
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of

PLUGIN = """
import numpy as np
from scipy import ndimage

class Dark:
    name, classes, mpp = "dark-1", ["tumor"], 1.0

    def find(self, rgb):
        labels, count = ndimage.label(rgb[..., 1] < 150)
        yx = ndimage.center_of_mass(labels > 0, labels, range(1, count + 1))
        return np.reshape(yx, (-1, 2))[:, ::-1], [0] * count, [0.5] * count

class Broken(Dark):
    def find(self, rgb):
        return [(1, 1)], [3], [0.5]
"""


def test_centroids_are_scipys_however_the_image_is_cut(monkeypatch):
    monkeypatch.setattr(given, "_PX_AT_ONCE", 100)
    labels = np.random.default_rng(0).choice([0, 3, 70_000, 9], (23, 31))
    expected = ndimage.center_of_mass(labels > 0, labels, [3, 9, 70_000])
    assert given.centroids(labels) == pytest.approx(np.array(expected)[:, ::-1])
    assert given.centroids(0 * labels).shape == (0, 2)


def test_points_and_labels_become_a_models_proposals(study, concord, tmp_path):
    actions = around(study)
    xy, names = [(5, 6), (20, 10), (500, 1)], ["Tumor", "lymphocyte", "tumor"]
    kept = actions.add_proposals(
        "stardist", "train_0.png", points=xy, classes=names, origin=(1, 0), scale=(2, 2)
    )
    found = actions.propose("train_0.png")
    assert (kept, xy_of(found.points).tolist()) == (2, [[11, 12], [41, 20]])
    assert found.points["class_id"].tolist() == [1, 2]
    assert {found.model_id, *found.points["model_id"]} == {study.rater("stardist").id}
    assert study.rater("stardist").kind == Kind.MODEL

    labels = np.zeros((96, 112), np.uint16)
    labels[10:13, 40:44] = 300
    tifffile.imwrite(tmp_path / "l.TIF", labels)
    Image.fromarray(labels).save(tmp_path / "l.png")
    tifffile.imwrite(tmp_path / "turned.tif", labels.T)
    (tmp_path / "cut.png").write_bytes((tmp_path / "l.png").read_bytes()[:60])
    command = "prefill", study.location, "--rater", "cellpose", "--class", "tumor", "--patch"
    for name, patch in (("l.TIF", "train_1.png"), ("l.png", "train_2.png")):
        concord(*command, patch, "--labels", tmp_path / name)
        assert xy_of(actions.propose(patch).points).tolist() == [[41.5, 11]]
    for name, cause in (("turned.tif", "96 rows"), ("cut.png", "Cannot read")):
        assert cause in concord(*command, "train_0.png", "--labels", tmp_path / name, ok=False).err

    plan_campaign(study, Plan(), ["one", "two"], "rater_1", prefill=True)
    with pytest.raises(ConcordError, match="could give the controls away"):
        actions.prefill_all(rater="stardist")
    with pytest.raises(ConcordError, match="every patch"):
        actions.propose("train_0.png", rater="stardist")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "rater_1"}, "is a person"),
        ({"points": [(1, np.nan)]}, "a number for x and y"),
        ({"points": [(1, 2, 3)]}, "a number for x and y"),
        ({"points": [(900, 900)]}, "None of the 1"),
        ({"classes": "plasma"}, "no class 'plasma'"),
        ({"scores": 40}, "from 0 to 1"),
        ({"points": None, "labels": np.ones((4, 4))}, "whole number"),
        ({"patches": ["train_0.png", "train_1.png"]}, "one image"),
    ],
)
def test_bad_proposals_change_nothing(study, changes, cause):
    good = {"name": "m", "patches": "train_0.png", "points": [(1, 1)], "classes": "tumor"}
    before = study.revision(), study.readings()
    with pytest.raises(ConcordError, match=cause):
        around(study).add_proposals(**good | changes)
    assert (study.revision(), study.readings()) == before


def test_an_installed_detector_needs_no_torch(study, concord, dots, tmp_path, monkeypatch):
    (site := tmp_path / "site" / "dark-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: dark\nVersion: 1\n")
    (site / "entry_points.txt").write_text(
        "[napari_concord.detectors]\ndark = dark_cells:Dark\nbroken = dark_cells:Broken\n"
    )
    (site.parent / "dark_cells.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(site.parent)
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    table = napari_concord.detect(tmp_path / "train_0.png", mpp=0.5, model="dark")
    truth = dots(112, 96, 0).xy
    distances = np.linalg.norm(table[["x", "y"]].to_numpy()[:, None] - truth, axis=2)
    assert (len(table), {*table["rater"]}) == (len(truth), {"dark-1"})
    assert distances.min(axis=0).max() < 1
    assert "now 'dark-1'" in concord("prefill", study.location, "--model", "dark").out
    assert len(around(study).propose("train_0.png").points) == len(truth)
    refusal = concord("detect", study.location, "--model", "broken", "--rater", "b", ok=False).err
    assert "'broken' failed: a class is not among its own" in refusal
