import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_concord.formats import (
    FORMATS,
    ImageInfo,
    ReadOptions,
    WriteOptions,
    read_regions,
    write_annotations,
)
from napari_concord.formats.spreadsheet import neutralised, restored, write_csv
from napari_concord.model.annotations import POINT_COLUMNS, REGION_COLUMNS, Annotations
from napari_concord.model.errors import ConcordError

AWKWARD = [
    "<b>x</b>",
    "=1+1",
    "'=1",
    "../x",
    "007",
    "NA",
    "Zoë 李",
    'a "b", c;',
    "None",
    "5%2F",
    "{image}",
]
PRECISION_PX = {"cell-counter": 0.5, "ocelot": 0.5, "imagej": 0.01}
NAMES = st.sampled_from(AWKWARD)
COORDINATES = st.floats(-0.5, 200_000)


def annotations(points, regions=(), **columns):
    table = pd.DataFrame(points, columns=list(POINT_COLUMNS)).assign(**columns)
    return Annotations(table, pd.DataFrame(regions, columns=list(REGION_COLUMNS)))


def write(content, path, name=None, **options):
    return write_annotations(content, path, WriteOptions(format=name, **options))


@st.composite
def readings(draw, classes):
    cells = st.lists(st.tuples(COORDINATES, COORDINATES, classes), max_size=4)
    drawn = draw(st.dictionaries(st.tuples(NAMES, NAMES), cells, min_size=1, max_size=4))
    return [(*key, *cell) for key, own in drawn.items() for cell in own or [(np.nan, np.nan, None)]]


@pytest.mark.parametrize("name", [entry.name for entry in FORMATS if entry.writable])
@settings(max_examples=20)
@given(data=st.data())
def test_a_round_trip_keeps_every_reading(name, data, tmp_path_factory, read, rows):
    classes = ["tumor", "background"] if name == "ocelot" else [*AWKWARD, "unclassified"]
    points = data.draw(readings(st.sampled_from(classes)))
    info = ImageInfo(mpp_x=0.25, mpp_y=0.5, bounds_offset=(300, 400))
    path = tmp_path_factory.mktemp("trip") / "out"
    write(annotations(points), path, name, image_info=lambda _: info)
    assert list(path.parent.iterdir()) == [path]
    lone = (
        {} if path.is_dir() else {"rater": points[0][0], "image": points[0][1], "allow_empty": True}
    )
    found = rows(read(path, image_info=lambda _: info, **lone))

    def order(row):
        return row[0], row[1], row[4] or ""

    tolerance = PRECISION_PX.get(name, 1e-6)
    for before, after in zip(sorted(points, key=order), sorted(found, key=order), strict=True):
        assert order(before) == order(after)
        np.testing.assert_allclose(np.array(after[2:4], float), before[2:4], rtol=0, atol=tolerance)


def test_the_table_keeps_its_optional_columns(tmp_path, read, rows):
    extra = {
        "mpp": 0.25,
        "round": 2,
        "repeat": 1,
        "score": 0.1,
        "assisted": True,
        "kind": "model",
        "patch": "01",
    }
    write(annotations([("r", "a", 1, 2, "t")], **extra), tmp_path / "t.tsv")
    assert rows(read(tmp_path / "t.tsv"), *extra) == [tuple(extra.values())]


@pytest.mark.parametrize(
    "name", ["qupath-geojson", "asap", "cvat", "labelme", "multiple-points", "imagej"]
)
def test_patches_come_back_as_they_left(name, tmp_path, read):
    patches = [["r", "s", "=p <1>", 100, 200, 16, 32], ["r", "s", "p2", 500, 0, 1024, 512]]
    lookup = {"image_info": lambda _: ImageInfo(bounds_offset=(70, 90))}
    write(annotations([("r", "s", 101, 201, "t")], patches), tmp_path / "out", name, **lookup)
    result = read(tmp_path / "out", rater="r", image="s", **lookup)
    assert result.regions.to_numpy().tolist() == patches
    assert len(result.points) == 1


def test_outlines_go_out_with_no_points_and_are_not_readings(tmp_path, refusal):
    patches = [[None, image, "p", 0, 0, 64, 64] for image in ("a.svs", "b.svs")]
    write(annotations([], patches), tmp_path / "out.geojson")
    found = read_regions(tmp_path / "out.geojson", ReadOptions())
    assert found.to_numpy().tolist() == [patch[1:] for patch in patches]
    assert "holds no points" in refusal(tmp_path / "out.geojson", rater="r")


