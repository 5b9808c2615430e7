"""Points, masks and COCO entries lie on the pixels that they describe."""

import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image
from pycocotools.coco import COCO

from napari_concord.dataset import grid
from napari_concord.detector.regions import Box
from napari_concord.formats import ReadOptions, read_annotations
from napari_concord.model.entities import Image as StudyImage
from napari_concord.model.entities import Patch, PatchSet
from napari_concord.slides import open_slide
from napari_concord.store.patches import NewPatch, add_patches, update_patches

BOX = (23, 24, 121, 73)


@pytest.fixture
def dots(shop):
    """A rectangle of an image, with each of its dots marked."""
    drawn = shop.add("slide.png", size=(170, 120))
    whole = shop.store.patch("slide.png")
    add_patches(shop.store, [NewPatch(whole.image, BOX, "part", PatchSet.TRAIN)])
    update_patches(shop.store, [whole.id], excluded=True)
    inside = shop.store.patch("part").holds(drawn.xy)
    drawn.xy, drawn.labels = drawn.xy[inside], drawn.labels[inside]
    shop.finish("part", "a", drawn.xy, drawn.labels)
    return drawn


def stitched(export, column):
    rows = export.examples
    shape = export.pixels(rows[column][0]).shape[2:]
    whole = np.zeros(((rows.top + rows.height).max(), (rows.left + rows.width).max(), *shape))
    for row in rows.itertuples():
        pixels = export.pixels(getattr(row, column))
        whole[row.top : row.top + row.height, row.left : row.left + row.width] = pixels
    return whole


def on_patch(export):
    points = export.points.merge(export.examples[["example", "left", "top"]])
    return np.column_stack([points.x + points.left, points.y + points.top]), points.class_id


@pytest.mark.parametrize("mpp", [None, 0.2, 0.505, 0.77, 1.0])
def test_each_point_is_at_the_centre_of_its_dot_in_the_pixels(shop, dots, mpp):
    export = shop.export(mpp=mpp, tile_px=48, with_names=True)
    darkness = (225 - stitched(export, "image")[..., 1]).clip(0)
    xy, _ = on_patch(export)
    assert len(xy) == len(dots.xy) == 15
    rows, columns = np.indices(darkness.shape)
    scale = 0.5 / (mpp or 0.5)
    for x, y in xy:
        weights = (darkness - 60).clip(0) * (np.hypot(columns - x, rows - y) < 7 * scale)
        centre = [np.average(axis, weights=weights) for axis in (columns, rows)]
        assert centre == pytest.approx([x, y], abs=0.05)
    points = export.points.merge(export.examples, on="example")
    assert points[["x", "y"]].stack().between(-0.5, 47.5).all()
    back = np.column_stack([points.source_x + points.x / scale, points.source_y + points.y / scale])
    assert np.sort(back, axis=0) == pytest.approx(np.sort(dots.xy, axis=0), abs=1e-3)


def test_pixels_are_the_images_own_and_white_past_the_patch(shop, dots):
    x, y, width, height = BOX
    export = shop.export(tile_px=50)
    pixels, ignored = stitched(export, "image"), stitched(export, "ignore")
    assert pixels.shape == (100, 150, 3)
    assert np.array_equal(pixels[:height, :width], dots.pixels[y : y + height, x : x + width])
    assert (pixels[ignored == 255] == 255).all()
    assert (ignored == 0).sum() == (ignored[:height, :width] == 0).sum() == width * height
    assert export.examples.counted_mm2.sum() == pytest.approx(width * height * 0.25e-6)


def test_oblong_pixels_become_square_and_bands_leave_no_seam(tmp_path, monkeypatch):
    rows, columns = np.indices((60, 80))
    ramps = np.dstack([3 * columns, 4 * rows, rows]).astype(np.uint8)
    Image.fromarray(ramps).save(tmp_path / "ramps.png")
    patch = Patch(1, "p", StudyImage(1, "i", "i", 80, 60, 0.25, 0.5), 10, 5, 61, 50)
    own = grid.Grid.of(patch, 0.4, None)
    assert own.size == (39, 63)
    monkeypatch.setattr(grid, "_BAND_PX", 500)
    with open_slide(tmp_path / "ramps.png") as slide:
        pixels = own.cut(slide, Box(0, 0, *own.size))[3:-3, 3:-3]
    x, y = own.to_image(*np.indices(own.size[::-1])[::-1, 3:-3, 3:-3])
    assert np.abs(pixels[..., :2] - np.dstack([3 * x, 4 * y])).max() < 0.8
    assert own.from_image(np.array([[x[7, 9], y[7, 9]]]))[0] == pytest.approx([12, 10])


