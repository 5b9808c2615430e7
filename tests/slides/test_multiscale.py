import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.slides import open_slide, tiff_plane
from napari_concord.slides import slide as slide_module
from napari_concord.slides.multiscale import multiscale


@pytest.fixture
def slide(tmp_path, picture):
    tifffile.imwrite(tmp_path / "a.tif", picture, tile=(64, 64))
    return open_slide(tmp_path / "a.tif")


@pytest.fixture
def decoded(monkeypatch):
    """The indices of the tiles that get decoded."""
    indices, decode = [], tiff_plane.Plane._samples

    def counting(self, data, index):
        indices.append(index)
        return decode(self, data, index)

    monkeypatch.setattr(tiff_plane.Plane, "_samples", counting)
    return indices


@pytest.mark.parametrize(
    "key",
    [np.s_[:], np.s_[5], np.s_[-9:, 500:900], np.s_[..., 1], np.s_[7:90:4, ::-3], np.s_[9:9, 3]],
)
def test_slicing_is_as_in_numpy(slide, picture, key):
    (array,) = multiscale(slide)
    np.testing.assert_array_equal(array[key], picture[key], strict=True)


@pytest.mark.parametrize("size", [(100, 75), (37, 150), (400, 300), (900, 700)])
def test_resampling_in_blocks_leaves_no_seams(slide, picture, monkeypatch, size):
    monkeypatch.setattr(slide_module, "_BLOCK_PX", 64)
    method = Image.Resampling.BILINEAR if size[0] > 400 else Image.Resampling.BOX
    expected = Image.fromarray(picture).resize(size, method, box=(30, 21, 430, 321))
    pixels = slide.read_scaled(30, 21, 400, 300, size)
    np.testing.assert_allclose(pixels, np.asarray(expected, int), atol=1)


def test_a_thumbnail_keeps_the_shape_and_never_enlarges(slide, picture):
    assert slide.thumbnail(128).shape == (96, 128, 3)
    np.testing.assert_array_equal(slide.thumbnail(4000), picture)


def test_computed_levels_show_the_same_picture(tmp_path, picture, difference):
    large = Image.fromarray(picture[:40]).resize((5120, 400), Image.Resampling.BILINEAR)
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(large), tile=(256, 256))
    arrays = multiscale(open_slide(tmp_path / "a.tif"))
    assert [array.shape[1] for array in arrays] == [5120, 2560, 1280, 640]
    for index, array in enumerate(arrays):
        expected = np.asarray(large.reduce(2**index))
        assert difference(array[10:40, 300:600], expected[10:40, 300:600]) < 1


@pytest.mark.parametrize(("levels", "most_tiles"), [(None, 4), (2, 1024), (1, 1024)])
def test_a_huge_slide_opens_on_few_tiles(tmp_path, picture, decoded, levels, most_tiles):
    write_repeated_pyramid(tmp_path / "a.tif", (100_000, 80_000), picture, 0.25, levels=levels)
    arrays = multiscale(open_slide(tmp_path / "a.tif"))
    assert arrays[0].shape == (80_000, 100_000, 3)
    assert not decoded
    coarsest = np.asarray(arrays[-1])
    assert max(coarsest.shape) <= 1024
    assert 0 < len(decoded) <= most_tiles
    assert coarsest.mean() == pytest.approx(picture.mean(), abs=8)


@pytest.mark.parametrize("layout", [{"tile": (16, 16)}, {}])
def test_the_sketch_of_a_flat_slide_shows_where_things_are(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(slide_module, "_EXACT_THUMBNAIL_PX", 0)
    pixels = np.full((600, 800, 3), 240, np.uint8)
    pixels[300:, :400] = 150, 50, 120
    tifffile.imwrite(tmp_path / "a.tif", pixels, **layout)
    thumbnail = open_slide(tmp_path / "a.tif").thumbnail(80)
    assert (thumbnail[35:, :35] == (150, 50, 120)).all()
    assert (thumbnail[:25] == 240).all()
    assert (thumbnail[:, 45:] == 240).all()


def test_a_flat_slide_with_a_thumbnail_has_no_wide_gap(tmp_path, picture, decoded, difference):
    path = tmp_path / "a.tif"
    write_repeated_pyramid(path, (51_200, 38_400), picture, 0.25, levels=1)
    tifffile.imwrite(path, picture, append="force", tile=(256, 256), subfiletype=1, metadata=None)
    slide = open_slide(path)
    arrays = multiscale(slide)
    assert [array.shape[1] for array in arrays] == [51_200, 25_600, 12_800, 6400, 3200, 1600, 512]
    for view in np.asarray(arrays[-2]), slide.thumbnail(2048):
        assert difference(Image.fromarray(view).resize((512, 384)), picture) < 2
    assert len(decoded) == 4
