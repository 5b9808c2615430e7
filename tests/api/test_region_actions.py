import random

import pytest
import shapely
from PIL import Image

from napari_concord import ConcordError, Study
from napari_concord.api.study_base import store_of
from napari_concord.model.reporting import reporting
from napari_concord.store.images import add_images
from napari_concord.store.regions import counted_area, region_steps

SQUARE = [(0, 0), (100, 0), (100, 100), (0, 100)]


@pytest.fixture
def study(location, tmp_path):
    """a.png and b.png, of 200 × 200 px at 10 µm, so 4 mm² each."""
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path in paths:
        Image.new("RGB", (200, 200), "pink").save(path)
    with Study.create(location, ["pos", "neg"], radius_um=20) as study:
        add_images(store_of(study), paths, mpp=10)
        yield study


def test_commands_add_list_remove_undo_and_redo(study, concord):
    def run(command, *args):
        return concord("region", command, study.location, "a.png", *args)

    before = store_of(study).pulse()
    run("add", "--polygon", "0,0 100,0 100,100 0,100", "--hole", "10,10 20,10 20,20 10,20")
    run("add", "--rectangle", 50, 50, 100, 100, "--leave-out", "--name", "fold")
    run("add", "--circle", 170, 28, 0.237)
    assert store_of(study).pulse() != before
    listed = run("list", "--json").json
    assert [row["area_mm2"] for row in listed] == pytest.approx([0.99, 1, 0.237])
    assert listed[0]["counted_mm2"] == pytest.approx(0.99 - 0.25 + 0.237)
    assert (listed[1]["name"], listed[1]["leave_out"]) == ("fold", True)
    run("remove", listed[1]["id"])
    run("clear")
    assert study.regions().empty
    run("undo")
    run("undo")
    run("redo")
    assert study.regions()["id"].tolist() == [listed[0]["id"], listed[2]["id"]]


def test_undo_and_redo_follow_a_plain_list_of_versions(study):
    rng, store = random.Random(0), store_of(study)
    patch, versions, at = store.patch("a.png"), [()], 0
    for _ in range(40):
        what, now = rng.choice(["add", "replace", "remove", "undo", "undo", "redo"]), versions[at]
        going = rng.sample(now, min(len(now), 1)) if what != "add" else []
        if what == "undo":
            at -= study.undo_regions("a.png")
        elif what == "redo":
            at += study.redo_regions("a.png")
        elif what != "remove" or going:
            new = []
            if what == "remove":
                study.remove_regions("a.png", going)
            else:
                new = study.add_regions("a.png", [SQUARE, SQUARE], replacing=going)
            versions[at + 1 :] = [(*(id_ for id_ in now if id_ not in going), *new)]
            at += 1
        assert counted_area(store, patch).key == versions[at]
        assert region_steps(store, patch.id) == (at, len(versions) - 1 - at)


def test_bad_regions_are_refused_and_change_nothing(study):
    (other,) = study.add_regions("b.png", [SQUARE])
    before = store_of(study).revision()
    for shapes, options, message in [
        ([SQUARE, [(0, 0), (9, 9), (9, 0), (0, 9)]], {}, "crosses itself"),
        ([[(0, 0), (5, 5), (9, 9)]], {}, "empty"),
        ([shapely.Point(3, 3)], {}, "empty"),
        (SQUARE, {}, "list of corners"),
        ([], {}, "no shape"),
        ([shapely.box(199.5, 0, 300, 50)], {}, "outside the patch 'a.png'"),
        ([shapely.box(0, 0, 1e300, 50)], {}, "no position"),
        ([SQUARE], {"replacing": [other]}, f"no region {other}"),
        ([SQUARE], {"name": "a\nb"}, "one line"),
    ]:
        with pytest.raises(ConcordError, match=message):
            study.add_regions("a.png", shapes, **options)
    assert store_of(study).revision() == before


def test_notices_of_a_cut_circle_and_of_nothing_left(study):
    notices = []
    with reporting(notify=notices.append):
        study.add_circle_region("a.png", -0.5, 100, 1)
        study.add_regions("a.png", [shapely.box(-9, -9, 300, 300)], leave_out=True)
    assert notices == [
        "Only 0.5 of the circle's 1 mm² lie on 'a.png'.",
        "The regions leave nothing of 'a.png' to count.",
    ]


def test_patches_cut_from_a_whole_image_take_their_share_of_its_regions(study):
    study.add_regions("a.png", [SQUARE], name="tumour")
    name = study.add_patch("a.png", 50, 50, 100, 100)
    (row,) = study.regions().itertuples()
    assert (row.patch, row.name, row.shape.bounds) == (name, "tumour", (49.5, 49.5, 100, 100))
    study.add_regions("b.png", [SQUARE])
    beside = study.add_patch("b.png", 150, 150, 20, 20)
    assert study.regions(beside)["counted_mm2"].tolist() == [0]
    study.remove_patches([name, beside])
    assert study.regions().empty
