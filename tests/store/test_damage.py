"""Bits that flip in a study's file. `benchmarks/bit_flips.py` flips them at random."""

import html
import struct
from pathlib import Path

import pytest

from napari_concord import score, write_report
from napari_concord.api.study import around
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.store import Study
from napari_concord.store.checking import check_study
from napari_concord.store.editor import Editor
from napari_concord.store.exporting import annotations_of, finished_readings
from napari_concord.store.indexing import reading_set_of

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
ROWS = [
    (rater, image, 11.123 if (rater, image) == ("r1", "a.png") else 10, 5, "tumor")
    for rater in ("r1", "r2")
    for image in ("a.png", "b.png")
]


def flip(location, needle, offset):
    content = bytearray(Path(location).read_bytes())
    content[content.index(needle) + offset] ^= 1
    Path(location).write_bytes(content)


@pytest.mark.parametrize(
    ("what", "named", "left"),
    [
        ("a point", "'r1' on 'a.png'", 3),
        ("a head", "'r1' on 'a.png'", 3),
        ("a state", "'r1' on 'a.png'", 3),
        ("a pixel size", "image 'a.png'", 2),
    ],
)
def test_damage_is_named_and_the_rest_scores_and_exports(study, load, location, what, named, left):
    load(study, ROWS)
    reading = study.reading(study.patch("a.png").id, study.rater("r1").id)
    with study.transaction() as db:
        db.exec_driver_sql("UPDATE image SET mpp_x = 0.4321 WHERE name = 'a.png'")
    study.close()
    head = f"finished{reading.head}".encode()
    needle, offset = {
        "a point": (struct.pack("<d", ROWS[0][2]), 6),
        "a head": (head, 9),
        "a state": (head, 0),
        "a pixel size": (struct.pack(">d", 0.4321), 1),
    }[what]
    flip(location, needle, offset)
    with Study(location) as damaged, reporting(notify=(notices := []).append):
        assert named in check_study(damaged)[0]
        assert len(reading_set_of(damaged).readings) == left
        assert len(annotations_of(damaged, finished_readings(damaged)).points) == left
        assert [named in notice for notice in notices] == [True, True]
        if what != "a pixel size":
            with pytest.raises(ConcordError, match=named):
                Editor(damaged, reading)


def test_a_damaged_reading_is_named_in_the_scores_and_the_report(study, load, location, tmp_path):
    load(study, ROWS)
    study.close()
    flip(location, struct.pack("<d", ROWS[0][2]), 6)
    found = score(location, anchor="r2")
    assert "'r1' on 'a.png'" in found.notices[0]
    write_report(location, tmp_path / "report.html", anchor="r2")
    assert "'r1' on 'a.png'" in html.unescape((tmp_path / "report.html").read_text("utf-8"))


@pytest.mark.parametrize("needle", [struct.pack("<d", 77.123), b"foldactive"], ids=["shape", "row"])
def test_damaged_regions_are_named_and_never_scored_by(study, load, location, needle):
    load(study, ROWS)
    around(study).add_regions("a.png", [[(0, 0), (77.123, 0), (0, 90)]], name="fold")
    study.close()
    flip(location, needle, 5)
    named = "regions of the patch 'a.png' are damaged"
    with Study(location) as damaged, reporting(notify=(notices := []).append):
        assert named in check_study(damaged)[0]
        if needle == b"foldactive":
            assert len(reading_set_of(damaged).readings) == 2
            assert named in notices[0]
        else:
            with pytest.raises(ConcordError, match=named):
                reading_set_of(damaged)
            around(damaged).remove_regions("a.png")
            assert len(reading_set_of(damaged).readings) == 4


def test_imported_readings_are_told_from_those_made_at_work(study, editor, load):
    editor.add((1, 1), 1)
    editor.finish()
    load(study, ROWS[2:3])
    load(study, ROWS[3:])
    assert reading_set_of(study).readings["imported"].tolist() == [False, True, True]
