import numpy as np
import pandas as pd
import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_set import ReadingSet


def table(**columns):
    base = {"rater": "a", "image": "p.png", "x": [1.0, 2.0], "y": 5.0, "class": "t", "mpp": 0.5}
    return pd.DataFrame(base | columns)


def test_points_are_grouped_by_reading_and_an_empty_reading_is_kept():
    rows = table(rater=["NA", "007", "NA", "Zoë 李"], x=[1, 2, 3, np.nan], y=[4, 5, 6, np.nan])
    readings = ReadingSet.from_table(rows.assign(**{"class": ["t", "l", "l", None]}))
    assert readings.raters["name"].tolist() == ["007", "NA", "Zoë 李"]
    assert readings.classes["name"].tolist() == ["l", "t"]
    assert readings.offsets.tolist() == [0, 1, 3, 3]
    xy, labels = readings.points(1)
    assert (xy.tolist(), labels.tolist()) == ([[1, 4], [3, 6]], [1, 0])


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"image": ["images/p.png", "p.png"]}, ["p.png"]),
        ({"image": ["a\\p.png", "b/p.png"]}, ["a\\p.png", "b/p.png"]),
        ({"patch": ["left", None]}, ["left", "p.png"]),
        ({"image": ["p.png", "q.png"], "patch": "1"}, ["p.png 1", "q.png 1"]),
    ],
)
def test_patches_get_the_shortest_name_that_tells_them_apart(columns, names):
    assert ReadingSet.from_table(table(**columns)).patches["name"].tolist() == names


def test_a_given_pixel_size_overrides_the_tables():
    assert ReadingSet.from_table(table(mpp=1000), mpp=0.25).patches["mpp_x"].item() == 0.25


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (table().drop(columns="mpp"), "no pixel size"),
        (table(mpp=np.nan), "'p.png' has no pixel size"),
        (table(mpp=[0.25, 0.5]), "two pixel sizes"),
        (table(kind=["model", "person"]), "both a model and a person"),
        (table().drop(columns="class"), "lacks 'class'"),
    ],
)
def test_a_bad_table_is_explained(rows, message):
    with pytest.raises(ConcordError, match=message):
        ReadingSet.from_table(rows)


def test_classes_are_merged_and_then_chosen():
    readings = ReadingSet.from_table(table(x=[1, 2, 3], **{"class": ["a", "b", "c"]}))
    merged = readings.with_classes(["b"], {"a": "other", "c": "other"})
    assert merged.classes[["name", "scored"]].to_numpy().tolist() == [["other", False], ["b", True]]
    assert merged.labels.tolist() == [0, 1, 0]
    with pytest.raises(ConcordError, match="no class named 'd'"):
        readings.with_classes(["d"])
    with pytest.raises(ConcordError, match="straight into"):
        readings.with_classes(merge={"a": "b", "b": "c"})
