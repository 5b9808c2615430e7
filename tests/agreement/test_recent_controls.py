"""The warning that someone's last controls fall below the pass mark."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_concord.agreement.recent_controls import GOOD_BY, false_alarms, score_and_limit
from napari_concord.agreement.scoring import score
from napari_concord.analyses.base.analysis import result_of
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.model.reading_set import ReadingSet
from napari_concord.simulate.crowd import simulate_crowd


def counts_of(shares):
    """One class, and 1,000 cells on each side, so that the pooled F1 is the mean of the shares."""
    hits = np.round(np.multiply(shares, 1000)).astype(int)
    return np.stack([hits, 1000 - hits, 1000 - hits], axis=-1)[:, None]


def test_the_limit_is_students_where_the_score_is_a_plain_mean():
    shares = [0.61, 0.7, 0.55, 0.72, 0.66, 0.59, 0.8, 0.63, 0.68, 0.5]
    wanted = stats.ttest_1samp(shares, 0, alternative="less").confidence_interval().high
    assert score_and_limit(counts_of(shares)) == pytest.approx((np.mean(shares), wanted), abs=1e-5)


def test_simulated_false_alarms_are_those_of_the_normal_theory():
    sd = 0.1
    shares = stats.norm.ppf((np.arange(500) + 0.5) / 500, 0.65, sd)
    shift = GOOD_BY / sd * 10**0.5
    below, clear = false_alarms([counts_of(shares)])
    assert below == pytest.approx(stats.norm.cdf(-shift), abs=0.012)
    assert clear == pytest.approx(stats.nct.cdf(-stats.t.ppf(0.95, 9), 9, shift), abs=0.002)


def test_only_the_rater_who_fell_lately_is_named_and_only_until_it_is_acted_on():
    good, poor = (
        simulate_crowd([0.98, 0.9, 0.9, s], 30, 40, size_px=512).table() for s in (0.9, 0.4)
    )
    number = good["image"].str[6:9].astype(int), poor["image"].str[6:9].astype(int)
    early = poor[(poor["rater"] == "rater_004") & (number[1] <= 10)].assign(rater="rater_003")
    late = poor[(poor["rater"] == "rater_004") & (number[1] > 20)]
    replaced = ((good["rater"] == "rater_003") & (number[0] <= 10)) | (
        (good["rater"] == "rater_004") & (number[0] > 20)
    )
    readings = ReadingSet.from_table(pd.concat([good[~replaced], early, late]))
    table = readings.readings
    table["finished_at"] = pd.to_datetime(table["patch"], unit="h", utc=True)

    def found(readings, **more):
        scored = ScoredReadings(readings, score(readings, anchor="rater_001"), **more)
        return result_of(scored, "recent-controls").findings

    [finding] = found(readings, pass_mark=0.75)
    assert (finding.rater, finding.severity) == ("rater_004", "alert")
    assert "clearly below the pass mark of 0.75" in finding.headline
    assert not found(readings)
    rejected = table.assign(rejected=(table["rater"] == 3) & (table["patch"] >= 20))
    assert not found(replace(readings, readings=rejected), pass_mark=0.75)