def test_rounds_stay_apart_and_repeats_stay_out(tmp_path, read, rows):
    points = [("r", "a", x, 0, "t") for x in (1, 2, 3)]
    notices = write(
        annotations(points, round=[1, 2, 1], repeat=[0, 0, 1]), tmp_path / "out", "asap"
    )
    assert (tmp_path / "out/round-2/r/a.xml").is_file()
    assert rows(read(tmp_path / "out"), "round", "x") == [(1, 1), (2, 2)]
    assert "repeated readings" in notices[0]


def test_files_are_laid_out_as_their_tools_expect(tmp_path):
    def written(name):
        point = annotations([("r", "a.png", 10, 20, "tumor")])
        write(point, tmp_path / name, name, colours={"tumor": "#c80000"})
        return (tmp_path / name).read_text()

    (feature,) = json.loads(written("qupath-geojson"))["features"]
    assert feature["geometry"] == {"type": "MultiPoint", "coordinates": [[10.5, 20.5]]}
    assert feature["properties"]["classification"] == {"name": "tumor", "color": [200, 0, 0]}
    assert written("qupath-points") == "x\ty\tclass\tcolor\t\n10.5\t20.5\ttumor\t-3670016\n"
    assert written("napari") == "index,axis-0,axis-1,class\n0,20.0,10.0,tumor\n"
    asap = ElementTree.fromstring(written("asap"))
    assert asap.find(".//Coordinate").attrib == {"Order": "0", "X": "10.5", "Y": "20.5"}
    assert asap.find("AnnotationGroups/Group").get("Name") == "tumor"
    assert ElementTree.fromstring(written("cell-counter")).findtext(".//MarkerX") == "10"
    assert ElementTree.fromstring(written("cvat")).find("image/points").get("points") == "10.5,20.5"
    assert json.loads(written("ocelot"))["points"] == [
        {"name": "image_0", "point": [10, 20, 2], "probability": 1.0}
    ]


@pytest.mark.parametrize(
    ("target", "name", "label", "message"),
    [
        ("out.xml", None, "t", "'asap', 'cell-counter', 'cvat'"),
        ("out.xml", "aperio", "t", "can only be read"),
        ("out.xml", "asap", "a\x01", "control character"),
        ("out", "qupath-points", '"t', "cannot hold the class"),
        ("out", "ocelot", "t", "only tumor and background"),
        ("no/such/folder", "asap", "t", "Cannot write"),
        ("used", "asap", "t", "already exists"),
    ],
)
def test_a_refused_export_changes_nothing(target, name, label, message, tmp_path, save):
    kept = save("used/work.txt", "a rater's work")
    content = annotations([("r1", "a", 1, 1, label), ("r2", "a", 1, 1, label)])
    with pytest.raises(ConcordError, match=message):
        write(content, tmp_path / target, name)
    assert sorted(tmp_path.rglob("*")) == [kept.parent, kept]


@given(st.text("'=+-@a1\t", max_size=4))
def test_no_cell_starts_a_formula(text):
    assert not neutralised(text).startswith(("=", "+", "-", "@", "\t"))
    assert restored(neutralised(text)) == text


def test_only_text_is_neutralised(tmp_path):
    write_csv(pd.DataFrame({"=a": ["-b", "ë"], "n": [-1.5, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8") == "\ufeff'=a,n\n'-b,-1.5\në,2.0\n"


def test_outlines_with_no_rater_go_to_every_rater_and_stay_in_the_folder(tmp_path):
    patches = [[None, image, "p", 0, 0, 64, 64] for image in "ab"]
    write(annotations([("r", "a", 1, 1, "t")], patches), tmp_path, "asap")
    files = sorted(tmp_path.rglob("*.xml"))
    assert files == [tmp_path / "(outlines)/b.xml", tmp_path / "r/a.xml"]
    assert all("Rectangle" in file.read_text() for file in files)


def test_assisted_and_unassisted_readings_are_never_written_as_one(tmp_path):
    table = pd.DataFrame(
        {"rater": "r", "image": "a", "x": [1, 2], "y": 3, "class": "t", "assisted": [True, False]}
    )
    with pytest.raises(ConcordError, match="both assisted and unassisted"):
        write_annotations(Annotations(table), tmp_path / "a.geojson")
    write_annotations(Annotations(table.assign(round=[1, 2])), tmp_path / "a.geojson")
    assert len(list(tmp_path.glob("a.geojson/round-*/r/a.geojson"))) == 2
