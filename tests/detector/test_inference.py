import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.spatial import KDTree

from napari_concord.detector.recipes import Architecture
from napari_concord.detector.regions import Box
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.progress import no_progress
from napari_concord.simulate.pyramid import write_pyramid

SMALL_TILES = {"tile_px": 96, "margin_px": 16}


def assert_finds(cells, xy, labels, within_px=0.6):
    distances, nearest = KDTree(cells.xy).query(xy)
    assert len(cells.xy) == len(xy) == len(set(nearest))
    assert distances.max() < within_px
    assert (cells.labels[nearest] == labels).all()


@pytest.mark.parametrize("views", [1, 4, 8])
@pytest.mark.parametrize("size", [(21, 23), (203, 77)])
def test_points_land_on_the_cells(tmp_path, dots, dot_detector, region_of, views, size):
    drawn = dots(*size)
    cells = dot_detector(views=views).detect(region_of(drawn.save(tmp_path / "a.png")))
    assert_finds(cells, drawn.xy, drawn.labels)


@pytest.mark.parametrize("seed", range(3))
def test_no_cell_is_lost_or_doubled_at_a_seam(tmp_path, dots, dot_detector, region_of, seed):
    drawn = dots(700, 500, seed)
    detector = dot_detector(wobble=0.3, **SMALL_TILES)
    assert_finds(
        detector.detect(region_of(drawn.save(tmp_path / "a.png"))), drawn.xy, drawn.labels, 2.5
    )


@pytest.mark.parametrize("zoom", [(2, 2), (0.75, 0.75), (2, 1)])
def test_other_pixel_sizes_are_resampled(tmp_path, dots, dot_detector, region_of, zoom):
    drawn = dots(240, 160)
    size = int(240 * zoom[0]), int(160 * zoom[1])
    Image.fromarray(drawn.pixels).resize(size, Image.Resampling.BICUBIC).save(tmp_path / "a.png")
    region = region_of(tmp_path / "a.png", 0.5 / zoom[0], 0.5 / zoom[1])
    cells = dot_detector(**SMALL_TILES).detect(region)
    assert_finds(cells, (drawn.xy + 0.5) * zoom - 0.5, drawn.labels, 1.0)


def test_a_part_of_an_image_keeps_the_images_coordinates(tmp_path, dots, dot_detector, region_of):
    drawn, box = dots(240, 160), Box(48, 24, 120, 96)
    cells = dot_detector().detect(region_of(drawn.save(tmp_path / "a.png"), box=box))
    inside = box.holds(drawn.xy)
    assert_finds(cells, drawn.xy[inside], drawn.labels[inside])


def test_a_view_has_the_same_cells_as_the_whole(tmp_path, dots, dot_detector, region_of):
    region = region_of(dots(400, 300).save(tmp_path / "a.png"))
    detector, view, totals = dot_detector(**SMALL_TILES), Box(70, 130, 111, 77), set()
    whole = detector.detect(region)
    part = detector.detect(region, lambda done, total: totals.add(total), view=view)
    assert part.xy.tolist() == whole.xy[view.holds(whole.xy)].tolist() != []
    assert max(totals) < len(detector.grid(region).tiles) / 2


def test_rgba_and_16_bit_images_give_the_same_cells(tmp_path, dots, dot_detector, region_of):
    drawn = dots(100, 80)
    Image.fromarray(drawn.pixels).convert("RGBA").save(tmp_path / "rgba.png")
    tifffile.imwrite(tmp_path / "deep.tif", drawn.pixels.astype(np.uint16) * 257, photometric="rgb")
    for name in ("rgba.png", "deep.tif"):
        assert_finds(dot_detector().detect(region_of(tmp_path / name)), drawn.xy, drawn.labels)


def test_a_flat_top_is_one_peak(torch):
    from napari_concord.detector.peaks import find_peaks

    maps = torch.zeros(1, 1, 30, 30)
    maps[..., 10:18, 10:18] = 1.0
    assert len(find_peaks(maps, Architecture(), 0.5)) == 1


def test_glass_is_skipped_and_left_out_of_the_area(tmp_path, dots, dot_detector, region_of):
    from napari_concord.detector.region_detection import find_cells

    drawn, pixels, totals = dots(192, 192), np.full((768, 768, 3), 245, np.uint8), set()
    pixels[320:512, 256:448] = drawn.pixels
    write_pyramid(tmp_path / "a.tif", pixels, 0.5, quality=98)
    region, detector = region_of(tmp_path / "a.tif"), dot_detector(**SMALL_TILES)
    finding = find_cells(detector, region, lambda done, total: totals.add(total))
    assert_finds(finding.cells, drawn.xy + np.array([256, 320]), drawn.labels, 1.5)
    assert max(totals) < len(detector.grid(region).tiles) / 4
    assert finding.area_mm2 == pytest.approx(0.096**2, rel=0.1)


def test_an_interrupted_slide_resumes(tmp_path, dots, dot_detector, region_of):
    from napari_concord.detector.region_detection import find_cells

    drawn, steps = dots(400, 300), []
    region, detector = region_of(drawn.save(tmp_path / "a.png")), dot_detector(**SMALL_TILES)

    def stop(done, total):
        if done == 12:
            raise Cancelled

    with pytest.raises(Cancelled):
        find_cells(detector, region, stop, skip_glass=False)
    (journal,) = (tmp_path / "cache").rglob("*.npy")
    journal.write_bytes(journal.read_bytes()[:-5])
    finding = find_cells(detector, region, lambda done, total: steps.append(done), skip_glass=False)
    assert steps[0] == 11
    assert_finds(finding.cells, drawn.xy, drawn.labels)
    dots(400, 300, seed=1).save(tmp_path / "a.png")
    other = find_cells(detector, region_of(tmp_path / "a.png"), no_progress)
    assert other.journal.path != journal
    finding.settle()
    assert not journal.exists()


def test_the_batch_shrinks_when_memory_runs_out(tmp_path, torch, dots, dot_detector, region_of):
    drawn, detector, room = dots(400, 300), dot_detector(**SMALL_TILES), [3]
    region = region_of(drawn.save(tmp_path / "a.png"))

    def limit(network, inputs):
        if len(inputs[0]) > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    detector.predictor.batch = 16
    detector.predictor._network.register_forward_pre_hook(limit)
    assert_finds(detector.detect(region), drawn.xy, drawn.labels)
    assert 1 < detector.predictor.batch <= 3
    room[0] = 0
    with pytest.raises(ConcordError, match="too little free memory"):
        detector.detect(region)
