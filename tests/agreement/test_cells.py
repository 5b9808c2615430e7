import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from napari_concord.agreement.cells import TIED, group_cells, votes_needed
from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.consensus import Consensus
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.patch_score import score_patch
from napari_concord.agreement.scoring import score
from napari_concord.model.errors import ConcordError
from napari_concord.simulate.cells import scatter_cells
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.simulate.raters import Habits, annotate

REACH = Reach.of(10, 0.25)
point = st.tuples(st.integers(0, 9), st.integers(0, 5), st.integers(0, 1))


def crowd_of(readings):
    tables = [np.array(points, float).reshape(-1, 3) for points in readings]
    return Crowd.of([(table[:, :2], table[:, 2]) for table in tables])


def assert_rules_hold(crowd, cells, reach):
    assert len(set(zip(cells.cell, crowd.owners(), strict=True))) == len(crowd.xy)
    assert np.all(np.hypot(*(crowd.xy - cells.centres[cells.cell]).T) <= reach.radius + 1e-6)
    for cell, centre in enumerate(cells.centres):
        assert np.array_equal(centre, np.median(crowd.xy[cells.cell == cell], axis=0))


@given(st.lists(st.lists(point, max_size=8), max_size=9), st.randoms())
def test_cells_keep_their_rules_whatever_the_row_order(readings, random):
    crowd = crowd_of(readings)
    cells = group_cells(crowd, Reach(3.0), 2)
    assert_rules_hold(crowd, cells, Reach(3.0))
    for points in readings:
        random.shuffle(points)
    again = group_cells(crowd_of(readings), Reach(3.0), 2)
    assert np.array_equal(again.centres, cells.centres)
    assert np.array_equal(again.votes, cells.votes)


