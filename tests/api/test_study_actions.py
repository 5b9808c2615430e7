"""The actions on raters, classes, images and patches, by command and by library call."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_concord import ConcordError, Study, reporting
from napari_concord.api.study_base import store_of
from napari_concord.model import events
from napari_concord.model.entities import State
from napari_concord.model.errors import Cancelled
from napari_concord.store import Study as Store
from napari_concord.store.backups import backup_folder, backups_in
from napari_concord.store.events import entries, last_event, record

PIXELS = np.random.default_rng(0).integers(0, 255, (100, 200, 3), np.uint8)
ROWS = [
    ("r1", "a.png", 10, 10, "tumor"),
    ("r 1", "a.png", 25, 10, "tumor"),
    ("r2", "a.png", 10, 10, "other"),
]


@pytest.fixture
def study(tmp_path):
    """a.png to d.png at 0.5 µm. Three people have read the first."""
    for name in "abcd":
        Image.fromarray(PIXELS).save(tmp_path / f"{name}.png")
    with Study.create(tmp_path / "s.concord", preset="three") as study:
        study.add_images(sorted(tmp_path.glob("*.png")), mpp=0.5)
        study.import_points(pd.DataFrame(ROWS, columns=["rater", "image", "x", "y", "class"]))
        yield study


def queued(study):
    store = store_of(study)
    names = {rater.id: rater.name for rater in store.raters()}
    found = store.readings(state=State.QUEUED)
    return sorted((store.patch(each.patch_id).name, names[each.rater_id]) for each in found)


def test_raters_by_command(study, concord):
    at = study.location
    assert concord("rater", "add", at, "R1", "Zoë 李").out == "Added 1 rater.\n"
    assert (
        "is a person" in concord("rater", "add", at, "new", "r2", "--kind", "model", ok=False).err
    )
    assert "Merge the two" in concord("rater", "change", at, "r 1", "--name", "R1", ok=False).err
    assert "1 reading as a repeat" in concord("rater", "merge", at, "r 1", "--into", "r1").err
    concord("rater", "change", at, "r2", "--name", "007", "--kind", "model")
    assert [list(row.values()) for row in concord("rater", "list", at, "--json").json] == [
        ["r1", "person", False, 2, 2],
        ["007", "model", False, 1, 1],
        ["Zoë 李", "person", False, 0, 0],
    ]


def test_classes_by_command(study, concord, tmp_path):
    at = study.location
    concord("class", "add", at, "stroma")
    concord("class", "change", at, "stroma", "--scored-as", "Tumor", "--key", "q", "--name", "[b]S")
    concord("class", "change", at, "lymphocyte", "--not-scored", "--colour", "#123456")
    for flag, value in (("--key", "X"), ("--key", "Q"), ("--colour", ""), ("--scored-as", "no")):
        concord("class", "change", at, "other", "--name", "gone", flag, value, ok=False)
    concord("class", "cut-picture", at, "other", "a.png", 5, 50)
    assert "not on" in concord("class", "cut-picture", at, "other", "a.png", 5, 500, ok=False).err
    study.add_class_pictures("other", tmp_path / "b.png")
    assert "no picture 3" in concord("class", "remove-pictures", at, "other", 1, 3, ok=False).err
    concord("class", "remove-pictures", at, "other", 2)
    concord("class", "merge", at, "other", "--into", "tumor")
    rows = concord("class", "list", at, "--json").json
    assert [(r["class"], r["key"], r["scored_as"], r["pictures"]) for r in rows] == [
        ("tumor", "1", "tumor", 1),
        ("lymphocyte", "2", None, 0),
        ("[b]S", "Q", "tumor", 0),
    ]
    assert set(study.points()["class"]) == {"tumor"}


def test_patches_by_command(study, concord):
    at = study.location
    concord("patch", "add", at, "b.png", 150, 20, 100, 30, "--set", "test")
    assert "count twice" in concord("patch", "add", at, "b.png", 140, 0, 20, 30).err
    assert "already has" in concord("patch", "add", at, "b.png", 140, 0, 20, 30, ok=False).err
    assert np.array_equal(study.read_patch("b.png_x150_y20_50x30"), PIXELS[20:50, 150:])
    concord("patch", "change", at, "a.png", "--attribute", "scanner=A", "--attribute", "lab=x=1")
    concord("patch", "change", at, "a.png", "c.png", "--attribute", "scanner=", "--exclude")
    assert "only be excluded" in concord("patch", "remove", at, "d.png", "a.png", ok=False).err
    concord("patch", "remove", at, "d.png", "b.png_x140_y0_20x30")
    concord("patch", "pixel-size", at, "a.png", "--mpp", 0.25)
    assert [image.mpp_x for image in store_of(study).images()] == [0.25, 0.5, 0.5]
    rows = concord("patch", "list", at, "--json").json
    assert [(r["patch"], r["set"], r["attributes"], r["excluded"]) for r in rows] == [
        ("a.png", None, {"lab": "x=1"}, True),
        ("c.png", None, {}, True),
        ("b.png_x150_y20_50x30", "test", {}, False),
    ]
    concord("patch", "unusable", at, "a.png", "--rater", "r2", "--reason", "Out of focus")
    (flagged,) = store_of(study).readings(state=State.UNUSABLE)
    assert (flagged.note, flagged.cells) == ("Out of focus", 1)
    assert "lab=x=1" in concord("patch", "list", at).out


def test_no_patch_leaves_its_set_unasked(study, concord):
    study.change_patches("b.png", set="test")
    change = ("patch", "change", study.location, "b.png", "c.png", "--set")
    for name in ("control", "none"):
        refusal = concord(*change, name, ok=False).err
        assert "1 patch would leave another set: 1 test. To move" in refusal
    assert study.patches()["set"].fillna("").tolist() == ["", "test", "", ""]
    concord(*change, "control", "--replace")
    assert study.patches()["set"].fillna("").tolist() == ["", "control", "control", ""]


def test_the_queues_follow_patches_and_raters(study):
    study.change_patches("d.png", excluded=True)
    study.campaign.plan(["r1", "r 1", "r2"])
    assert [patch for patch, _ in queued(study)] == ["b.png", "c.png"]
    study.change_patches("d.png", excluded=False)
    assert len(dict(queued(study))) == 3
    study.change_rater("r2", kind="model")
    assert set(dict(queued(study)).values()) == {"r1", "r 1"}
    study.merge_raters("r 1", "r1")
    assert queued(study) == [("b.png", "r1"), ("c.png", "r1"), ("d.png", "r1")]


def test_a_merge_keeps_a_backup_and_can_be_cancelled(study):
    def cancel_at_the_end(done, total):
        if len(study.raters()) == 2:
            raise Cancelled

    with pytest.raises(ConcordError, match="two different"):
        study.merge_raters("r1", "R1")
    folder = backup_folder(store_of(study).path)
    assert backups_in(folder, "before-merging-*") == []
    with pytest.raises(Cancelled), reporting(cancel_at_the_end):
        study.merge_raters("r 1", "r1")
    assert len(study.raters()) == 3
    study.merge_raters("r 1", "r1")
    study.merge_classes("other", "tumor")
    sizes = set()
    for path in backups_in(folder, "before-merging-*"):
        with Store(path) as backup:
            sizes.add((len(backup.raters()), len(backup.classes())))
    assert {(3, 3), (2, 3)} <= sizes


def test_export_says_what_it_wrote(study, tmp_path):
    assert study.export(tmp_path / "out.csv", raters=["r1", "r2"]) == "2 readings"
    assert pd.read_csv(tmp_path / "out.csv")["class"].tolist() == ["tumor", "other"]
    with pytest.raises(ConcordError, match="--group"):
        study.export(tmp_path / "group", group="p0-100", round=1)
    with pytest.raises(ConcordError, match="is an image"):
        study.export(tmp_path / "a.png", format="table")


def test_events_are_stored_as_they_always_were(study):
    store = store_of(study)
    store.log("change rater", id=3, name="three", paused=True)
    typed = events.ChangeRater(3, {"name": "three", "paused": True})
    record(store, typed)
    assert [entry.event for entry in entries(store, events.ChangeRater)] == [typed, typed]
    assert typed.detail() == {"id": 3, "name": "three", "paused": True}
    store.log("add images", version=2)
    with pytest.raises(ConcordError, match="newer version"):
        last_event(store, events.AddImages)
