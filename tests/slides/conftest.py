import numpy as np
import pytest
from scipy import ndimage


@pytest.fixture(scope="session")
def picture():
    """Smooth random colours, 512 × 384, which survive JPEG and show any shift or swap."""
    noise = np.random.default_rng(0).normal(size=(384, 512, 3))
    smooth = ndimage.gaussian_filter(noise, (4, 4, 0))
    pixels = (128 + 40 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def whole():
    return lambda slide, level=0: slide.read(
        0, 0, slide.levels[level].width, slide.levels[level].height, level
    )


@pytest.fixture(scope="session")
def difference():
    """The mean absolute difference of two pictures, in grey levels."""

    def measure(a, b):
        assert np.shape(a) == np.shape(b)
        return np.abs(np.asarray(a, int) - np.asarray(b, int)).mean()

    return measure
