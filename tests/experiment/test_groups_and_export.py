import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_concord.experiment import export
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import Cancelled
from napari_concord.store.images import add_images
from napari_concord.store.patches import NewPatch, add_patches
from tests.detector.conftest import Dots


def test_groups_show_raters_patches_cells_and_hours(concord, study, finish):
    finish(study, "train_10.png", "newcomer", [], [])
    shown = concord("groups", study.location, "--json").json
    groups = {each["group"]: each for each in shown["groups"]}
    assert groups["p0-25"]["raters"] == ["poor"]
    assert groups["p50-100"]["raters"] == ["good", "anchor"]
    assert [groups["p25-100"][key] for key in ("patches", "cells", "hours")] == [6, 48, 1.5]
    assert shown["unscored"] == ["newcomer"]
    printed = concord("groups", study.location, "--group", "p0-40")
    assert printed.out.splitlines()[2].split()[:5] == ["p0-40", "2", "3", "24", "0.750"]
    assert "<b>Zoë 李</b>" in printed.out
    assert "'newcomer'" in printed.err


def test_an_export_for_training_says_why_and_makes_a_study_again(concord, study, tmp_path):
    concord("export", study.location, "-o", (folder := tmp_path / "out"), "--group", "p40-100")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    assert (manifest["version"], manifest["group"], manifest["anchor"]) == (1, "p40-100", "anchor")
    assert [each["chosen"] for each in manifest["raters"]] == [0, 1, 2, 2]
    assert [each["patch"][6:8] for each in manifest["readings"]] == ["15", "12", "16", "13", "17"]
    first = np.asarray(Image.open(folder / manifest["readings"][0]["image"]))
    assert np.array_equal(first, Dots(96, 64, 15).pixels)
    concord("init", (again := tmp_path / "again.concord"))
    concord("add", again, folder / "images.csv")
    assert "5 readings with 40 points" in concord("import", again, folder / "points.csv").out
    refusal = concord("export", study.location, "-o", folder, "--group", "p0-25", ok=False)
    assert "already exists" in refusal.err


def test_a_rectangle_is_cut_out_and_its_points_move_with_it(study, finish, tmp_path):
    drawn = Dots(200, 100)
    add_images(study, [drawn.save(tmp_path / "slide.png")], mpp=0.5)
    image = study.patch("slide.png").image
    wanted = [("../x", (100, 20, 60, 50)), ("../w", (0, 0, 30, 30))]
    add_patches(study, [NewPatch(image, box, name, PatchSet.TRAIN) for name, box in wanted])
    finish(study, "../x", "poor", [(110.5, 60)], [1])
    finish(study, "../w", "poor", [], [])
    export.export_group(study, "p0-20", tmp_path / "out")
    empty, point = pd.read_csv(tmp_path / "out" / "points.csv").itertuples()
    assert (point.x, point.y, np.isnan(empty.x)) == (10.5, 40, True)
    assert len(list((tmp_path / "out" / "images").iterdir())) == 2
    cut = np.asarray(Image.open(tmp_path / "out" / point.image))
    assert np.array_equal(cut, drawn.pixels[20:70, 100:160])


def test_a_table_gets_the_points_alone(concord, study, tmp_path):
    done = concord("export", study.location, "-o", tmp_path / "p.csv", "--group", "p75-100")
    assert {*pd.read_csv(tmp_path / "p.csv")["rater"]} == {"anchor"}
    assert "name a folder" in done.err


def test_a_refused_or_cancelled_export_leaves_nothing(concord, study, tmp_path, monkeypatch):
    def refusal(*flags, output="out"):
        return concord("export", study.location, "-o", tmp_path / output, *flags, ok=False).err

    def cancel(done, total):
        if done:
            raise Cancelled

    before = {*tmp_path.iterdir()}
    with pytest.raises(Cancelled):
        export.export_group(study, "p0-100", tmp_path / "out", cancel)
    assert "p0-5 is empty" in refusal("--group", "p0-5")
    assert "such as p25-100" in refusal("--group", "best")
    assert "Drop --rater" in refusal("--group", "p0-50", "--rater", "good")
    assert "Cannot write" in refusal("--group", "p0-50", output="no/where")
    monkeypatch.setattr(export, "MAX_PATCH_PX", 96 * 64 - 1)
    assert "too many for one picture" in refusal("--group", "p0-50")
    assert {*tmp_path.iterdir()} <= before | {tmp_path / "dots.concord-backups"}
