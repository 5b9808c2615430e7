import imagecodecs
import numpy as np
import pytest
from PIL import Image

from napari_concord.model.errors import ConcordError
from napari_concord.slides import is_image, open_slide, slide


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1", "RGBA", "LA"])
def test_colour_modes_give_what_pillow_shows(tmp_path, picture, whole, suffix, mode):
    image = Image.fromarray(picture).convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray(picture[::-1, :, 0]))
    image.save(tmp_path / f"a.{suffix}")
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    pixels = whole(open_slide(tmp_path / f"a.{suffix}"))
    assert pixels.dtype == np.uint8
    np.testing.assert_allclose(pixels, np.asarray(expected, int)[..., :3], atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
@pytest.mark.parametrize("mode", ["RGB", "CMYK", "YCbCr"])
def test_colour_spaces(tmp_path, picture, whole, difference, name, mode):
    Image.fromarray(picture).convert(mode).save(tmp_path / name)
    assert difference(whole(open_slide(tmp_path / name)), picture) < 4


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_png_uses_its_whole_range(tmp_path, picture, whole, bits):
    deep = np.rint(picture / 255 * (2**bits - 1)).astype(np.uint16)
    imagecodecs.imwrite(tmp_path / "a.png", deep)
    np.testing.assert_array_equal(whole(open_slide(tmp_path / "a.png")), picture)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_dpi_is_no_pixel_size(tmp_path, picture, name):
    Image.fromarray(picture).save(tmp_path / name, dpi=(50800, 50800))
    assert open_slide(tmp_path / name).mpp is None


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_truncation_is_refused_but_an_appendix_is_not(tmp_path, picture, name):
    path = tmp_path / name
    Image.fromarray(picture).save(path)
    content = path.read_bytes()
    path.write_bytes(content + b"a camera's notes")
    assert open_slide(path).width == 512
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(ConcordError, match=f"{name}.*incomplete"):
        open_slide(path)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_pixels_are_read_late_and_a_vanished_file_is_named(tmp_path, picture, name):
    Image.fromarray(picture).save(tmp_path / name)
    opened = open_slide(tmp_path / name)
    (tmp_path / name).unlink()
    with pytest.raises(ConcordError, match=f"{name} is missing"):
        opened.read(0, 0, 8, 8)


def test_the_content_decides_the_format(tmp_path, picture, whole):
    Image.fromarray(picture).save(tmp_path / "Zoë 李.JPG", "PNG")
    np.testing.assert_array_equal(whole(open_slide(str(tmp_path / "Zoë 李.JPG"))), picture)


@pytest.mark.parametrize("content", [b"", b"rater,image\n"])
def test_what_is_no_image_is_refused(tmp_path, content):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ConcordError, match=r"a\.png.*not in a known image format"):
        open_slide(tmp_path / "a.png")
    with pytest.raises(ConcordError, match="is a folder"):
        open_slide(tmp_path)
    with pytest.raises(ConcordError, match=r"b\.svs is missing"):
        open_slide(tmp_path / "b.svs")


def test_an_image_too_large_to_decode_whole_is_refused(tmp_path, picture, monkeypatch):
    monkeypatch.setattr(slide, "MAX_PIECE_PX", 1000)
    Image.fromarray(picture).save(tmp_path / "a.png")
    with pytest.raises(ConcordError, match="Save it as a tiled TIFF"):
        open_slide(tmp_path / "a.png")


def test_images_are_known_by_name():
    assert all(map(is_image, ["a.PNG", "b/a.ome.tiff", "a.ome.zarr", "a.mrxs"]))
    assert not any(map(is_image, ["a.csv", "._a.png", "png"]))
