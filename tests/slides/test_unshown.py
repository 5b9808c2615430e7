"""What an image holds beyond the pixels that are read."""

import numpy as np
import pytest
import tifffile

from napari_concord.slides import open_slide


@pytest.mark.parametrize(
    ("shape", "axes", "said"),
    [
        ((3, 16, 16), "CYX", ""),
        ((16, 16, 4), "YXS", ""),
        ((5, 16, 16), "CYX", ""),
        ((201, 16, 16), "CYX", "Only the first 200 of 201 channels are shown."),
        ((2, 3, 16, 16, 3), "TZYXS", "Only the first of 6 planes or time points is shown."),
    ],
)
def test_channels_and_planes(shape, axes, said, tmp_path):
    colours = "rgb" if "S" in axes else "minisblack"
    pixels = np.zeros(shape, np.uint8)
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, photometric=colours, metadata={"axes": axes})
    with open_slide(tmp_path / "a.ome.tif") as slide:
        assert " ".join(slide.unshown) == said


@pytest.mark.parametrize(("colours", "value"), [("minisblack", 4095), ("miniswhite", 0)])
def test_an_absent_tile_is_glass_and_does_not_darken_the_rest(colours, value, tmp_path):
    tiles = [np.full((16, 16), 2048, np.uint16), None, np.full((16, 16), value, np.uint16)]
    layout = {"shape": (16, 48), "dtype": np.uint16, "tile": (16, 16), "photometric": colours}
    tifffile.imwrite(tmp_path / "a.tif", iter(tiles), **layout)
    with open_slide(tmp_path / "a.tif") as slide:
        assert slide.read(0, 0, 48, 1)[0, ::16, 0] == pytest.approx([128, 255, 255], abs=1)
