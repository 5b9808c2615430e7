from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from napari_concord.model.errors import ConcordError
from napari_concord.slides import open_slide

LAYOUTS = {
    "one raw strip": {},
    "strips": {"rowsperstrip": 50, "compression": "lzw", "predictor": True},
    "tiles": {"tile": (80, 112), "compression": "zstd", "bigtiff": True},
    "planar tiles": {"tile": (64, 64), "planarconfig": "separate"},
    "planar strips": {"planarconfig": "separate", "byteorder": ">"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_rectangle_from_several_threads(path, picture, layout):
    stored = np.moveaxis(picture, 2, 0) if "planar" in layout else picture
    tifffile.imwrite(path, stored, photometric="rgb", **LAYOUTS[layout])
    on_white = np.pad(picture, ((600, 1200), (600, 1200), (0, 0)), constant_values=255)
    boxes = np.random.default_rng(1).integers((-200, -200, 1, 1), 600, (40, 4))
    with open_slide(path, cache_bytes=100_000) as slide, ThreadPoolExecutor(4) as pool:
        for (x, y, w, h), pixels in zip(boxes, pool.map(slide.read, *boxes.T), strict=True):
            assert np.array_equal(pixels, on_white[y + 600 :, x + 600 :][:h, :w])


@pytest.mark.parametrize(
    ("dtype", "white"), [("<u2", 65535), (">u2", 4095), ("<u2", 255), ("<f4", 1)]
)
def test_deep_samples(path, picture, whole, dtype, white):
    scaled = picture / 255 * white
    tifffile.imwrite(
        path, (scaled if white == 1 else scaled.round()).astype(dtype), photometric="rgb"
    )
    np.testing.assert_array_equal(whole(open_slide(path)), picture)


def test_inverted_grey(path, picture, whole):
    tifffile.imwrite(path, picture[..., 0], photometric="miniswhite")
    np.testing.assert_array_equal(whole(open_slide(path))[..., 1], 255 - picture[..., 0])


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_ome_pyramid_with_a_page_per_colour(path, picture, whole, axes):
    stack = np.stack([np.moveaxis(picture, 2, 0), np.zeros((3, 384, 512), np.uint8)])
    stack = stack if axes == "ZCYX" else stack.swapaxes(0, 1)
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    options = {"tile": (128, 128), "photometric": "minisblack"}
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(picture[:40, :90], metadata={"Name": "label", "PhysicalSizeX": 9})
        file.write(stack, subifds=1, metadata={"axes": axes, **sizes}, **options)
        file.write(stack[..., ::2, ::2], subfiletype=1, **options)
    with open_slide(path) as slide:
        assert slide.mpp == pytest.approx((0.25, 0.5))
        assert [level.downsample for level in slide.levels] == [1, 2]
        np.testing.assert_array_equal(whole(slide), picture)
        np.testing.assert_array_equal(whole(slide, 1), picture[::2, ::2])


def test_levels_may_shrink_by_uneven_steps(path, picture):
    with tifffile.TiffWriter(path) as file:
        for shrink in 1, 4, 8:
            file.write(picture[::shrink, ::shrink], tile=(32, 32), metadata=None)
        file.write(picture[:50, :200], subfiletype=1, metadata=None)
    assert [level.downsample for level in open_slide(path).levels] == [1, 4, 8]


@pytest.mark.parametrize(
    ("options", "mpp"),
    [
        ({}, None),
        ({"resolution": (72, 72)}, None),
        ({"resolution": (300, 300)}, None),
        ({"resolution": (37.8, 37.8), "resolutionunit": "centimeter"}, None),
        ({"resolution": (4, 4), "resolutionunit": "none"}, None),
        ({"resolution": (50_800, 101_600)}, (0.5, 0.25)),
        ({"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}, (0.25, 0.25)),
        ({"resolution": (4, 2), "imagej": True, "metadata": {"unit": "micron"}}, (0.25, 0.5)),
        ({"resolution": (4, 4), "imagej": True, "metadata": {"unit": "\\u00B5m"}}, (0.25, 0.25)),
        ({"resolution": (4, 4), "imagej": True, "metadata": {"unit": "pixel"}}, None),
    ],
)
def test_pixel_size(path, picture, options, mpp):
    tifffile.imwrite(path, picture, **options)
    assert open_slide(path).mpp == (mpp and pytest.approx(mpp))


def test_a_tile_left_out_is_glass(path, picture):
    tiles = iter([picture[:16, :16], None])
    tifffile.imwrite(path, tiles, shape=(16, 32, 3), dtype="u1", tile=(16, 16), compression="zlib")
    pixels = open_slide(path).read(0, 0, 32, 16)
    assert np.array_equal(pixels[:, :16], picture[:16, :16])
    assert (pixels[:, 16:] == 255).all()


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000", "zlib"])
def test_an_unreadable_tile_names_file_place_and_cause(path, picture, compression):
    tifffile.imwrite(path, picture, tile=(128, 128), compression=compression)
    with tifffile.TiffFile(path) as file:
        offset = file.pages.first.dataoffsets[5]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(64))
    with open_slide(path) as slide:
        with pytest.raises(ConcordError, match=r"a\.tif at x=130, y=140 of level 0: \w+"):
            slide.read(130, 140, 20, 20)
        assert slide.read(0, 0, 128, 128).std() > 10


def test_changing_what_was_read_changes_no_later_read(path, picture, whole):
    tifffile.imwrite(path, picture, compression="zlib", rowsperstrip=384)
    with open_slide(path) as slide:
        whole(slide)[:] = 0
        np.testing.assert_array_equal(whole(slide), picture)
