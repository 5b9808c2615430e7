"""COCO, DICOM, ImageJ, SlideRunner, masks and long GeoJSON, judged by the tools' libraries."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from PIL import Image

from napari_concord.formats import ImageInfo, WriteOptions, inputs, json_stream, write_annotations
from napari_concord.formats.tools import imagej_roi, masks, qupath_geojson
from napari_concord.model.annotations import Annotations

XY_CLASS = ("x", "y", "class")
POINTS = pd.DataFrame(
    {"rater": "r", "image": "a.png", "x": [10.25, 40], "y": [20, 5], "class": ["-ve", "tumor"]}
)


def written(path, name, **options):
    write_annotations(Annotations(POINTS), path, WriteOptions(format=name, **options))
    return path


def coco(*entries):
    return {
        "images": [{"id": 1, "file_name": "a", "width": 100, "height": 100}],
        "categories": [{"id": 1, "name": "t"}],
        "annotations": [{"image_id": 1, "category_id": 1} | entry for entry in entries],
    }


@pytest.mark.parametrize(
    ("entry", "name", "xy"),
    [
        ({"bbox": [10, 20, 30, 40], "area": 1200}, None, (24.5, 39.5)),
        ({"bbox": [10, 20, 30, 40], "area": 400}, None, (19.5, 29.5)),
        ({"bbox": [60, 70, 80, 90]}, None, (69.5, 79.5)),
        ({"bbox": [10, 20, 30, 40]}, "coco", (24.5, 39.5)),
        ({"bbox": [10, 20, 30, 40]}, "midog-coco", (19.5, 29.5)),
        ({"bbox": [10, 20, 30, 40], "keypoints": [12, 22, 2, 0, 0, 0]}, None, (12, 22)),
        ({"keypoints": [12.5, 22.5, 2]}, None, (12, 22)),
        ({"bbox": [0, 0, 9, 9], "segmentation": [[0, 0, 9, 0, 0, 9]]}, None, (2.5, 2.5)),
    ],
)
def test_coco(entry, name, xy, save, read, rows):
    assert rows(read(save("a.json", coco(entry)), rater="r", format=name), "x", "y") == [xy]


def test_boxes_that_could_be_either_are_not_guessed(save, refusal):
    assert "'midog-coco'" in refusal(save("a.json", coco({"bbox": [10, 20, 30, 40]})), rater="r")


def test_pycocotools_loads_what_is_written(tmp_path):
    from pycocotools.coco import COCO

    content = COCO(written(tmp_path / "a.json", "coco", mpp=0.5))
    (entry,) = content.loadAnns(content.getAnnIds(catIds=content.getCatIds(["-ve"])))
    assert (entry["keypoints"], entry["bbox"]) == ([10.75, 20.5, 2], [0.75, 10.5, 20, 20])
    assert content.imgs[entry["image_id"]]["file_name"] == "a.png"


@pytest.mark.parametrize("name", ["qupath-points", "napari"])
def test_another_tool_gets_a_name_without_the_guard_for_spreadsheets(name, tmp_path):
    text = written(tmp_path / "a.csv", name).read_text()
    assert ("-ve" in text, "'" in text) == (True, False)


def test_cvat_and_fiji_get_what_they_insist_on(tmp_path):
    empty = Annotations(POINTS.iloc[:1].assign(x=np.nan, y=np.nan, **{"class": None}))
    notices = write_annotations(empty, tmp_path / "a.xml", WriteOptions(format="cvat"))
    assert "needs the labels 'no cells'" in notices[-1]
    assert 'id="10000000"' in (tmp_path / "a.xml").read_text()
    info = ImageInfo(path=tmp_path / "folder/b.tif")
    assert (
        ">b.tif<"
        in written(tmp_path / "a.xml", "cell-counter", image_info=lambda _: info).read_text()
    )


def test_challenge_units(tmp_path, save, read, rows):
    content = json.loads(written(tmp_path / "a.json", "multiple-points-mm", mpp=0.5).read_text())
    assert content["points"][1] == {"name": "tumor", "point": [0.02, 0.0025, 0]}
    del content["units"]
    found = read(save("b.json", content), rater="r", units="mm", mpp=0.5)
    assert rows(found, *XY_CLASS) == [(10.25, 20, "-ve"), (40, 5, "tumor")]


@pytest.mark.parametrize("name", ["qupath-geojson", "multiple-points"])
def test_a_region_keeps_its_hole(name, tmp_path, save, feature, read):
    rings = [[[0, 0], [900, 0], [0, 900], [0, 0]], [[10, 10], [30, 10], [10, 30], [10, 10]]]
    path = save(
        "a.geojson", [feature("Polygon", rings, "Tumor", name="edge"), feature("Point", [5, 5])]
    )
    first = read(path, rater="r")
    write_annotations(first, tmp_path / "b.json", WriteOptions(format=name))
    for found in (first, read(tmp_path / "b.json", rater="r")):
        ((title, polygon),) = found.polygons[["name", "polygon"]].to_numpy()
        assert (title, polygon.area, polygon.bounds[0]) == ("edge", 405_000 - 200, -0.5)


def test_roifile_loads_what_is_written(tmp_path, read, rows):
    first, second = roifile.roiread(written(tmp_path / "RoiSet.zip", None))
    assert (first.name, first.coordinates().tolist()) == ("-ve", [[10.25, 20]])
    assert (second.roitype, second.counters.tolist()) == (roifile.ROI_TYPE.POINT, [1])
    lone = written(tmp_path / "a.roi", None)
    assert roifile.roiread(lone).counters.tolist() == [0, 1]
    assert rows(read(lone, rater="r"), *XY_CLASS) == [(10.25, 20, "-ve"), (40, 5, "tumor")]


def test_imagej_counters_names_and_areas(tmp_path, read, rows, refusal, monkeypatch):
    counted, named = (
        roifile.ImagejRoi.frompoints([[1, 2], [3, 4]], name=n) for n in ("0002-0001", "t")
    )
    counted.roitype = named.roitype = roifile.ROI_TYPE.POINT
    counted.counters = np.array([0, 2], np.uint8)
    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=20, right=13, bottom=25)
    oval.name = "0022-0011"
    with zipfile.ZipFile(path := tmp_path / "RoiSet.zip", "w") as archive:
        for name, roi in zip("abc", (counted, named, oval), strict=True):
            archive.writestr(f"../{name}.roi", roi.tobytes())
    assert rows(read(path, rater="r"), *XY_CLASS) == [
        *((1, 2, "Counter 0"), (3, 4, "Counter 2"), (1, 2, "t"), (3, 4, "t")),
        (11, 22, "unclassified"),
    ]
    assert list(tmp_path.parent.glob("*.roi")) == []
    monkeypatch.setattr(imagej_roi, "MAX_ROIS", 2)
    assert "more than 2 selections" in refusal(path, rater="r")


def test_dicom_on_a_real_slide(data, tmp_path, read, rows, refusal):
    import highdicom
    import pydicom

    slide = data / "slides/sm_image.dcm"
    header, known = pydicom.dcmread(slide), {"image_info": lambda _: ImageInfo(50, 50, path=slide)}
    path = written(tmp_path / "a.dcm", None, codes={"tumor": "CL:0001063"}, **known)
    content = highdicom.ann.annread(path)
    assert content.ReferencedImageSequence[0].ReferencedSOPInstanceUID == header.SOPInstanceUID
    group = content.get_annotation_group(number=2)
    assert group.annotated_property_type.value == "CL:0001063"
    assert group.get_coordinates(1, "2D").tolist() == [[40.5, 5.5]]
    found = read(path, rater="r", classes_by_code={"CL:0001063": "cancer"}, **known)
    assert (rows(found, *XY_CLASS), found.caveats) == ([(10.25, 20, "-ve"), (40, 5, "cancer")], [])

    # This slide's rows run against y, and its columns against x, from the first pixel's centre.
    origin = header.TotalPixelMatrixOriginSequence[0]
    x_mm = origin.XOffsetInSlideCoordinateSystem - 5 * 0.000499
    y_mm = origin.YOffsetInSlideCoordinateSystem - 40 * 0.000499
    content = pydicom.dcmread(path)
    content.AnnotationCoordinateType, content.FrameOfReferenceUID = "3D", header.FrameOfReferenceUID
    for each in content.AnnotationGroupSequence:
        each.DoublePointCoordinatesData = np.array([x_mm, y_mm, 0]).tobytes()
    content.save_as(path)
    assert rows(read(path, rater="r", **known), "x", "y")[0] == pytest.approx((40, 5))
    assert "slide coordinates" in refusal(path, rater="r")


def test_sliderunner_gives_every_vote_and_leaves_the_file_alone(
    tmp_path, write_sliderunner, read, rows
):
    path = write_sliderunner(tmp_path / "a.sqlite")
    before = path.read_bytes()
    assert rows(read(path)) == [
        ("r1", "a.svs", 10, 20, "mitosis"),
        ("r2", "a.svs", 10, 20, "look-alike"),
        ("r2", "a.svs", 50, 70, "mitosis"),
    ]
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
def test_masks(suffix, tmp_path, read, rows):
    def cells(mask, **options):
        path = tmp_path / f"a{suffix}"
        writers = {".png": lambda p, m: Image.fromarray(m).save(p), ".tif": tifffile.imwrite}
        writers.get(suffix, np.save)(path, mask)
        return sorted(rows(read(path, rater="r", **options), *XY_CLASS))

    instances, dots = np.zeros((2, 20, 30), np.uint16)
    instances[2:5, 10:14], instances[2:5, 14:17] = 300, 7
    assert cells(instances) == [(11.5, 3, "unclassified"), (15, 3, "unclassified")]
    assert cells(instances, format="dot-map") == [(11.5, 3, "300"), (15, 3, "7")]
    dots[1, 25], dots[15, 2], dots[9, 9] = 1, 2, 1
    assert cells(dots) == [(2, 15, "2"), (9, 9, "1"), (25, 1, "1")]
    assert cells((dots == 2).astype(np.uint8), cell_class="t") == [(2, 15, "t")]
    if suffix == ".npy":
        assert cells(np.dstack([dots == 2, dots == 1]))[:2] == [
            (2, 15, "channel 1"),
            (9, 9, "channel 2"),
        ]


def test_what_is_no_mask(tmp_path, save, read, refusal, monkeypatch):
    noise = np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "photo.png")
    assert "no label mask" in refusal(tmp_path / "photo.png", rater="r")
    np.save(tmp_path / "objects.npy", np.array([{}]))
    monkeypatch.setattr(pickle, "load", None)
    assert "Python objects" in refusal(tmp_path / "objects.npy", rater="r")
    save("slides.zip", b"PK\x03\x04")
    save("t.csv", "rater,image,x,y\nr,a,1,2")
    assert len(read(tmp_path).points) == 1  # in a folder, only the table is taken
    monkeypatch.setattr(masks, "MAX_MASK_VALUES", 100)
    assert "the limit for a mask" in refusal(tmp_path / "photo.png", rater="r")


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_long_geojson_is_streamed_to_the_same_result(
    wrapped, save, feature, read, refusal, rows, monkeypatch
):
    cells = [
        feature(
            "Polygon",
            [[[n, 0], [n + 9, 0], [n, 9], [n, 0]]],
            "NaN",
            measurements={"area": np.nan},
            objectType=("cell", "detection")[n > 500],
        )
        for n in range(1000)
    ]
    content = "\ufeff" + json.dumps(
        {"type": "FeatureCollection", "features": cells} if wrapped else cells
    )
    whole = rows(read(save("a.geojson", content), rater="r"))
    monkeypatch.setattr(qupath_geojson, "_STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(json_stream, "_CHUNK_CHARACTERS", 37)
    monkeypatch.setattr(inputs, "MAX_DOCUMENT_BYTES", 0)  # so that it cannot be loaded whole
    assert rows(read(save("a.geojson", content), rater="r")) == whole
    assert whole[-1] == ("r", "a", 1001.5, 2.5, "NaN")
    assert "not valid JSON" in refusal(save("a.geojson", content[:-9]), rater="r")
    assert "nested too deeply" in refusal(
        save("a.geojson", content.replace("[[[", "[" * 10**6, 1)), rater="r"
    )
    assert "feature 8 cannot" in refusal(
        save("a.geojson", content.replace("[7, 9]", "[7, null]")), rater="r"
    )
