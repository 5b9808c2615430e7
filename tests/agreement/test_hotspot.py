"""The hotspot search, against trying every circle that could be the best."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_concord.agreement.hotspot import hotspot_centre

ROOMY = [(-1000, -1000), (3000, 3000)]


def held(xy, centres, radius):
    return (cdist(np.reshape(centres, (-1, 2)), xy) <= radius + 1e-6).sum(axis=1)


def most_held(xy, radius):
    """A best circle can be moved until two of its points lie on it, unless it holds only one."""
    centres = list(xy)
    for a, b in combinations(xy, 2):
        if (half := np.hypot(*(b - a)) / 2) <= radius:
            across = (b - a)[::-1] * (1, -1) / (2 * half) * np.sqrt(radius**2 - half**2)
            centres += [(a + b) / 2 + across, (a + b) / 2 - across]
    return held(xy, centres, radius).max()


@pytest.mark.parametrize("seed", range(20))
def test_no_circle_holds_more(seed):
    rng = np.random.default_rng(seed)
    xy, radius = rng.uniform(0, 2000, (rng.integers(1, 90), 2)), rng.uniform(20, 800)
    assert held(xy, hotspot_centre(xy, radius, ROOMY), radius) == most_held(xy, radius)


def test_a_planted_cluster_is_found_in_even_tissue():
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.uniform(0, 10_000, (30_000, 2)), rng.normal((7000, 2000), 120, (150, 2))])
    centre = hotspot_centre(xy, 275, [(0, 0), (10_000, 10_000)])
    assert np.hypot(*(centre - (7000, 2000))) < 120
    assert held(xy, centre, 275) >= held(xy, (7000, 2000), 275)


def test_the_circle_stays_in_the_box_and_has_its_points_in_the_middle():
    box = [(0, 0), (1000, 1000)]
    in_corner, reachable = [(2, 2), (3, 5), (5, 3)], [(600, 10), (620, 10)]
    assert hotspot_centre(in_corner + reachable, 100, box) == pytest.approx((610, 100))
    assert hotspot_centre([(400, 500), (440, 500)], 100, box) == pytest.approx((420, 500))
