"""Finding a model's hotspot in a study, and counting in it."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from napari_concord.api.study import Study
from napari_concord.cli._app import main
from napari_concord.model.errors import ConcordError

# Cells of a class around (x, y), on 1000 × 600 pixels of 2 µm.
CLUSTERS = [("mitosis", 9, 800, 200), ("mitosis", 6, 200, 400), ("other", 20, 500, 300)]


@pytest.fixture
def study(tmp_path):
    Image.new("RGB", (1000, 600), "pink").save(tmp_path / "a.png")
    rng = np.random.default_rng(0)
    rows = [
        (name, *rng.uniform(-20, 20, 2) + centre)
        for name, count, *centre in CLUSTERS
        for _ in range(count)
    ]
    points = pd.DataFrame(rows, columns=["class", "x", "y"])
    with Study.create(tmp_path / "s.concord", ["mitosis", "other"]) as study:
        study.add_images(tmp_path / "a.png", mpp=2)
        study.import_points(points.assign(image="a.png", rater="net", kind="model"))
        yield study


def test_the_search_heeds_classes_and_regions_but_not_an_earlier_hotspot(study):
    def find(area_mm2=0.05, classes="mitosis"):
        found = study.find_hotspot("a.png", area_mm2, classes=classes)
        return found, (found.cells, round(found.x, -2), round(found.y, -2))

    assert find(classes=())[1] == (20, 500, 300)
    found, place = find()
    assert place == (9, 800, 200)
    assert str(found) == "9 cells in 0.05 mm², or 180 per mm²"
    study.count_in_hotspot(found)
    assert find(classes="other")[1] == (20, 500, 300)
    study.add_regions("a.png", [shapely.box(700, 100, 900, 300)], leave_out=True)
    found, place = find()
    assert place == (6, 200, 400)
    study.count_in_hotspot(found)
    assert study.regions()["counted_mm2"].tolist() == pytest.approx([0.05, 0.05])

    study.remove_regions("a.png")
    study.add_regions("a.png", [shapely.box(0, 0, 230, 599)])
    found, place = find()
    assert place == (6, 200, 400)
    assert found.shape.bounds[2] == 230
    study.count_in_hotspot(found)
    assert study.regions()["counted_mm2"].tolist() == pytest.approx([found.area_mm2])
    assert found.area_mm2 < 0.045
    study.undo_regions("a.png")
    assert study.regions()["shape"][0].bounds == (0, 0, 230, 599)


def test_refusals(study):
    study.add_raters("idle")
    for area_mm2, options, message in [
        (2, {}, "1,596 µm across, and 'a.png' only 1,200 µm"),
        (0, {}, "above 0"),
        (float("nan"), {}, "above 0"),
        (0.05, {"rater": "idle"}, "has marked no cell"),
        (0.05, {"classes": "stroma"}, "stroma"),
    ]:
        with pytest.raises(ConcordError, match=message):
            study.find_hotspot("a.png", area_mm2, **options)
    study.change_rater("net", kind="reference")
    with pytest.raises(ConcordError, match=r"No model .* name one of 'net'"):
        study.find_hotspot("a.png", 0.05)


def test_the_command(study, capsys):
    flags = ["--area-mm2", "0.237", "--classes", "mitosis", "--count-in", "--json"]
    with pytest.raises(SystemExit) as ended:
        main(["hotspot", study.location, "a.png", *flags])
    printed = json.loads(capsys.readouterr().out)
    assert (ended.value.code, printed["cells"], printed["rater"]) == (0, 9, "net")
    assert study.regions()["counted_mm2"].tolist() == pytest.approx([0.237])
