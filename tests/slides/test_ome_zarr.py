import shutil

import numpy as np
import pytest
import zarr

from napari_concord.model.errors import ConcordError
from napari_concord.slides import open_slide

KINDS = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}


def write(path, picture, version="0.5", axes="cyx", unit="micrometer", inner="", **extra):
    root = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    group = root.create_group(inner) if inner else root
    datasets = []
    for shrink in 1, 2:
        level = np.moveaxis(picture[::shrink, ::shrink], 2, 0)
        level = level[0] if axes == "yx" else level[None, :, None] if axes == "tczyx" else level
        chunks = (*[1] * (level.ndim - 2), 100, 100)
        group.create_array(f"s{shrink}", data=level, chunks=chunks)
        scale = [*[1] * (level.ndim - 2), 0.5 * shrink, 0.25 * shrink]
        steps = [{"type": "scale", "scale": scale}]
        datasets.append({"path": f"s{shrink}", "coordinateTransformations": steps})
    units = {"x": {"unit": unit}, "y": {"unit": unit}} if unit else {}
    described = [{"name": axis, "type": KINDS[axis], **units.get(axis, {})} for axis in axes]
    image = {"axes": described, "datasets": datasets, **extra}
    if version == "0.4":
        group.attrs["multiscales"] = [{"version": version, **image}]
    else:
        group.attrs["ome"] = {"version": version, "multiscales": [image]}
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ome.zarr"


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize(("axes", "inner"), [("cyx", ""), ("tczyx", "0"), ("yx", "")])
def test_pixels_levels_and_pixel_size(path, picture, whole, version, axes, inner):
    expected = picture[..., [0, 0, 0]] if axes == "yx" else picture
    with open_slide(write(path, picture, version, axes, inner=inner)) as slide:
        assert slide.mpp == (0.25, 0.5)
        np.testing.assert_array_equal(slide.read(90, 20, 150, 70), expected[20:90, 90:240])
        np.testing.assert_array_equal(whole(slide, 1), expected[::2, ::2])


def test_units_and_a_scale_for_all_levels(path, picture):
    assert open_slide(write(path, picture, unit=None)).mpp is None
    overall = [{"type": "scale", "scale": [1, 1000, 2000]}]
    write(path, picture, unit="nanometer", coordinateTransformations=overall)
    assert open_slide(path).mpp == pytest.approx((0.5, 0.5))


def test_sixteen_bits(path, picture, whole):
    write(path, picture.astype(np.uint16) * 257)
    np.testing.assert_array_equal(whole(open_slide(path)), picture)


def test_a_bad_chunk_and_a_vanished_folder_are_named(path, picture):
    slide = open_slide(write(path, picture))
    (path / "s1" / "c" / "0" / "0" / "0").write_bytes(b"damaged")
    with pytest.raises(ConcordError, match=r"a\.ome\.zarr at x=0"):
        slide.read(0, 0, 8, 8)
    shutil.rmtree(path)
    with pytest.raises(ConcordError, match="is missing"):
        slide.read(0, 0, 8, 8)


def test_zarr_without_an_image_is_refused(path):
    zarr.open_group(path, mode="w")
    with pytest.raises(ConcordError, match="holds no OME-Zarr image"):
        open_slide(path)
