import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_concord.agreement.cells import group_cells
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import MatchStatus, Rule, compare, match
from napari_concord.model.errors import ConcordError

# So small a grid is full of equal distances and of points at the very same place.
grid_points = st.lists(
    st.tuples(st.integers(-3, 3), st.integers(0, 4), st.integers(0, 2)), max_size=25
)
reaches = st.sampled_from([Reach(1.0), Reach(2.0), Reach(5.0), Reach(2.0, 0.5, 1.0)])
rules = st.sampled_from(Rule)


def marks(points):
    table = np.array(points, float).reshape(-1, 3)
    return table[:, :2], table[:, 2].astype(int)


def matched(anchor, rater, reach, rule=Rule.SAME_CLASS):
    partners = match(marks(anchor), Crowd.of([marks(rater)]), reach, rule)
    return sorted((anchor[other], rater[own]) for own, other in enumerate(partners) if other >= 0)


def literal(anchor, rater, reach, rule):
    """Every pair listed, sorted and walked."""
    pairs = sorted(
        (
            rule == Rule.SAME_CLASS_FIRST and a[2] != b[2],
            ((a[0] - b[0]) * reach.scale_x) ** 2 + ((a[1] - b[1]) * reach.scale_y) ** 2,
            *(a[0] + b[0], a[1] + b[1], a[2] != b[2], a[2] + b[2], i, j),
        )
        for i, a in enumerate(anchor)
        for j, b in enumerate(rater)
        if rule != Rule.SAME_CLASS or a[2] == b[2]
    )
    accepted = {}
    for _, squared, *_, i, j in pairs:
        if squared <= reach.radius**2 and i not in accepted and j not in accepted.values():
            accepted[i] = j
    return sorted((anchor[i], rater[j]) for i, j in accepted.items())


@given(grid_points, grid_points, reaches, rules)
def test_equals_the_literal_walk_on_a_grid_of_ties(anchor, rater, reach, rule):
    assert matched(anchor, rater, reach, rule) == literal(anchor, rater, reach, rule)


@pytest.mark.parametrize("rule", Rule)
def test_equals_the_literal_walk_on_dense_points(rule):
    rng = np.random.default_rng(0)
    anchor, rater = (
        [(*rng.uniform(-60, 60, 2), rng.integers(3)) for _ in range(200)] for _ in range(2)
    )
    assert matched(anchor, rater, Reach(20.0), rule) == literal(anchor, rater, Reach(20.0), rule)


@given(grid_points, grid_points, reaches, rules, st.randoms())
def test_neither_row_order_nor_swapping_changes_a_match(anchor, rater, reach, rule, random):
    expected = matched(anchor, rater, reach, rule)
    random.shuffle(anchor)
    random.shuffle(rater)
    assert sorted(pair[::-1] for pair in matched(rater, anchor, reach, rule)) == expected


@given(grid_points, grid_points, reaches)
def test_the_cells_of_two_raters_are_their_matches(anchor, rater, reach):
    cell = group_cells(Crowd.of([marks(anchor), marks(rater)]), reach, 3).cell
    first = dict(zip(cell, anchor, strict=False))
    second = zip(cell[len(anchor) :], rater, strict=True)
    pairs = sorted((first[own], point) for own, point in second if own in first)
    assert pairs == matched(anchor, rater, reach, Rule.ANY_CLASS)


def test_is_greedy_where_an_optimal_assignment_would_match_more():
    anchor, rater = [(0, 0, 0), (10, 0, 0)], [(6, 0, 0), (17, 0, 0)]
    assert matched(anchor, rater, Reach(8.0)) == [((10, 0, 0), (6, 0, 0))]


def test_the_radius_is_inclusive_despite_rounding():
    reach = Reach.of(0.3, 0.1)  # 2.9999999999999996 pixels
    assert matched([(0, 0, 0)], [(3, 0, 0)], reach)
    assert not matched([(0, 0, 0)], [(3.00001, 0, 0)], reach)


def test_non_square_pixels_are_compared_in_micrometres():
    reach = Reach.of(10, 0.25, 0.5)
    assert matched([(0, 0, 0)], [(40, 0, 0)], reach)
    assert not matched([(0, 0, 0)], [(0, 21, 0)], reach)


def test_the_display_pass_never_takes_a_point_from_a_match():
    anchor = marks([(0, 0, 0), (100, 0, 0), (200, 0, 0)])
    rater = marks([(1, 0, 1), (5, 0, 0), (101, 0, 1)])
    result = compare(anchor, rater, Reach(10.0))
    assert list(result.rater_status) == [
        MatchStatus.EXTRA,
        MatchStatus.MATCHED,
        MatchStatus.CONFLICT,
    ]
    assert list(result.anchor_status) == [
        MatchStatus.MATCHED,
        MatchStatus.CONFLICT,
        MatchStatus.MISSED,
    ]
    assert list(result.rater_partner) == [-1, 0, 1]
    assert list(result.anchor_partner) == [1, 2, -1]


def test_a_million_points_in_one_patch():
    xy = 30.0 * np.indices((1000, 1000)).reshape(2, -1).T
    labels = np.zeros(len(xy), int)
    partners = match((xy, labels), Crowd.of([(xy[::-1] + 3, labels)]), Reach(40.0))
    assert np.array_equal(partners, np.arange(len(xy))[::-1])


def test_a_heap_of_points_is_refused():
    heap = np.random.default_rng(0).random((50_000, 2)), np.zeros(50_000, int)
    with pytest.raises(ConcordError, match="pixel size"):
        match(heap, Crowd.of([heap]), Reach(40.0))
    with pytest.raises(ConcordError, match="pixel size"):
        group_cells(Crowd.of([heap, (1 - heap[0], heap[1])]), Reach(40.0), 1)
