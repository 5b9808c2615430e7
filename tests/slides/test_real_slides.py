import io

import numpy as np
import openslide
import pytest
from PIL import Image, TiffImagePlugin

from napari_concord.model.errors import ConcordError
from napari_concord.model.units import checked_mpp
from napari_concord.slides import is_image, open_slide
from napari_concord.slides.opening import one_per_slide

FACTS = {
    "CMU-1-Small-Region.svs": ((2220, 2967), 0.499),
    "tcga-no-mpp.svs": ((4443, 3567), None),
    "OS-1-detail.ome.tif": ((1101, 1101), 0.2271),
    "implausible-mpp.tif": ((205, 205), 1000),
    "sm_image.dcm": ((50, 50), 0.499),
}


def test_every_real_slide_is_covered(data):
    assert {path.name for path in (data / "slides").iterdir()} == set(FACTS)


@pytest.mark.parametrize("name", FACTS)
def test_size_and_pixel_size(data, name):
    size, mpp = FACTS[name]
    assert is_image(name)
    with open_slide(data / "slides" / name) as slide:
        assert (slide.width, slide.height) == size
        assert slide.mpp == (mpp and pytest.approx((mpp, mpp), rel=1e-4))
        assert slide.bounds_offset == (0, 0)


@pytest.mark.parametrize("name", [name for name in FACTS if "ome" not in name])
def test_pixels_equal_those_of_openslide(data, name):
    path = data / "slides" / name
    with open_slide(path) as slide, openslide.OpenSlide(path) as oracle:
        side = min(600, slide.width // 2)
        places = [(slide.width // 3, slide.height // 3, 0)]
        places += [(slide.width - side, slide.height - side, 0)]
        places += [(0, 0, level) for level in range(oracle.level_count)]
        for x, y, level in places:
            expected = np.asarray(oracle.read_region((x, y), level, (side, side)))[..., :3]
            np.testing.assert_array_equal(slide.read(x, y, side, side, level), expected)


def test_qupath_ome_tiff_equals_its_tiles_as_pillow_decodes_them(data, whole):
    path = data / "slides" / "OS-1-detail.ome.tif"  # OpenSlide cannot read it
    content = path.read_bytes()
    expected = Image.new("RGB", (1101, 1101))
    with Image.open(path) as header:
        for index, offset in enumerate(header.tag_v2[TiffImagePlugin.TILEOFFSETS]):
            tile = Image.open(io.BytesIO(content[offset:]))
            expected.paste(tile, (index % 3 * 512, index // 3 * 512))
    np.testing.assert_array_equal(whole(open_slide(path)), expected)


@pytest.mark.parametrize("name", ["tcga-no-mpp.svs", "implausible-mpp.tif"])
def test_an_unbelievable_pixel_size_is_asked_for(data, name):
    with open_slide(data / "slides" / name) as slide, pytest.raises(ConcordError, match="--mpp"):
        checked_mpp(slide.mpp and slide.mpp[0], name)


def test_the_thumbnail_of_an_svs_is_a_level_but_its_label_is_not(data, difference, whole):
    with open_slide(data / "slides" / "CMU-1-Small-Region.svs") as slide:
        assert [level.width for level in slide.levels] == [2220, 574]
        expected = Image.fromarray(whole(slide)).resize((150, 200), Image.Resampling.BOX)
        assert difference(slide.thumbnail(200), expected) < 3


@pytest.mark.parametrize("name", FACTS)
@pytest.mark.parametrize("kept", [0.001, 0.3, 0.7, 0.97])
def test_a_truncated_copy_is_refused_on_opening(data, tmp_path, capfd, name, kept):
    content = (data / "slides" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(ConcordError, match=f"{name}.*damaged"):
        open_slide(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_the_files_of_a_dicom_slide_count_once(data, tmp_path):
    content = (data / "slides" / "sm_image.dcm").read_bytes()
    other_series = content.replace(b"57084118109582350083", b"57084118109582350084")
    files = {"a.dcm": content, "b.dcm": content, "c.dcm": other_series, "d.dcm": b"", "e.png": b""}
    for name, each in files.items():
        (tmp_path / name).write_bytes(each)
    kept = one_per_slide(tmp_path / name for name in files)
    assert [path.name for path in kept] == ["a.dcm", "c.dcm", "d.dcm", "e.png"]
