import pandas as pd
import pytest

from napari_concord import Study
from napari_concord.formats import ImageInfo
from napari_concord.model.errors import ConcordError

NAMES = {"rater": "r", "image": "a"}
XY_CLASS = ("x", "y", "class")
HEADER = "rater,image,x,y,class\n"


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("10,20.5,t\n30,40,u", {"x": "1", "y": "2", "class": "3"}),
        ("Counts\n\n20,5;10;t\n40;30;u", {"x": "2", "y": "1", "class": "3"}),
        ("0,1,2\n10,20.5,t\n30,40,u", {"x": "0", "y": "1", "class": "2"}),
        ("row,col,what\n20.5,10,t\n40,30,u", {"x": "Col", "y": "row", "class": "3"}),
        ("x,y,class\n20.5,10,t\n40,30,u", {"x": "y", "y": "x"}),
        ("X,Y,class\n10,20.5,t\n\ufeffx,y,Class\n30,40,\u200bu\u200e", {}),
    ],
)
def test_the_same_points_however_the_columns_lie(content, columns, save, read, rows):
    found = read(save("t.csv", content), columns=columns, **NAMES)
    assert rows(found, *XY_CLASS) == [(10, 20.5, "t"), (30, 40, "u")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("row,col\n1,2", {}, "--column x=NAME --column y=NAME"),
        ("1,2,t\n3,4,t", {}, "no header, and its first row is '1', '2', 't'"),
        ("x,y,Cell type\n1,2,t", {}, '--column class="Cell type"'),
        ("X µm,Y µm\n1,2", {}, "--units um"),
        ("X µm,Y µm\n1,2", {"columns": {"x": "1", "y": "2"}}, "--units um"),
        ("x,y\n1,2", {"units": "um"}, "--mpp"),
        ("a,b\n1,2", {"columns": {"x": "a", "y": "a"}}, "named for two things"),
        ("n/a,2\n3,4", {"columns": {"x": "1", "y": "2"}}, "line 1: the point needs both"),
        ("x,y,r1,remark\n1,2,1,odd", {"columns": {"votes": "r*"}}, "yes and no beside 'odd'"),
        ("a,b\n1,2", {"columns": {"z": "a"}}, "No column can be named for 'z'"),
    ],
)
def test_nothing_is_guessed(content, options, message, save, refusal):
    assert message in refusal(save("t.csv", content), **NAMES, **options)


def test_lengths_use_each_images_pixel_size(save, read, rows):
    path = save("t.csv", "image,x,y,mpp\na,0.01,0.02,\nb,0.01,0.02,0.25")
    sizes = {"a": ImageInfo(mpp_x=0.5, mpp_y=0.5)}
    found = read(path, rater="r", units="mm", image_info=sizes.get)
    assert rows(found, "x", "y") == [(19.5, 39.5), (39.5, 79.5)]


def test_gaps_as_r_writes_them(save, read, rows):
    quoted = '"rater","image","x","y","class"\n"r","a",1,2,NA\n"r","b",NA,NA,NA\n'
    assert rows(read(save("t.csv", quoted)), *XY_CLASS) == [(1, 2, "unclassified"), (None,) * 3]
    bare = read(save("t.csv", HEADER + "r,a,1,2,NA\nr,b,NA,NA,NA"))
    assert rows(bare, *XY_CLASS) == [(1, 2, "NA"), (None,) * 3]
    assert "'NA' was read as the name of a class" in bare.notices[0]


@pytest.mark.parametrize(("yes", "no", "label"), [("1", "0", "unclassified"), ("t", "0", "t")])
def test_a_column_of_votes_for_each_rater(yes, no, label, save, read, rows):
    content = f"image,x,y,r1,r2\na,1,2,{no},{no}\na,3,4,{yes},{no}\nb,5,6,{yes},"
    assert rows(read(save("t.csv", content), columns={"votes": ["r1", "r2"]})) == [
        ("r1", "a", 3, 4, label),
        ("r1", "b", 5, 6, label),
        ("r2", "a", None, None, None),
    ]


def test_parquet(tmp_path, read, rows):
    table = pd.DataFrame(
        {"Who": ["007", "8"], "x": [1.5, None], "y": [2, None], "class": ["NA", None]}
    )
    table.set_index("Who").to_parquet(tmp_path / "t.parquet")
    found = read(tmp_path / "t.parquet", columns={"rater": "who"}, image="a")
    assert rows(found) == [("007", "a", 1.5, 2, "NA"), ("8", "a", None, None, None)]


def test_a_study_remembers_a_mapping_until_its_import_is_undone(tmp_path, save):
    first, second = (save(f"{n}.csv", f"row,col,what\n{n},20,t") for n in (1, 2))
    with Study.create(tmp_path / "s.concord") as study:
        columns = {"x": "col", "y": "row", "class": "what"}
        study.import_points(first, columns=columns, rater="r1", image="a", mpp=0.5)
        result = study.import_readings(second, rater="r2", image="a")
        assert "as in an earlier import: x from 'col'" in result.notices[0]
        assert study.points()[["x", "y"]].to_numpy().tolist() == [[20, 1], [20, 2]]
        for import_id in study.imports()["id"]:
            study.undo_import(import_id)
        with pytest.raises(ConcordError, match="no column 'x'"):
            study.import_points(second, rater="r2", image="a", mpp=0.5)
