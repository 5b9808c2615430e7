import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import history, repairs
from napari_concord.store.checking import check_study
from napari_concord.store.classes import update_class
from napari_concord.store.scoreboard import Scoreboard

ROWS = [
    ("r1", "a.png", 10, 10, "tumor"),
    ("r 1", "a.png", 25, 10, "tumor"),
    ("r 1", "b.png", 10, 10, "other"),
]


def test_merging_raters_loses_no_reading(study, load):
    load(study, ROWS)
    double, kept = study.rater("r 1"), study.rater("r1")
    study.configure(anchor_id=double.id)
    with pytest.raises(ConcordError, match="Merge the two"):
        repairs.rename_rater(study, double.id, "R1")
    assert repairs.merge_raters(study, double.id, kept.id) == 1
    repairs.rename_rater(study, kept.id, "one")
    assert [(r.rater_id, r.repeat) for r in study.readings()] == [(kept.id, n) for n in (0, 1, 0)]
    assert (len(study.raters()), study.anchor_name()) == (1, "one")


def test_merging_classes_reclassifies_their_points(study, load):
    load(study, ROWS)
    update_class(study, 2, merged_into=3)
    repairs.merge_classes(study, 3, 2)
    assert [(c.name, c.merged_into) for c in study.classes()] == [
        ("tumor", None),
        ("lymphocyte", None),
    ]
    assert history.points_of(study, study.readings()[-1])["class_id"].tolist() == [2]
    assert check_study(study) == []


def test_a_corrected_pixel_size_changes_what_matches(study, load):
    load(study, ROWS)
    assert Scoreboard.load(study).scores.raters["mf1"].tolist() == [1]
    repairs.set_pixel_size(study, [1], 1.0)
    assert Scoreboard.load(study).scores.raters["mf1"].tolist() == [0]


def test_moved_images_are_reported_and_found_again(study, tmp_path, concord):
    (tmp_path / "moved").mkdir()
    for name in ("a.png", "b.png"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    assert "b.png" in concord("check", study.location, ok=False).err
    (tmp_path / "wrong").mkdir()
    assert "a.png" in concord("relink", study.location, "wrong", ok=False).err
    assert "Found 2" in concord("relink", study.location, "moved").out
    assert "is whole" in concord("check", study.location).out