@pytest.mark.parametrize("raters", [3, 10, 30, 120])
@pytest.mark.parametrize("jitter_um", [0, 1, 2])
def test_the_number_of_cells_is_within_five_percent_of_the_truth(raters, jitter_um):
    rng = np.random.default_rng(raters)
    truth = scatter_cells(218, (1024, 1024), 3, rng)
    habits = Habits(misses=0.15, confusion=0.2, jitter_um=jitter_um)
    crowd = Crowd.of(
        [
            annotate(truth, habits, rng, size_px=(1024, 1024), mpp=0.25, classes=3)
            for _ in range(raters)
        ]
    )
    cells = group_cells(crowd, REACH, 3)
    assert_rules_hold(crowd, cells, REACH)
    assert len(cells.centres) == pytest.approx(218, rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_a_crowd_of_loose_clicks_keeps_the_rules_whatever_the_row_order(seed):
    rng = np.random.default_rng(seed)
    truth = scatter_cells(25, (200, 200), 3, rng)
    habits = Habits(misses=0.15, extras=0.2, confusion=0.2, jitter_um=2.5)
    marks = [
        annotate(truth, habits, rng, size_px=(200, 200), mpp=0.25, classes=3) for _ in range(40)
    ]
    marks = [(xy.round(-1), labels) for xy, labels in marks]  # full of ties
    cells = group_cells(Crowd.of(marks), REACH, 3)
    assert_rules_hold(Crowd.of(marks), cells, REACH)
    again = group_cells(Crowd.of([(xy[::-1], labels[::-1]) for xy, labels in marks]), REACH, 3)
    assert np.array_equal(again.centres, cells.centres)
    assert np.array_equal(again.votes, cells.votes)


def test_a_crowd_with_stray_clicks_still_finds_the_true_cells():
    crowd = Crowd.from_set(simulate_crowd(120, 1, 218).reading_set(), range(120))
    cells = group_cells(crowd, REACH, 3)
    assert_rules_hold(crowd, cells, REACH)
    assert cells.at_quorum().sum() == pytest.approx(218, rel=0.01)


def test_thirty_loose_raters_find_dense_cells_without_merging_neighbours(data):
    rng, counts, close, kept = np.random.default_rng(0), 0, 0, 0
    for _, cells in pd.read_csv(data / "ki67" / "points.csv").groupby("image"):
        xy, labels = cells[["x", "y"]].to_numpy(float), (cells["class"] == "positive").to_numpy()
        seen = rng.random((30, len(xy))) < 0.8
        crowd = Crowd.of([(xy[k] + rng.normal(0, 3 / 0.25, (k.sum(), 2)), labels[k]) for k in seen])
        consensus = Consensus(crowd, REACH, [True] * 30, 2)
        assert_rules_hold(crowd, consensus.cells, REACH)
        truth = Crowd.of([(xy, labels)])
        counts += score_patch(consensus.marks(), truth, REACH, [True] * 2, [False]).counts
        # Two true cells within 6 µm are kept apart if most of their clicks went to different cells.
        marked = np.nonzero(seen)[1]
        homes = [np.bincount(consensus.cells.cell[marked == n]).argmax() for n in range(len(xy))]
        pairs = KDTree(xy).query_pairs(6 / 0.25)
        close, kept = close + len(pairs), kept + sum(homes[a] != homes[b] for a, b in pairs)
    assert mean_f1(counts)[0] >= 0.98
    assert kept / close > 0.8


def test_one_raters_second_click_does_not_split_a_cell_below_the_quorum():
    left, right = [[(0, 0, 0)]] * 4, [[(3, 0, 0)]] * 4
    crowd = crowd_of([*left, *right, [(0, 0, 0), (3, 0, 0)], []])
    assert sorted(group_cells(crowd, REACH, 1).marked_by) == [1, 9]


@pytest.mark.parametrize(
    ("raters", "quorum", "votes"), [(4, 0.5, 3), (5, 0.5, 3), (50, 0.58, 30), (3, 1, 3), (3, 0, 1)]
)
def test_a_quorum_must_be_exceeded(raters, quorum, votes):
    assert votes_needed(raters, quorum) == votes


def test_a_quorum_is_a_share():
    with pytest.raises(ConcordError, match="from 0 to 1"):
        votes_needed(5, 50)


def test_the_consensus_lies_at_the_median_and_waits_on_a_class_tie():
    crowd = crowd_of(
        [
            [(0, 0, 0), (200, 0, 0), (400, 0, 0)],
            [(2, 8, 1), (200, 0, 1)],
            [(9, 1, 1)],
            [(400, 0, 0), (200, 0, 0)],  # a model
        ]
    )
    consensus = Consensus(crowd, REACH, [True, True, True, False], 2)
    assert list(consensus.cells.labels) == [1, TIED, 0]
    xy, labels = consensus.marks()
    assert (xy.tolist(), labels.tolist()) == ([[2, 1]], [1])


def test_each_rater_meets_the_consensus_of_the_others():
    rng = np.random.default_rng(1)
    places = 200.0 * np.indices((6, 5)).reshape(2, -1).T
    seen = rng.random((6, len(places))) < 0.7
    readings = [
        (places[own] + rng.normal(0, 3, (own.sum(), 2)), rng.integers(2, size=own.sum()))
        for own in seen
    ]
    references = Consensus(Crowd.of(readings), REACH, [True] * 6, 2).references()
    for left_out, ((xy, labels), _) in enumerate(references):
        others = Crowd.of(readings[:left_out] + readings[left_out + 1 :])
        expected = np.column_stack(Consensus(others, REACH, [True] * 5, 2).marks())
        assert sorted(np.column_stack([xy, labels]).tolist()) == sorted(expected.tolist())


def test_a_tied_cell_and_its_partner_count_for_nothing(build):
    readings = build(
        ("a", "p", [(0, "t"), (50, "t")]),
        ("b", "p", [(0, "t"), (50, "t")]),
        ("c", "p", [(0, "t"), (50, "l")]),
    )
    scores = score(readings, anchor="consensus")
    assert scores.totals.sum(axis=1).tolist() == [[1, 0, 0], [1, 0, 0], [1, 1, 1]]


def test_the_consensus_of_five_noisy_raters_beats_the_best_of_them():
    simulated = simulate_crowd([0.8, 0.75, 0.75, 0.7, 0.7], 10)
    counts = 0
    for patch, truth in simulated.truth.items():
        readings = [simulated.readings[rater, patch] for rater in simulated.skill]
        consensus = Consensus(Crowd.of(readings), REACH, [True] * 5, 3).marks()
        crowd = Crowd.of([consensus, *readings])
        counts += score_patch(truth, crowd, REACH, [True] * 3, [False] * 6).counts
    together, *alone = mean_f1(counts)
    assert together > max(alone) + 0.05
