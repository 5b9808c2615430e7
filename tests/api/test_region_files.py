"""Regions in the files of QuPath and ASAP. Both measure from the first pixel's corner."""

import json

import pytest
import shapely
from PIL import Image

from napari_concord import ConcordError, Study
from napari_concord.api.study_base import store_of
from napari_concord.store.regions import counted_area


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def geojson(path, *features):
    """Each feature is (class, kind of geometry, coordinates)."""
    content = [
        {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": {"objectType": "annotation", "classification": {"name": label}},
        }
        for label, kind, coordinates in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": content}))
    return path


def areas(study):
    store = store_of(study)
    return [counted_area(store, patch).shape for patch in store.patches()]


@pytest.fixture
def study(tmp_path):
    """a.png and b.png, of 400 × 400 px at 1 µm."""
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path in paths:
        Image.new("RGB", (400, 400), "pink").save(path)
    with Study.create(tmp_path / "s.concord", ["pos"]) as study:
        study.add_images(paths, mpp=1)
        yield study


def test_qupath_classes_holes_and_replacing(study, tmp_path, concord):
    path = geojson(
        tmp_path / "a.geojson",
        ("Tumor", "Polygon", [ring(0, 0, 200, 200), ring(50, 50, 150, 150)]),
        ("Stroma", "Polygon", [ring(200, 0, 400, 100)]),
        ("Ignore*", "Polygon", [ring(0, 0, 10, 10)]),
        ("Region*", "Polygon", [ring(0, 0, 400, 400)]),
        ("pos", "Point", [5, 5]),
    )
    told = concord("region", "import", study.location, path).err
    for words in ("Several classes count", "leave out: 'Ignore*' (1)", "1 outline of a", "1 point"):
        assert words in " ".join(told.split())
    listed = study.regions()
    assert listed["name"].tolist() == ["Tumor", "Stroma", ""]
    assert listed["shape"][0].bounds == (-0.5, -0.5, 199.5, 199.5)
    assert listed["counted_mm2"][0] == pytest.approx(0.03 + 0.02 - 0.0001)
    assert study.import_regions(path) == 0
    with pytest.raises(ConcordError, match=r"other regions on 'a\.png'"):
        study.import_regions(path, count_in="tumor")
    assert study.import_regions(path, count_in="tumor", replace=True) == 1
    assert study.regions()["counted_mm2"][0] == pytest.approx(0.03 - 0.0001)


def test_bad_files_change_nothing(study, tmp_path):
    good = ("Tumor", "Polygon", [ring(0, 0, 200, 200)])
    bow = ("Tumor", "Polygon", [[[0, 0], [200, 200], [200, 0], [0, 200], [0, 0]]])
    for name, features, options, message in [
        ("a", [good, bow], {}, "On 'a', in 'Tumor'.*crosses itself"),
        ("a", [("pos", "Point", [5, 5])], {}, "no outline"),
        ("a", [("Tumor", "Polygon", [ring(500, 0, 700, 200)])], {}, "No region lies on"),
        ("a", [good], {"leave_out": "Flod"}, "class 'Flod'. The files have 'Tumor'"),
        ("c", [good], {}, "no image 'c'.*--image"),
    ]:
        with pytest.raises(ConcordError, match=message):
            study.import_regions(geojson(tmp_path / f"{name}.geojson", *features), **options)
    assert study.regions().empty
    with pytest.raises(ConcordError, match="no regions to write"):
        study.export_regions(tmp_path / "out.geojson")


@pytest.mark.parametrize("format", ["qupath-geojson", "asap"])
def test_written_regions_leave_the_same_areas_when_read_back(study, tmp_path, concord, format):
    def frame(low, high):
        return shapely.box(low, low, high, high) - shapely.box(low + 9, low + 9, high - 9, high - 9)

    study.add_regions("a.png", [frame(10, 200), shapely.box(50, 50, 150, 150), frame(250, 390)])
    study.add_regions("a.png", [frame(60, 100)], leave_out=True, name="<fold> & co")
    first, _, third = (study.add_patch("b.png", x, 0, 100, 100) for x in (0, 100, 200))
    study.add_circle_region(first, 90, 50, 0.002)
    study.add_regions(third, [shapely.box(150, 10, 210, 20)], leave_out=True)
    before = areas(study)
    concord("region", "export", study.location, tmp_path / "out", "--format", format)
    assert len(list((tmp_path / "out").iterdir())) == 2
    for patch in study.patches()["patch"]:
        study.remove_regions(patch)
    study.import_regions(tmp_path / "out")
    assert shapely.area(shapely.symmetric_difference(before, areas(study))).max() < 1e-3
    assert "<fold> & co" in study.regions()["name"].tolist()


def test_regions_in_a_raters_file_are_neither_cells_nor_completed_patches(study, tmp_path):
    names = [study.add_patch("a.png", x, 0, 100, 100) for x in (0, 100)]
    study.add_regions(names[1], [shapely.box(110, 10, 190, 90)])
    study.add_regions(names[1], [shapely.box(120, 20, 130, 30)], leave_out=True)
    study.export_regions(path := tmp_path / "a.geojson")
    regions = json.loads(path.read_text())["features"]
    geojson(path, ("Region*", "Polygon", [ring(100, 0, 200, 100)]), ("pos", "Point", [125, 25]))
    path.write_text(json.dumps(regions + json.loads(path.read_text())["features"]))
    assert study.import_points(path, rater="r1") == 1
    assert study.points()[["patch", "x"]].to_numpy().tolist() == [[names[1], 124.5]]
    assert study.patches()["patch"].tolist() == ["b.png", *names]
