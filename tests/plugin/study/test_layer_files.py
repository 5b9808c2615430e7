"""napari's Open and Save, for every annotation format. No window is needed."""

import napari
import numpy as np
import pandas as pd
import pytest
from napari.components import ViewerModel
from napari.layers import Points
from npe2 import PluginManager
from PIL import Image

from napari_concord.formats import FORMATS, ReadOptions, read_annotations
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.study import layer_reader, layer_writer, pictures
from napari_concord.plugin.study.layer_reader import MOST_LAYERS, annotation_reader

TABLE = """rater,image,x,y,class,mpp
007,a.png,10,20,tumor,0.5
007,a.png,30,40,lymphocyte,0.5
Smith - J,a.png,11,21,tumor,0.5
nobody,a.png,,,,0.5
"""


@pytest.fixture
def viewer(monkeypatch):
    viewer = ViewerModel()
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    monkeypatch.setattr(pictures, "current_context", lambda: None)
    monkeypatch.setattr(layer_writer, "current_context", lambda: None)
    return viewer


@pytest.fixture
def plugins(monkeypatch):
    """The installed manifests, ours first, which is when it could take napari's own files."""
    manager = PluginManager()
    for name in ("napari-concord", "napari"):
        manager.register(name)
    monkeypatch.setattr(PluginManager, "instance", lambda: manager)
    return manager


@pytest.fixture
def told(monkeypatch):
    told = []
    for module in (layer_reader, layer_writer):
        monkeypatch.setattr(module, "show_info", told.append)
        monkeypatch.setattr(module, "show_warning", told.append)
    return told


def read(path):
    return [Points(data, **options) for data, options, _ in annotation_reader(str(path))(str(path))]


def save(format, path, layers):
    write = getattr(layer_writer, f"write_{format.replace('-', '_')}")
    write(str(path), [layer.as_layer_data_tuple() for layer in layers])


def rows(path, **options):
    points = read_annotations(path, ReadOptions(**options)).points
    points = points[["rater", "image", "x", "y", "class"]].astype(object).fillna("")
    return sorted(points.itertuples(index=False, name=None), key=str)


def test_open_gives_a_layer_for_each_rater_and_class(plugins, viewer, tmp_path):
    (tmp_path / "points.csv").write_text(TABLE)
    layers = viewer.open(tmp_path / "points.csv", plugin="napari-concord")
    names = ["007 · lymphocyte", "007 · tumor", "Smith - J · tumor", "nobody"]
    assert [layer.name for layer in layers] == names
    assert [layer.data.tolist() for layer in layers] == [[[40, 30]], [[20, 10]], [[21, 11]], []]
    assert {(*layer.scale, str(layer.units[0])) for layer in layers} == {(0.5, 0.5, "micrometer")}

    layers[2].add([5, 6])
    layers[3].add([7, 8])
    viewer.layers.save(str(tmp_path / "edited.csv"), plugin="napari-concord")
    assert rows(tmp_path / "edited.csv")[2:] == [
        ("Smith - J", "a.png", 11, 21, "tumor"),
        ("Smith - J", "a.png", 6, 5, "tumor"),
        ("nobody", "a.png", 8, 7, "unclassified"),
    ]


@pytest.mark.parametrize("entry", [f for f in FORMATS if f.writable], ids=lambda f: f.name)
def test_a_round_trip_keeps_points_raters_and_empty_readings(entry, tmp_path):
    (tmp_path / "in.csv").write_text(TABLE.replace("lymphocyte", "background"))
    out = tmp_path / f"out{entry.suffixes[0]}"
    save(entry.name, out, read(tmp_path / "in.csv"))
    assert rows(out, mpp=0.5) == rows(tmp_path / "in.csv")


