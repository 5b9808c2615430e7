from itertools import combinations

import numpy as np
import pytest
import tifffile

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.slides import open_slide
from napari_concord.slides.sampling import sample_rectangles, size_px
from napari_concord.slides.tissue import tissue_mask

PINK, GLASS = (220, 150, 190), (236, 233, 238)


@pytest.fixture
def slide_of(tmp_path):
    def write(pixels):
        tifffile.imwrite(tmp_path / "a.tif", pixels)
        return open_slide(tmp_path / "a.tif")

    return write


@pytest.fixture
def slide(slide_of):
    """Tissue at x 400–1199 and y 160–639, among things that are no tissue."""
    pixels = np.full((800, 1600, 3), GLASS, np.uint8)
    pixels[160:640, 400:1200] = PINK
    pixels[:, :200] = 0, 0, 0  # unscanned
    pixels[:, 200:320] = 150, 148, 152  # the shadow of the coverslip
    pixels[:400, 1280:] = 40, 140, 90  # green ink
    pixels[400:, 1280:] = 255
    return slide_of(pixels)


def overlap(a, b):
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


def test_only_tissue_is_in_the_mask(slide):
    mask = tissue_mask(slide)
    assert mask.share(0, 0, 1600, 800) == pytest.approx(800 * 480 / (1600 * 800))
    assert mask.share([400, 350, 1500, -500], 200, 100, 100).tolist() == [1, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("colour", "share"),
    [(PINK, 1), ((235, 215, 228), 1), ((170, 130, 90), 1), ((120,) * 3, 1), (GLASS, 0)],
)
def test_an_image_of_one_kind_is_not_split(slide_of, colour, share):
    noise = np.random.default_rng(0).integers(-8, 9, (200, 200, 1))
    assert tissue_mask(slide_of((noise + colour).astype(np.uint8))).pixels.mean() == share


@pytest.mark.parametrize("seed", range(5))
def test_patches_lie_on_tissue_and_never_overlap(slide, seed):
    taken = [(500, 200, 210, 130), (1000, 500, 7, 7)]
    rectangles = sample_rectangles(slide, 20, 100, 60, seed=seed, avoid=taken)
    assert len(rectangles) == 20
    assert not any(overlap(a, b) for a, b in combinations(rectangles + taken, 2))
    for rectangle in rectangles:
        assert rectangle[2:] == (100, 60)
        assert (slide.read(*rectangle) == PINK).all(axis=2).mean() >= 0.9


def test_the_seed_decides(slide):
    first, again, other = (sample_rectangles(slide, 5, 64, 64, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_slide_can_be_filled_to_its_edges(slide_of):
    slide = slide_of(np.full((200, 400, 3), PINK, np.uint8))
    assert sample_rectangles(slide, 2, 200, 200) == [(0, 0, 200, 200), (200, 0, 200, 200)]


@pytest.mark.parametrize(
    ("count", "size", "message"),
    [(3, 300, "only 2 of the 3"), (1, 900, "less than a patch"), (0, 9, "at least 1")],
)
def test_impossible_requests(slide, count, size, message):
    with pytest.raises(ConcordError, match=message):
        sample_rectangles(slide, count, size, size)


def test_sizes_in_micrometres():
    assert size_px(256, (0.25, 0.5)) == (1024, 512)
    with pytest.raises(ConcordError, match="above 0"):
        size_px(float("nan"), (0.25, 0.25))


def test_sampling_can_be_cancelled(slide):
    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        sample_rectangles(slide, 1, 64, 64, progress=cancel)


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "tcga-no-mpp.svs"])
def test_patches_of_real_slides_are_stained(data, name):
    with open_slide(data / "slides" / name) as slide:
        for rectangle in sample_rectangles(slide, 10, 200, 200):
            assert (slide.read(*rectangle)[..., 1] < 215).mean() > 0.5
