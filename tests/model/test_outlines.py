"""Outlines as a hand, or napari, draws them."""

import math

import numpy as np
import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.model.outlines import ellipse, freehand, with_holes


def loop(turns, radii):
    """From the first radius to the last, wobbling as a hand does."""
    angles = np.linspace(0, turns * math.tau, 200)
    radius = np.interp(angles, np.linspace(0, angles[-1], len(radii)), radii) + np.sin(9 * angles)
    return radius[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("turns", [0.95, 1.0, 1.03, 1.1, 1.25])
@pytest.mark.parametrize("radii", [(100, 100, 100), (104, 100, 96), (96, 100, 104), (99, 100, 101)])
def test_a_freehand_outline_may_stop_short_of_its_start_or_overshoot_it(turns, radii):
    shape = freehand(loop(turns, radii))
    assert shape.is_valid
    assert not shape.interiors
    assert shape.area == pytest.approx(math.pi * 100**2, rel=0.04)


def test_tails_that_cross_are_cut_off():
    shape = freehand([(-10, 0), (100, 0), (100, 100), (0, 100), (0, -10)])
    assert (shape.area, shape.bounds) == (10_000, (0, 0, 100, 100))


@pytest.mark.parametrize("read", [freehand, with_holes])
@pytest.mark.parametrize(
    ("outline", "message"),
    [
        ([(0, 0), (100, 100), (100, 0), (0, 100)], r"crosses itself.*near \(50, 50\)"),
        ([(0, 0), (10, 10), (20, 20), (30, 30)], "empty"),
        ([(0, 0), (9, 0), (9, 0), (0, 0)], "empty"),
        ([(5, 5)] * 6, "empty"),
        ([], "empty"),
        ([(0, 0), (9, 0), (9, math.nan), (0, 9)], "no position"),
    ],
)
def test_an_outline_with_no_clear_inside_is_refused(read, outline, message):
    with pytest.raises(ConcordError, match=message):
        read(outline)


def test_a_small_hole_that_is_reached_along_one_edge_stays_a_hole():
    outer, hole = [(0, 0), (100, 0), (100, 100), (0, 100)], [(40, 40), (40, 50), (50, 50), (50, 40)]
    assert with_holes([*outer, outer[0], *hole, hole[0]]).area == 10_000 - 100


def test_a_turned_ellipse_has_its_area_and_its_place():
    shape = ellipse([(0, 0), (40, 30), (34, 38), (-6, 8)])  # 50 by 10
    assert shape.area == pytest.approx(math.pi * 25 * 5)
    assert shape.centroid.coords[0] == pytest.approx((17, 19))
