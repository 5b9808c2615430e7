"""Files saved by the tools themselves. Expected positions are worked from the files' own text."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from napari_concord import score_text


@pytest.fixture
def real(data, read):
    return lambda name, **options: read(
        data / "formats" / name, rater_from_file_name=True, **options
    )


def test_qupath_points_among_regions(real, rows):
    result = real("qupath-points-and-regions.geojson")
    assert rows(result, "x", "y") == [(342.74, 368.03), (361.28, 2301.01), (1353.27, 1165.33)]
    assert set(result.points["class"]) == {"unclassified"}
    assert "Regions over 200 px across were skipped: 2." in result.notices


def test_qupath_cells_are_cells_at_any_size(real, rows):
    square, triangle = rows(real("qupath-cell-detections.geojson"), "x", "y", "class")
    assert square == (767.5, 767.5, "Other")
    assert triangle[:2] == pytest.approx((2560 / 3 - 0.5, 3584 / 3 - 0.5))


def test_qupath_regions_alone_are_refused(data, refusal):
    message = refusal(data / "formats/qupath-0.5-regions.geojson", rater="r")
    assert "qupath-0.5-regions.geojson holds no points" in message
    assert "were skipped: 3." in message


def test_qupath_detections_are_in_micrometres(data, real, rows, refusal):
    found = rows(real("qupath-detections.tsv", mpp=0.5), "image", "x", "y", "class", "score")
    assert len(found) == 9
    assert found[0] == ("HobI20-681330526186.svs", 61923.5, 955.02, "Other", 0.511)
    assert "--mpp" in refusal(data / "formats/qupath-detections.tsv", rater="r")


def test_asap_dot_and_boxes(real, rows):
    result = real("asap-dot-and-regions.xml")
    assert result.points["class"].value_counts().to_dict() == {
        "malignant": 22,
        "benign": 1,
        "cell": 1,
    }
    dot, first_box, *_ = rows(result, "x", "y")
    assert dot == pytest.approx(
        ((8681.54004 + 8700.3125 - 1) / 2, (19897.0137 + 19917.125 - 1) / 2)
    )
    assert first_box == pytest.approx(
        ((6513.42529 + 6586.93359 - 1) / 2, (20190.4805 + 20283.2402 - 1) / 2)
    )


def test_cell_counter_drops_depth(real, rows):
    result = real("cell-counter.xml")
    assert len(result.points) == 65
    assert rows(result)[0][1:] == ("placeholder.tif", 181, 2379, "Type 1")
    assert "Points whose depth, time or channel was dropped: 65." in result.notices


def test_cvat(real, rows):
    *found, triangle = rows(real("cvat.xml"), "image", "x", "y", "class")
    assert found == [
        ("img0.jpg", 1.5, 2.5, "label1"),
        *(("img1.jpg", x, x + 1, "label2") for x in (0.5, 2.5, 4.5)),
    ]
    assert triangle == (
        "img1.jpg",
        pytest.approx(10 / 3 - 0.5),
        pytest.approx(11 / 3 - 0.5),
        "unclassified",
    )


def test_label_studio(real, rows):
    result = real("label-studio.json")
    assert result.points["class"].tolist() == ["nose", "left_eye", "right_eye"]
    assert rows(result, "image", "x", "y")[0] == (
        "image1.jpg",
        138.7,
        pytest.approx(39.29078 * 1.74 - 0.5),
    )
    assert result.regions[["x", "y", "width", "height"]].to_numpy().tolist() == [[84, 13, 102, 89]]


def test_napari_in_three_dimensions(real, rows):
    result = real("napari-3d.csv")
    assert len(result.points) == 15
    assert rows(result, "x", "y")[0] == pytest.approx((113.13222986714425, 156.386681356267))
    assert "Points whose depth, time or channel was dropped: 15." in result.notices


def test_the_content_decides_the_format(data, save, read, rows):
    for name in ("cvat.xml", "label-studio.json", "napari-3d.csv"):
        original = data / "formats" / name
        copy = save("copy.dat", original.read_bytes())
        assert rows(read(copy, rater="r", image="a")) == rows(read(original, rater="r", image="a"))


def test_midog_boxes_are_corners_and_each_expert_is_a_rater(data, real, read, rows):
    points = real("midog-coco.json").points
    counts = points.groupby(["rater", "round", "kind"], observed=True).size().to_dict()
    assert counts == {
        ("agreed", 1, "reference"): 1424,
        ("expert_1", 1, "person"): 1424,
        ("expert_2", 1, "person"): 1424,
        ("expert_3", 2, "person"): 595,
    }
    alone = rows(read(data / "formats/midog-coco.json", rater="r"))
    assert (len(alone), alone[0]) == (1424, ("r", "001.tiff", 4360.5, 370.5, "not mitotic figure"))


def test_a_column_of_votes_for_each_pathologist(data, real, refusal):
    path = data / "formats/votes-by-column.xlsx"
    flags = '--column x=xCell --column y=yCell --column image=wsiName --column votes="Obeserver *"'
    assert f'--sheet "Scanner A" {flags}' in refusal(path)
    columns = {"x": "xCell", "y": "yCell", "image": "wsiName", "votes": "Obeserver *"}
    found = real(path.name, columns=columns, sheet="scanner b")
    assert "Rows of votes with no position were left out: 37." in found.caveats
    points = found.points
    sheet = pd.read_excel(path, "Scanner B")
    assert len(sheet) == 157
    placed = sheet[sheet["xCell"] != "?"].dropna(subset="xCell")
    for rater, own in points.groupby("rater", observed=True):
        expected = placed.loc[placed[rater] == 1, ["xCell", "yCell"]]
        assert own[["x", "y"]].dropna().to_numpy().tolist() == expected.to_numpy().tolist()
        assert set(own["image"]) == set(sheet["wsiName"])
    assert points["rater"].nunique() == 5


def test_sliderunner(real, rows):
    found = rows(real("sliderunner.sqlite"))
    assert (len(found), found[0]) == (1552, ("TUPAC_1", "01/25.tif", 1397, 980, "Mitosis"))


def test_dicom_counts_from_the_corner(real, rows):
    first, _ = rows(real("dicom-annotations.dcm"), "x", "y", "class")
    assert first == (pytest.approx(34.1), pytest.approx(17.9), "nuclei")


def test_imagej_points_count_from_the_centre(real, rows):
    found = rows(real("imagej-multipoint.roi"), "x", "y", "class")
    assert (len(found), found[0]) == (14, (pytest.approx(149.67, abs=0.01), 36, "Counter 0"))


def test_doccano_and_pubtator(data, tmp_path):
    for name, spans in (("formats/doccano.jsonl", 444), ("text/ncbi/validation.txt", 787)):
        copy = shutil.copy(data / name, tmp_path / f"copy{Path(name).suffix}")
        result = score_text([data / name, copy])
        assert len(result.spans) == 2 * spans
        assert result.pairs["span_f1"].tolist() == [1]
    assert result.spans.iloc[0][["start", "text", "code"]].tolist() == [
        154,
        "enzyme deficiency",
        "D008661",
    ]
    assert result.pairs["code_f1"].tolist() == [1]
