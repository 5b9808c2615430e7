"""Counts, their intervals and the agreement on them, against outside values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_concord.agreement import reliability
from napari_concord.agreement.measures import estimate, summarise
from napari_concord.model.indices import PRESETS, Index

KI67, MITOSES = PRESETS["ki-67"].index, PRESETS["mitotic-count"].index


@pytest.mark.parametrize(("positive", "negative"), [(0, 9), (3, 0), (117, 383)])
def test_a_share_has_wilsons_interval(positive, negative):
    counts = {"positive": positive, "negative": negative}
    found = estimate(KI67, counts, np.nan)
    low, high = stats.binomtest(positive, positive + negative).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-12)
    if negative:
        odds = estimate(Index("odds", ("positive",), ("negative",)), counts, np.nan)
        assert (odds.low, odds.high) == pytest.approx((low / (1 - low), high / (1 - high)))


def test_a_density_has_the_exact_poisson_interval():
    found = estimate(MITOSES, {"mitosis": 10}, 4.0)
    assert found.value == 5
    assert stats.poisson.sf(9, 2 * found.low) == pytest.approx(0.025)
    assert stats.poisson.cdf(10, 2 * found.high) == pytest.approx(0.025)
    none = estimate(MITOSES, {}, 2.0)
    assert (none.value, none.low, none.high) == pytest.approx((0, 0, -np.log(0.025)))


def test_undefined_is_stated_and_rounding_never_crosses_the_cut_off():
    empty = summarise({"positive": 0, "negative": 0, "other": 7}, 0.0, [KI67, MITOSES])
    assert {own.text for own in (*empty.indices, *empty.densities.values())} == {"undefined"}
    assert empty.towards_target == 0
    close = estimate(KI67, {"positive": 100, "negative": 401}, 1.0)
    assert (close.text, close.remark[:5]) == ("19.96%", "below")
    on = estimate(MITOSES.with_cut_off(8), {"mitosis": 8}, 2.0000000000000004)
    assert on.remark.startswith("at or above")


def test_the_icc_is_pingouins(monkeypatch):
    import pingouin

    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    rng = np.random.default_rng(0)
    for raters, units in ((2, 5), (3, 12), (10, 18), (7, 40)):
        means = rng.gamma(2, 4, units) * rng.uniform(0.6, 1.4, (raters, 1))
        table = rng.poisson(means).astype(float)
        long = pd.DataFrame(table).reset_index(names="rater").melt("rater", var_name="unit")
        theirs = pingouin.intraclass_corr(long, "unit", "rater", "value").iloc[1]
        assert reliability.icc(table) == pytest.approx((theirs["ICC"], *theirs["CI95"]), abs=1e-9)
        pair, shared = reliability.paired_icc(table[0], np.append(table[1:2, :-1], np.nan)[None])
        assert (pair[0], shared[0]) == pytest.approx(
            (reliability.icc(table[:2, :-1]).icc, units - 1)
        )


def test_the_icc_where_nothing_or_only_the_units_vary():
    assert np.isnan(reliability.icc(np.full((3, 4), 0.1))).all()
    assert reliability.icc(np.tile([0.1, 0.7, 0.3], (3, 1))) == pytest.approx((1, 1, 1))
    assert np.isnan(reliability.icc(np.ones((3, 0)))).all()


def test_biases_are_t_tests_with_holms_correction():
    from statsmodels.stats.multitest import multipletests

    gaps = np.random.default_rng(0).normal([[0], [0.6], [1], [-2], [0]], 1, (5, 14))
    gaps[1, :3] = gaps[4] = np.nan
    found, tests = reliability.bias(gaps), stats.ttest_1samp(gaps[:4], 0, 1, nan_policy="omit")
    assert found.p_holm[:4] == pytest.approx(multipletests(tests.pvalue, method="holm")[1])
    assert found.low[:4] == pytest.approx(tests.confidence_interval().low)
    assert np.isnan(np.array(found)[:, 4]).all()
