import math

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.model.regions import CountedArea, Region, circle, polygon


def square(left, top, side):
    return [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]


def test_the_area_is_the_regions_to_count_in_less_their_holes_and_those_to_leave_out():
    ring = Region(polygon(square(0, 0, 100), [square(10, 10, 20)]))
    overlapping = Region(polygon(square(50, 0, 100)))
    fold = Region(polygon(square(60, 60, 10)), leave_out=True)
    area = CountedArea([ring, overlapping, fold], 0, 0, 1000, 1000)
    assert area.area_mm2(0.5, 2) == pytest.approx((150 * 100 - 400 - 100) / 1e6)
    inside, borders = [(5, 5), (140, 50)], [(0, 50), (10, 20), (60, 65)]
    assert area.holds([*inside, *borders]).all()
    assert not area.holds([(20, 20), (65, 65), (151, 50)]).any()


def test_without_a_region_to_count_in_the_patch_is_counted():
    fold = Region(polygon(square(90, 10, 50)), leave_out=True)
    assert CountedArea([], 0, 0, 100, 100).area_mm2(1, 1) == pytest.approx(0.01)
    assert CountedArea([fold], 0, 0, 100, 100).area_mm2(1, 1) == pytest.approx(0.01 - 9.5 * 50e-6)
    unknown = CountedArea([fold], 0, 0, None, None)
    assert math.isnan(unknown.area_mm2(1, 1))
    assert unknown.holds([(5, 5), (95, 20), (90, 20)]).tolist() == [True, False, True]


@pytest.mark.parametrize("area_mm2", [0.237, 2])
def test_a_circle_has_its_stated_area_on_oblong_pixels_too(area_mm2):
    assert circle((9, 9), area_mm2, 0.25, 0.5).area * 0.125e-6 == pytest.approx(area_mm2)


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ([(0, 0), (10, 10), (10, 0), (0, 10)], r"crosses itself .* near \(5, 5\)"),
        ([(0, 0), (5, 5), (9, 9)], "empty"),
        ([(0, 0), (5, 5), (0, 0)], "empty"),
        ([(0, 0), (5, math.nan), (0, 9)], "no position"),
    ],
)
def test_an_outline_with_no_clear_inside_is_refused(outline, cause):
    with pytest.raises(ConcordError, match=cause):
        polygon(outline)
