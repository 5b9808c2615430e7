import numpy as np
import pandas as pd
import pytest

from napari_concord.formats import ReadOptions, check_table, delimited, read_annotations
from napari_concord.model.errors import Cancelled, ConcordError

HEADER = "rater,image,x,y,class\n"
CLEAN = HEADER + "007,a.png,1120.5,88,NA\nZoë 李,a.png,,,\n"
ROWS = [("007", "a.png", 1120.5, 88, "NA"), ("Zoë 李", "a.png", None, None, None)]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace("1120.5", "1120,5"),
    "thousands dots": CLEAN.replace(",", ";").replace("1120.5", "1.120,5"),
    "thousands spaces": CLEAN.replace("1120.5", "1\u202f120.5"),
    "thousands commas": CLEAN.replace("1120.5", '"1,120.5"'),
    "title": 'Counts, "week" 3\n\nsep=,\n' + CLEAN,
    "padding": CLEAN.replace(",", " , ").replace("rater", " Rater").replace("class", "CLASS"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separators": CLEAN.replace("NA\n", "NA,\n"),
    "other columns": ",class,y,x,image,rater\n0,NA,88,1120.5,a.png,007\n1,,NaN,NA,a.png,Zoë 李",
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(way, save, read, rows):
    assert rows(read(save("t.csv", SAVED_AS[way]))) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "holds no points"),
        ("rater,image,x,class\nr,a,1,t", "no column 'y'"),
        ("rater,image,x,X,y,class\nr,a,1,1,2,t", "two columns named 'x'"),
        ("image,x,y,class\na,1,2,t", "--rater"),
        ("rater,x,y,class\nr,1,2,t", "--image"),
        ("Title\n\n" + HEADER + "\nr,a,1,2,t\nr,a,one,2,t", "line 6: x is 'one'"),
        (HEADER + "r,a,True,2,t", "x is 'True'"),
        (HEADER + "r,a,1,,t", "line 2: the point needs both"),
        (HEADER + "r,a,inf,2,t", "beyond any image"),
        (HEADER + "r,a,,,t", "'t' has no x and y"),
        (HEADER + "r,a,1,2,t\n,a,1,2,t", "line 3: the rater is blank"),
        (HEADER + "r,a,1,5,2,t", "line 2: the row has more values"),
        (HEADER + "r,a,1,5,2,5,t", "line 2: the row has more values"),
        (HEADER + "r,a,1,2,t\nr,a,1,5,2,5,t", "line 3: the row has more values"),
        (HEADER + 'r,a,1,2,t\nr,a,1,2,"t\n', "line 3: a quotation mark"),
        (HEADER + 'r,a,1,2,"t\nr,a,3,4,t"\n', "line 2: a quotation mark"),
        (HEADER + 'r,a,"1,234",2,t', "decimals or thousands"),
        ("rater;image;x;y;class\nr;a;1.234;2;t", "line 2: x is '1.234', which could"),
        ("rater,image,x,y,class,mpp\nr,a,1,2,t,1000", "outside 0.05–10"),
        ("rater,image,x,y,class,round\nr,a,1,2,t,1.5", "whole number from 1"),
        ("rater,image,x,y,class,round\nr,a,1,2,t,2\nr,a,1,2,t,", "line 3: the round is blank"),
        ("rater,image,x,y,class,kind\nr,a,1,2,t,robot", "'person', 'model', 'reference'"),
        ("rater,image,x,y,class,assisted\nr,a,1,2,t,maybe", "assisted is 'maybe'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param(HEADER + "r,a,1,2,t\n" * 30_000 + "r,a,1,2\0005,t", "damaged", id="NUL"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(content, message, save, refusal):
    found = refusal(save("t.csv", content))
    assert "t.csv" in found
    assert message in found


@pytest.mark.parametrize(("other", "x"), [("2,5", 1.234), ("2.5", 1234)])
def test_an_ambiguous_number_follows_the_others(other, x, save, read):
    table = read(save("t.csv", f"rater;image;x;y;class\nr;a;1,234;{other};t")).points
    assert table["x"].tolist() == [x]


def test_optional_columns_are_typed(save, read, rows):
    columns = ("mpp", "round", "repeat", "score", "assisted", "kind", "patch")
    content = f"rater,image,x,y,class,{','.join(columns)}\nr,a,1,2,t,.25,2.0,,0.9,Yes,Model,01"
    assert rows(read(save("t.csv", content)), *columns) == [(0.25, 2, 0, 0.9, True, "model", "01")]


def test_flags_supply_missing_columns_but_rename_nobody(save, read, rows):
    files = [save("a.csv", "x,y,class\n1,2,\n"), save("b.csv", HEADER + "own,b,3,4,t")]
    result = read(files, rater="r", image="a", round=2, mpp=0.5)
    assert rows(result) == [("r", "a", 1, 2, "unclassified"), ("own", "b", 3, 4, "t")]
    assert rows(result, "round", "mpp") == [(2, 0.5)] * 2
    assert "'r' was not applied" in "".join(result.notices)


def test_names_that_differ_by_case_are_one_and_others_can_be_mapped(save, read, rows):
    path = save("t.csv", HEADER + "r,a,1,1,tumor\nR,a,2,2,Tumor\nr,a,3,3,TUMOUR\n")
    result = read(path, class_map={"tumour": "tumor", "absent": "x"})
    assert rows(result, "rater", "class") == [("r", "tumor")] * 3
    assert result.notices == [
        "No point has the class 'absent', so it was not mapped.",
        "The class 'Tumor' was read as 'tumor'.",
        "The rater 'R' was read as 'r'.",
    ]


def test_chunks_join_up_and_keep_their_lines(save, read, rows, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 12)
    content = HEADER + "".join(f"r{n},a,{n},1,c{n}\n\n\n\n" for n in range(4))
    result = read(save("t.csv", content))
    assert rows(result, "rater", "x", "line") == [(f"r{n}", n, 2 + 4 * n) for n in range(4)]
    assert result.points["class"].dtype == "category"


def test_reading_can_be_cancelled(save):
    def cancel(done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        read_annotations(save("t.csv", CLEAN), progress=cancel)


def test_a_dataframe_is_checked_like_a_file_and_left_alone(rows):
    table = pd.DataFrame(
        {"Rater": [7.0, 8.0], "x": [1, np.nan], "y": ["2", None], "class": [1.0, np.nan]}, [5, 5]
    )
    before = table.copy()
    result = check_table(table, ReadOptions(image="a"))
    assert rows(result) == [("7", "a", 1, 2, "1"), ("8", "a", None, None, None)]
    assert table.equals(before)
    with pytest.raises(ConcordError, match="no column 'y'"):
        check_table(table.drop(columns="y"))


@pytest.mark.parametrize("name", ["asthma/assisted", "mitosis/unassisted", "brca/points"])
def test_real_tables_match_pandas(name, data, read):
    expected = pd.read_csv(data / f"{name}.csv")
    points = read(data / f"{name}.csv").points[expected.columns]
    pd.testing.assert_frame_equal(points.astype(expected.dtypes), expected)


def test_a_row_given_twice_is_kept_and_pointed_out(save, read):
    result = read(save("t.csv", HEADER + "r,a,1,2,t\nr,a,1,2,t\nr,b,1,2,t\n"))
    assert len(result.points) == 3
    assert result.notices[0].endswith("were kept: 1. One is by 'r' on 'a', at 1, 2.")
