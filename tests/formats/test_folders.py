from pathlib import Path

import pytest

from napari_concord.formats.pattern import PathPattern
from napari_concord.model.errors import ConcordError

PATTERN = "{rater}/{image}.geojson"


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        (PATTERN, "x/r 1/a.svs.GeoJSON", {"rater": "r 1", "image": "a.svs"}),
        ("{rater}_{image}.*", "r_a_1.png.xml", {"rater": "r", "image": "a_1.png"}),
        ("round{round}\\*\\{rater}.xml", "round2/any/r.xml", {"round": "2", "rater": "r"}),
        ("{image}.xml", "%2E.%2Fa.xml", {"image": "../a"}),
        ("{image}.xml", "a%20b.xml", {"image": "a%20b"}),
        (PATTERN, "r/a.xml", None),
    ],
)
def test_patterns(pattern, path, fields):
    assert PathPattern(pattern).match(Path(path)) == fields


@pytest.mark.parametrize("pattern", ["{who}.xml", "{rater}/{rater}.xml", "*a*b*c*d*e"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ConcordError, match="The pattern"):
        PathPattern(pattern)


def test_a_folder_comes_in_at_once(tmp_path, feature, save, read, rows):
    save("1/r1/a.geojson", feature("Point", [1, 1], "Tumor"))
    save("2/r2/a.geojson", feature("Point", [2, 2], "tumour"))
    save("2/r2/._a.geojson", b"\0")
    save("2/r2/a.png", b"\0")
    result = read(tmp_path, pattern="{round}/{rater}/{image}.*", class_map={"tumour": "Tumor"})
    assert rows(result, "round", "rater", "image", "class") == [
        (1, "r1", "a", "Tumor"),
        (2, "r2", "a", "Tumor"),
    ]
    assert "a.png" in result.notices[0]
    assert "Files read as QuPath GeoJSON: 2." in result.notices


def test_every_bad_file_is_listed(tmp_path, feature, save, refusal):
    save("r/good.geojson", feature("Point", [1, 1]))
    for name, content in {"cut": '{"type": "Fea', "none": [], "none too": []}.items():
        save(f"r/{name}.geojson", content)
    message = refusal(tmp_path, pattern=PATTERN)
    assert message.startswith("3 of 4 files cannot be read")
    assert all(f"{name}.geojson" in message for name in ("cut", "none", "none too"))
    assert "good.geojson" not in message


def test_a_folder_needs_a_pattern_that_fits(tmp_path, feature, save, refusal):
    path = save("r/a.geojson", feature("Point", [1, 1]))
    assert "--pattern" in refusal(tmp_path, rater_from_file_name=True)
    assert "holds no file that fits" in refusal(tmp_path, pattern="{image}.xml")
    assert "does not fit" in refusal(path, pattern="{image}.xml")


def test_a_flag_does_not_merge_the_raters_of_a_folder(tmp_path, feature, save, read):
    for rater in ("r1", "r2"):
        save(f"{rater}/a.geojson", feature("Point", [1, 1]))
    assert read(tmp_path, pattern=PATTERN, rater="r").points["rater"].tolist() == ["r1", "r2"]


def test_a_reading_can_span_files_but_a_copy_is_refused(feature, save, read, refusal):
    first = save("1.geojson", feature("Point", [1, 1], "t"))
    second = save("2.geojson", feature("Point", [9, 9], "l"))
    result = read([first, second, first], rater="r", image="a")
    assert len(result.points) == 2
    assert "were joined" in result.notices[-1]
    copy = save("1 copy.geojson", feature("MultiPoint", [[1, 1], [5, 5]], "t"))
    assert "hold the same points" in refusal([first, copy], rater="r", image="a")


def test_an_export_from_a_newer_version_is_refused(tmp_path, feature, save, refusal):
    save("r/a.geojson", feature("Point", [1, 1]))
    save("concord-export.json", {"version": 2})
    assert "newer version" in refusal(tmp_path)