def test_the_menu_offers_every_writable_format_and_napari_keeps_its_own(plugins, viewer, tmp_path):
    layer = viewer.add_points([(1, 2)])
    layer.save(str(tmp_path / "plain.csv"))
    assert list(pd.read_csv(tmp_path / "plain.csv")) == ["index", "axis-0", "axis-1"]
    writers = plugins.iter_compatible_writers(["points", "points"])
    ours = [each.get_callable() for each in writers if each.plugin_name == "napari-concord"]
    assert {each.args[0] for each in ours} == {each.name for each in FORMATS if each.writable}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shapes.csv", "index,shape-type,vertex-index,axis-0,axis-1\n0,line,0,1,2\n"),
        ("areas.csv", "label,area\n1,40\n"),
        ("settings.json", '{"theme": "dark"}'),
        ("list.json", "[1, 2]"),
        ("volume.xml", "<SpimData/>"),
        ("broken.xml", "<a><b></a>"),
        ("notes.txt", ""),
    ],
)
def test_other_files_are_left_to_other_readers(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert annotation_reader(str(tmp_path / name)) is None


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_mask_opens_as_points_and_a_picture_as_an_image(suffix, plugins, viewer, tmp_path):
    mask = np.zeros((40, 60), np.uint16)
    mask[4:9, 20:25], mask[30:35, 50:55] = 1, 700
    glowing = (mask > 0) * np.random.default_rng(0).integers(100, 4000, mask.shape, np.uint16)
    for name, pixels in (("mask", mask), ("fluorescence", glowing)):
        Image.fromarray(pixels).save(tmp_path / f"{name}{suffix}")
    (points,) = viewer.open(tmp_path / f"mask{suffix}", plugin="napari-concord")
    assert points.data.tolist() == [[6, 22], [32, 52]]
    (picture,) = viewer.open(tmp_path / f"fluorescence{suffix}", plugin="napari-concord")
    assert not isinstance(picture, Points)


def test_real_files_open_with_the_points_that_the_library_reads(viewer, data):
    viewer.add_image(np.zeros((8, 8)), scale=(0.25, 0.25), units="µm")
    opened = 0
    for path in sorted((data / "formats").glob("*")):
        try:
            expected = read_annotations(path, ReadOptions(rater_from_file_name=True, mpp=0.25))
        except ConcordError:
            continue
        found = np.concatenate([layer.data[:, -2:] for layer in read(path)])
        assert sorted(found.tolist()) == sorted(
            expected.points[["y", "x"]].dropna().values.tolist()
        )
        opened += 1
    assert opened >= 7


def test_a_file_in_micrometres_needs_its_slide(viewer, data):
    with pytest.raises(ConcordError, match="open its slide first"):
        read(data / "formats" / "qupath-detections.tsv")


def test_several_images_are_planes_unless_one_is_open(viewer, told, tmp_path):
    (tmp_path / "in.csv").write_text(f"{TABLE}007,b.png,1,2,tumor,0.5\n")
    layers = read(tmp_path / "in.csv")
    assert layers[1].data.tolist() == [[0, 20, 10], [1, 2, 1]]
    save("table", tmp_path / "out.csv", layers)
    assert rows(tmp_path / "out.csv") == rows(tmp_path / "in.csv")

    viewer.add_image(np.zeros((8, 8)), name="b", scale=(2, 2), translate=(100, 0))
    (layer,) = read(tmp_path / "in.csv")
    assert layer.data_to_world(layer.data[0]) == (104, 2)
    assert "Only the points on 'b.png'" in told[-1]


def test_a_crowd_is_not_hundreds_of_layers(tmp_path):
    lines = [f"r{n},a.png,{n},1,{name}" for n in range(MOST_LAYERS + 1) for name in "ab"]
    (tmp_path / "in.csv").write_text("\n".join(["rater,image,x,y,class", *lines]))
    (layer,) = read(tmp_path / "in.csv")
    save("table", tmp_path / "out.csv", [layer])
    assert rows(tmp_path / "out.csv") == rows(tmp_path / "in.csv")


def test_own_layers_are_saved_in_their_images_pixels(viewer, tmp_path):
    viewer.add_image(np.zeros((8, 8)), name="s", scale=(0.5, 0.5), translate=(10, 0), units="µm")
    r_a = viewer.add_points([(12, 3)], name="r_a · tumor", units="µm", face_color="#102030")
    r_b = viewer.add_points([(0.012, 0.003)], name="r_b", features={"label": ["other"]}, units="mm")
    save("table", tmp_path / "out.csv", [r_a, r_b])
    assert rows(tmp_path / "out.csv") == [("r_a", "s", 6, 4, "tumor"), ("r_b", "s", 6, 4, "other")]
    assert set(pd.read_csv(tmp_path / "out.csv")["mpp"]) == {0.5}
    save("asap", tmp_path / "out.xml", [r_a])
    assert "#102030" in (tmp_path / "out.xml").read_text()


def test_a_stack_is_not_flattened_without_a_word(viewer, told, tmp_path):
    (tmp_path / "in.csv").write_text("rater,image,x,y,z,class,grade\nr,a,1,2,30,t,high")
    read(tmp_path / "in.csv")
    assert "depth, time or channel was dropped: 1" in told[-1]
    assert ("not used: 'grade'" in told[-1], "--" in told[-1]) == (True, False)
    save("table", tmp_path / "out.csv", [viewer.add_points([(30, 2, 1)], features={"grade": [1]})])
    assert "all its planes were saved as one" in told[-1]
    assert "'grade' were not saved" in told[-1]