def test_masks_match_a_direct_count_across_the_seams_of_tiles(shop, dots):
    export = shop.export(mpp=0.4, tile_px=32, masks="disks", disk_radius_um=6.5)
    xy, classes = on_patch(export)
    mask = stitched(export, "mask")[:92, :152]
    rows, columns = np.indices(mask.shape)
    distances_um = 0.4 * np.hypot(columns[..., None] - xy[:, 0], rows[..., None] - xy[:, 1])
    assert ((distances_um <= 6.5).sum(axis=2) > 1).any()
    expected = classes.to_numpy()[distances_um.argmin(axis=2)] * (distances_um.min(axis=2) <= 6.5)
    assert np.array_equal(mask, expected)
    dotted = stitched(shop.export(mpp=0.4, tile_px=32, masks="dots"), "mask")
    assert np.count_nonzero(dotted) == len(xy)
    assert np.array_equal(dotted[tuple(np.rint(xy[:, ::-1]).astype(int).T)], classes)


def test_points_on_edges_and_seams_are_in_one_tile(shop):
    shop.add("a.png", size=(64, 32))
    shop.finish("a.png", "a", [(-0.5, -0.5), (31.5, 4), (31.49, 20), (63.5, 31.5)])
    export = shop.export(tile_px=32, masks="dots")
    assert export.points[["example", "x", "y"]].to_numpy().tolist() == [
        ["p000001_r0_c0", -0.5, -0.5],
        ["p000001_r0_c0", 31.49, 20],
        ["p000001_r0_c1", -0.5, 4],
        ["p000001_r0_c1", 31.5, 31.5],
    ]
    assert np.argwhere(stitched(export, "mask")).tolist() == [[0, 0], [4, 32], [20, 31], [31, 63]]


def test_what_is_outside_the_counted_area_is_ignored_or_left_out(shop):
    shop.add("a.png", size=(96, 32))
    shop.finish("a.png", "a", [(3, 3), (20, 16), (40, 10), (80, 10)])
    shop.actions.add_regions("a.png", [[(-5, -5), (50, -5), (60, 40), (-5, 40)]])
    shop.actions.add_regions("a.png", [shapely.box(15, 12, 25, 20)], leave_out=True)
    export = shop.export(tile_px=32)
    assert export.examples.cells.tolist() == [1, 1]
    assert "2 points outside the counted area" in export.notices
    assert "2 points outside the counted area" in shop.export(labels="consensus").notices
    rows, columns = np.indices((32, 64))
    hole = (columns > 15) & (columns < 25) & (rows > 12) & (rows < 20)
    beyond = 9 * (columns - 50) > 2 * (rows + 5)
    assert np.array_equal(stitched(export, "ignore") == 255, hole | beyond)


def test_pycocotools_and_our_own_reader_load_the_coco_file(shop, dots):
    export = shop.export(mpp=0.25, tile_px=32)
    coco, points = COCO(path := export.folder / "coco" / "train.json"), export.points
    assert [each["name"] for each in coco.loadCats(coco.getCatIds())] == ["tumor", "-ve"]
    assert [each["file_name"] for each in coco.imgs.values()] == export.examples.image.tolist()
    cells = coco.loadAnns(coco.getAnnIds())
    assert [coco.imgs[each["image_id"]]["file_name"] for each in cells] == points.image.tolist()
    assert [each["category_id"] for each in cells] == points.class_id.tolist()
    corners = points[["x", "y"]].to_numpy() + 0.5
    assert np.array([each["keypoints"][:2] for each in cells]) == pytest.approx(corners)
    assert np.array([each["bbox"] for each in cells])[:, :2] + 20 == pytest.approx(corners)
    assert len(coco.loadRes([each | {"score": 1} for each in cells]).anns) == len(cells)
    again = read_annotations([path], ReadOptions(rater="a")).points.dropna(subset="x")
    assert np.sort(again[["x", "y"]], axis=0) == pytest.approx(np.sort(corners - 0.5, axis=0))


def test_the_manuals_pytorch_dataset_reads_it(shop, dots):
    torch = pytest.importorskip("torch")
    manual = (Path(__file__).parents[2] / "docs" / "dataset.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(code.splitlines()) <= 10
    assert "concord" not in code
    exec(code, names := {})
    examples = names["Cells"](shop.export(tile_px=16, masks="dots").folder, "train")
    found = 0
    for image, mask, counts, cells in torch.utils.data.DataLoader(examples, batch_size=None):
        assert (image.shape, mask.shape, counts.shape) == ((3, 16, 16), (16, 16), (16, 16))
        for x, y, class_id in cells.round().long().tolist():
            assert (mask[y, x], counts[y, x]) == (class_id, True)
            assert image[:, y, x].argmax() == [0, 2][class_id - 1]  # a red dot, or a blue one
            found += 1
    assert (len(examples), found) == (40, len(dots.xy))
