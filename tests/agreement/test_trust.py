"""Intervals, chance level, radius curve, the split of errors, drift and the anchor check."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_concord.agreement.anchor_check import check_against_consensus, check_anchor
from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.drift import drift
from napari_concord.agreement.intervals import intervals, percentile_interval, resampled_mf1
from napari_concord.agreement.mistakes import split_mistakes
from napari_concord.agreement.scoring import patch_cells, score
from napari_concord.agreement.sensitivity import chance_levels, radius_curve
from napari_concord.model.errors import Cancelled
from napari_concord.model.reading_set import ReadingSet
from napari_concord.simulate.crowd import simulate_crowd


def test_the_interval_agrees_with_scipys_bootstrap(crowd):
    scores = score(crowd)
    counts = scores.counts[scores.owners == 0]
    expected = stats.bootstrap(
        (np.arange(len(counts)),),
        lambda drawn, axis: mean_f1(counts[drawn].sum(axis=-3)),
        method="percentile",
        random_state=0,
    ).confidence_interval
    found = intervals(scores)
    assert tuple(found.loc[0, ["low", "high"]]) == pytest.approx(tuple(expected), abs=0.005)
    assert found.equals(intervals(scores))
    assert not found.equals(intervals(scores, seed=1))


def test_intervals_state_their_limits(build):
    sizes = {"a": 30, "b": 9, "c": 10, "d": 29, "e": 30}
    readings = build(*[(r, f"p{n}", [(0, "t")]) for r, size in sizes.items() for n in range(size)])
    found = intervals(score(readings))
    assert found["interval_note"].tolist() == ["too few controls", *["approximate"] * 2, ""]
    assert found["low"].isna().tolist() == [True, False, False, False]


def test_the_interval_covers_the_true_score_on_real_data(asthma):
    scores, rng = score(asthma), np.random.default_rng(0)
    counts, truth = scores.counts.reshape(20, 10, 5, 3), scores.raters["mf1"]
    covered = []
    for run in range(200):
        resampled = resampled_mf1(counts[rng.integers(20, size=20)], seed=run)
        low, high = np.transpose([percentile_interval(own) for own in resampled.T])
        covered.append((low <= truth) & (truth <= high))
    assert 0.90 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("radius_um", "expected"), [(10, 0.46), (3, 0.10)])
def test_chance_level_of_a_dense_reference_against_itself(data, radius_um, expected):
    table = pd.read_csv(data / "brca/test-with-mcspatnet.csv").query("rater == 'reference'")
    readings = ReadingSet.from_table(pd.concat([table, table.assign(rater="twin")]), mpp=0.5)
    level = chance_levels(readings, score(readings, radius_um=radius_um))["twin"]
    assert level == pytest.approx(expected, abs=0.005)


def test_chance_wraps_at_the_patchs_edges(build):
    readings = build(("a", "p", [(110, 50, "t")]), ("b", "p", [(190, 50, "t")]))
    framed = replace(readings, patches=readings.patches.assign(x=100, y=0, width=100, height=100))
    assert chance_levels(framed, score(framed))["b"] == 0.25


def test_a_lone_cell_does_not_wrap_onto_itself(build):
    readings = build(("a", "p", [(50, 50, "t")]), ("b", "p", [(51, 50, "t")]))
    assert chance_levels(readings, score(readings))["b"] == 0


def test_the_radius_curve_equals_scoring_at_each_radius(crowd):
    readings = crowd.with_classes(["tumor", "other"])
    curve = radius_curve(readings, score(readings))
    assert list(curve.columns) == list(range(2, 16))
    for radius_um in curve:
        expected = score(readings, radius_um=radius_um).raters["mf1"]
        assert curve[radius_um].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("anchor", ["rater_001", "consensus"])
def test_the_split_of_errors_adds_up_to_the_scores(crowd, anchor):
    scores = score(crowd, anchor=anchor)
    split = split_mistakes(crowd, scores).raters
    tp, fp, fn = scores.totals.sum(axis=1).T
    assert np.array_equal(split["matched"], tp)
    assert np.array_equal(split["extra"] + split["conflicts"], fp)
    assert np.array_equal(split["missed"] + split["conflicts"], fn)
    assert radius_curve(crowd, scores)[10].tolist() == pytest.approx(scores.raters["mf1"].tolist())


def test_the_split_names_the_class_behind_a_low_score(asthma):
    worst = split_mistakes(asthma, score(asthma)).confused("expert_01").iloc[0]
    assert tuple(worst) == ("mast cell", "eosinophil", 20, 20 / 34)


def tiring(build, step, active_s):
    """`b` misses half of the cells from the 13th patch on; names sort against time."""
    cells = [(x, "t") for x in range(0, 400, 50)]
    readings = build(
        *[
            (r, f"p{n:02}", cells[: 4 if r == "b" and n < 12 else 8])
            for r in "abc"
            for n in range(24)
        ]
    )
    times = pd.Timestamp("2025-01-01", tz="UTC") - pd.Timedelta(step) * readings.readings.index
    return replace(
        readings, readings=readings.readings.assign(finished_at=times, active_s=active_s)
    )


def test_drift_shows_a_rater_who_tires(build):
    found = drift(score(tiring(build, "1min", 30.0)))
    assert found.trends["drifting"].tolist() == [True, False]
    assert found.trends["change"].tolist() == pytest.approx([-1 / 3, 0])
    recent = found.timeline.query("rater == 'b'")["recent_mf1"].tolist()
    assert (recent[11], recent[12], recent[21]) == pytest.approx((1, 152 / 156, 2 / 3))


def test_the_times_of_an_import_show_no_drift(build):
    readings = tiring(build, "1min", 0.0)
    found = drift(score(replace(readings, readings=readings.readings.assign(imported=True))))
    assert found.timeline.empty
    assert found.note


def test_the_anchor_check_scores_everyone_with_each_anchor(crowd):
    scores = score(crowd)
    check = check_anchor(crowd, scores)
    other = score(crowd, anchor="rater_003").raters.set_index("rater")["mf1"]
    assert check.matrix.loc["rater_003", other.index].tolist() == pytest.approx(other.tolist())
    both = pd.concat([other, scores.raters.set_index("rater")["mf1"]], axis=1).dropna()
    assert check.raters["spearman"][2] == pytest.approx(stats.spearmanr(both).statistic)
    assert check.raters["consensus_mf1"].equals(score(crowd, anchor="consensus").raters["mf1"])
    known = check_against_consensus(crowd, scores, cells=patch_cells(crowd, scores))
    assert check.raters.equals(check_anchor(crowd, scores, known=known).raters)
    assert check.suspect is False


@pytest.mark.parametrize(("patches", "suspect"), [(12, True), (5, None)])
def test_a_planted_bad_anchor_is_flagged_given_enough_controls(patches, suspect):
    readings = simulate_crowd([0.6, *[0.8] * 5], patches, 60, size_px=512).reading_set()
    check = check_anchor(readings, score(readings, anchor="rater_001"))
    assert check.suspect is suspect
    assert ("clearly below" if suspect else "too few controls") in check.finding


def test_the_anchor_check_reports_progress_and_can_be_cancelled(crowd):
    shares = []

    def progress(done, total):
        shares.append(done / total)
        if done / total > 0.7:
            raise Cancelled

    with pytest.raises(Cancelled):
        check_anchor(crowd, score(crowd), progress=progress)
    assert shares == sorted(shares)
    assert shares[-1] < 0.8


def test_a_steady_crowd_is_not_accused_of_drift():
    readings = simulate_crowd(120, 20, 10, size_px=300).reading_set()
    times = pd.Timestamp("2025-01-01", tz="UTC") + pd.to_timedelta(readings.readings["patch"], "D")
    timed = replace(readings, readings=readings.readings.assign(finished_at=times, active_s=60.0))
    trends = drift(score(timed)).trends
    assert trends["low"].count() == 119
    assert not trends["drifting"].any()
