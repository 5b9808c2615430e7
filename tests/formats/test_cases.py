"""Inputs in which dropped information made raters seem to agree, and ordinary but odd files."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from napari_concord import Study, read_points, score, score_text
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window

CASES = Path(__file__).with_name("cases")
FOUR = [(20, 20), (120, 20), (20, 120), (120, 120)]
HEADER = "rater,image,x,y,class"


def scored(concord, *args):
    outcome = concord("score", *args, "--mpp", "0.5", "--json")
    (mf1,) = (rater["mf1"] for rater in outcome.json["raters"])
    return mf1, outcome.out + outcome.err


def xy(table):
    return list(zip(table["x"], table["y"], strict=True))


@pytest.mark.parametrize(
    ("case", "notice"), [("named-points", "took their name"), ("class-as-string", "GeoJSON")]
)
def test_qupath_classes_in_other_places(case, notice, concord):
    mf1, said = scored(concord, CASES / case, "--pattern", "{rater}/{image}.geojson")
    assert (mf1, notice in said) == (0.5, True)
    table = read_points(CASES / case, pattern="{rater}/{image}.geojson")
    assert set(table["class"]) == {"tumor", "lymphocyte"}


def test_a_choice_for_each_point(concord):
    path = CASES / "class-per-point/export.json"
    refusal = concord("score", path, "--mpp", "0.5", ok=False).err
    assert "'cell', 'type'" in refusal
    assert '--column class="type"' in refusal
    table = read_points(path, columns={"class": "type"})
    assert score(table, mpp=0.5).raters["mf1"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("case", "names", "f1"), [("doccano", "*", 0.5), ("brat-line-end", "*", 1)]
)
def test_text(case, names, f1):
    result = score_text(sorted((CASES / case).glob(names)))
    assert result.pairs["span_f1"].tolist() == [f1]
    assert len(result.spans) == (4 if case == "doccano" else 2)


def test_spans_under_an_unknown_key_and_no_spans_at_all(save):
    task = {"text": "Gait is ataxic."}
    files = [save(f"{name}.jsonl", task) for name in "ab"]
    assert "Nobody marked any span" in score_text(files).notices[-1]
    with pytest.raises(ConcordError, match="not under 'mentions'"):
        score_text([files[0], save("c.jsonl", task | {"mentions": [{"start": 0, "end": 4}]})])


@pytest.mark.parametrize("separator", ",\t;")
def test_stray_quotation_marks(separator, save, read, refusal, rows):
    content = (CASES / "stray-quote/points.csv").read_text().replace(",", separator)
    assert "line 3: a quotation mark" in refusal(save("t.csv", content))
    note = f'{HEADER},note\nr,a,1,2,t,"big, round, dark,\nand, if, so, 1, 2, odd"\nr,a,3,4,t,\n'
    found = read(save("t.csv", note.replace(",", separator)))
    assert rows(found, "x", "line") == [(1, 2), (3, 4)]


def test_stray_quotation_marks_in_other_tables(save, refusal):
    cells = 'Centroid X px\tCentroid Y px\tNote\tArea\n1\t2\t"\t5\n3\t4\t"\t6\n'
    assert "line 2: a quotation mark" in refusal(save("t.tsv", cells), rater="r")
    lookup = save("l.csv", 'phrase,concept,code,note\ngait,g,1,"\ntremor,t,2,"\n')
    with pytest.raises(ConcordError, match="line 2: a quotation mark"):
        score_text(sorted((CASES / "doccano").iterdir()), lookup=lookup)


def test_depth_is_said_with_every_score_until_its_import_is_gone(location, concord, save):
    path = CASES / "depth/points.csv"
    assert "depth" in scored(concord, path)[1]
    with Study.create(location) as study:
        study.import_points(path, mpp=0.5)
        assert any("depth, time or channel was dropped: 8" in n for n in score(study).notices)
        flat = read_points(path).assign(x=lambda table: table["x"] + 1)
        study.import_points(flat, mpp=0.5, existing="replace")
        assert not any("depth" in notice for notice in score(study).notices)
        second, first = study.imports()["id"]
    concord("undo-import", location, second)
    assert "depth" in scored(concord, location)[1]
    concord("report", location, "-o", "report.html")
    assert "depth, time or channel was dropped" in Path("report.html").read_text("utf-8")
    assert "points.csv" in concord("imports", location).out
    concord("undo-import", location, first)
    with Study(location) as study:
        assert not any("depth" in notice for notice in score(study).notices)


@pytest.fixture
def pictured(tmp_path):
    for name in ("plain.png", "turned.jpg"):
        shutil.copy(CASES / "size-mismatch" / name, tmp_path)
    with Study.create(tmp_path / "s.concord") as study:
        study.add_images(tmp_path, mpp=0.5)
        yield study


def test_a_stated_size_is_held_against_the_image(pictured):
    with pytest.raises(ConcordError, match="100 × 50 pixels, but that image has 200 × 100"):
        pictured.import_points(CASES / "size-mismatch/half-size.xml", rater="r")
    pictured.import_points(CASES / "size-mismatch/turned.xml", rater="r")
    assert xy(pictured.points()) == [(20, 20)]


def test_a_stated_size_waits_for_the_picture_and_for_other_raters(tmp_path, save):
    half = CASES / "size-mismatch/half-size.xml"
    full = save("full.xml", half.read_text().replace('"100" height="50"', '"200" height="100"'))
    with pytest.raises(ConcordError, match="two sizes, 100 × 50 and 200 × 100"):
        score([half, full], mpp=0.5)
    with Study.create(tmp_path / "s.concord") as study:
        study.import_points(half, rater="r", mpp=0.5)
        with pytest.raises(ConcordError, match="two sizes"):
            study.import_points(full, rater="other")
        with pytest.raises(ConcordError, match="100 × 50 pixels, but that image has 200 × 100"):
            study.add_images(CASES / "size-mismatch/plain.png", mpp=0.5)
        listing = save("l.csv", f"image,width,height\n{CASES}/size-mismatch/turned.jpg,400,200")
        with pytest.raises(ConcordError, match="line 2: the list gives 400 × 200"):
            study.add_images(listing, mpp=0.5)


def test_qupaths_own_file_name(pictured):
    pictured.import_points(CASES / "qupath-file-name/plain.png-points.tsv", rater="r")
    assert pictured.points()[["image", "x", "y"]].to_numpy().tolist() == [["plain.png", 20, 20]]


def test_a_table_without_a_class():
    path, names = CASES / "table-without-class/results.csv", {"rater": "r", "image": "a"}
    table = read_points(path, **names)
    assert (xy(table), set(table["class"])) == (FOUR, {"unclassified"})
    assert set(read_points(path, cell_class="tumor", **names)["class"]) == {"tumor"}


def test_the_refusal_of_other_headers_prints_flags_that_work(concord):
    path = CASES / "table-other-headers/cells.csv"
    refusal = concord("convert", path, "--dry-run", ok=False).err
    flags = shlex.split(refusal.partition("as in: ")[2].partition("\n")[0])
    assert scored(concord, path, *flags)[0] == 0.5
    with pytest.raises(ConcordError) as error:
        read_points(path)
    assert "--" not in for_window(message_of(error.value))


def test_an_array_is_no_known_format(refusal):
    assert "no known format" in refusal(CASES / "binary/centres.npy", rater="r")


def _geojson(**properties):
    geometry = {"type": "Point", "coordinates": [1, 2]}
    return json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})


@pytest.mark.parametrize(
    "content",
    [
        "x,y,class,grade\n1,2,cell,high",
        "index,axis-0,axis-1,class,grade\n0,1,2,cell,high",
        _geojson(classification={"name": "cell"}, grade="high"),
        _geojson(classification={"name": "cell"}, metadata={"grade": "high"}),
        '<annotations><image name="a"><points label="cell" points="1,2">'
        '<attribute name="grade">high</attribute></points></image></annotations>',
        '<Annotations><Annotation Name="cell"><Regions><Region Type="5"><Vertex X="1" Y="2"/>'
        '<Attribute Name="grade" Value="high"/></Region></Regions></Annotation></Annotations>',
    ],
)
def test_another_field_is_pointed_out_and_can_be_the_class(content, save, read, rows):
    path, names = save("a.txt", content), {"rater": "r", "image": "a"}
    assert [each.cause for each in read(path, **names).caveats] == [
        "Columns or fields that were not used: 'grade'."
    ]
    assert rows(read(path, columns={"class": "Grade"}, **names), "class") == [("high",)]
    with pytest.raises(ConcordError, match="'absent'"):
        read(path, columns={"class": "absent"}, **names)


def test_nobody_marked_anything(concord, save):
    outcome = concord("score", save("t.csv", f"{HEADER}\nr1,a,,,\nr2,a,,,"), "--mpp", "0.5")
    assert re.search("Nobody marked any|No reading holds a cell", outcome.out + outcome.err)


@pytest.mark.parametrize("name", ["coco/instances.json", "labelme/a.json"])
def test_boxes_and_points_around_four_cells(name):
    table = read_points(CASES / name, rater="r")
    assert xy(table) == FOUR
    assert table["class"].tolist() == ["tumor", "tumor", "lymphocyte", "lymphocyte"]


def test_a_challenges_points_in_pixels_with_their_region(read):
    found = read(CASES / "multiple-points-2d/lymphocytes.json", rater="r", mpp=0.5)
    assert (xy(found.points), set(found.points["class"])) == (FOUR, {"lymphocytes"})
    ((name, polygon),) = found.polygons[["name", "polygon"]].to_numpy()
    assert (name, polygon.bounds) == ("ROI 0", (0, 0, 190, 190))
