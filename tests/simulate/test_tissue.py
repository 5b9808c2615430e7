import numpy as np
import openslide
import pytest

from napari_concord.simulate.anatomy import at
from napari_concord.simulate.cells import LYMPHOCYTE, OTHER, TUMOR
from napari_concord.simulate.pyramid import write_pyramid, write_repeated_pyramid
from napari_concord.simulate.tissue import simulate_tissue


@pytest.fixture(scope="module")
def tissue():
    return simulate_tissue((320, 256), seed=3)


def test_every_listed_cell_is_a_dark_nucleus(tissue):
    assert tissue.pixels.shape == (256, 320, 3)
    assert set(tissue.cells.labels) == {TUMOR, LYMPHOCYTE, OTHER}
    red = tissue.pixels[..., 0]
    nuclei = at(red, tissue.cells.xy)
    assert nuclei.max() < np.median(red)
    by_class = [nuclei[tissue.cells.labels == label].mean() for label in (LYMPHOCYTE, TUMOR)]
    assert by_class[0] < by_class[1] < 0.7 * np.median(red)


def test_the_seed_decides():
    first, again, other = (simulate_tissue((64, 64), seed=seed).pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("share", "has_tumor"), [(0, False), (1, True)])
def test_extreme_tumor_shares(share, has_tumor):
    assert (TUMOR in simulate_tissue((96, 96), tumor_share=share).cells.labels) == has_tumor


def test_openslide_reads_a_written_pyramid(tmp_path, tissue):
    write_pyramid(tmp_path / "a.tif", np.tile(tissue.pixels, (1, 4, 1)), 0.5)
    with openslide.OpenSlide(tmp_path / "a.tif") as slide:
        assert slide.level_dimensions == ((1280, 256), (640, 128))
        assert float(slide.properties["openslide.mpp-x"]) == 0.5
        pixels = np.asarray(slide.read_region((320, 0), 0, (320, 256)), int)[..., :3]
    assert abs(pixels - tissue.pixels).mean() < 6


def test_a_huge_pyramid_takes_little_disk(tmp_path, tissue):
    write_repeated_pyramid(tmp_path / "a.tif", (100_000, 100_000), tissue.pixels, 0.25)
    assert (tmp_path / "a.tif").stat().st_size < 4e6
    with openslide.OpenSlide(tmp_path / "a.tif") as slide:
        assert slide.dimensions == (100_000, 100_000)
        pixels = np.asarray(slide.read_region((76_800, 51_200), 0, (256, 256)), int)[..., :3]
    assert abs(pixels - tissue.pixels[:, :256]).mean() < 6
