"""Each coefficient and test against another implementation."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats import inter_rater

from napari_concord.agreement import coefficients, summary
from napari_concord.agreement.groups import PAPER_COMPARISONS
from napari_concord.agreement.scoring import patch_cells, score, with_kappa_all
from napari_concord.agreement.wilcoxon import wilcoxon


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_fleiss_kappa_equals_statsmodels(rng):
    table = rng.multinomial(7, rng.dirichlet([0.5] * 4, 40))
    assert coefficients.fleiss_kappa(table)[0] == pytest.approx(inter_rater.fleiss_kappa(table))


def test_one_category_has_an_observed_agreement_but_no_kappa():
    kappa, observed = coefficients.fleiss_kappa(np.array([[3, 0], [3, 0]]))
    assert np.isnan(kappa)
    assert observed == 1


def test_cohen_kappa_equals_scikit_learn(rng):
    first = rng.integers(4, size=200)
    second = np.where(rng.random(200) < 0.6, first, rng.integers(5, size=200))
    expected = (np.mean(first == second), cohen_kappa_score(first, second))
    table = confusion_matrix(first, second)
    found = (coefficients.concordance(table), coefficients.cohen_kappa(table))
    assert found == pytest.approx(expected)
    assert coefficients.rating_agreement(list(first), list(second)) == pytest.approx(expected)


def test_alpha_equals_krippendorff_with_differing_numbers_of_raters(rng):
    tables = [rng.multinomial(raters, rng.dirichlet([0.4] * 3, 20)) for raters in (1, 2, 5, 9)]
    expected = krippendorff.alpha(value_counts=np.vstack(tables), level_of_measurement="nominal")
    assert coefficients.krippendorff_alpha(tables) == pytest.approx(expected)


def test_kappa_all_counts_the_anchor_and_extra_points_but_no_model(build):
    readings = build(
        ("a", "p", [(0, "t"), (50, "l")]),
        ("b", "p", [(1, "t"), (50, "t"), (100, "t")]),
        ("net", "p", [(200, "t")], {"kind": "model"}),
    )
    scores = score(readings, anchor="a")
    scores = with_kappa_all(scores, patch_cells(readings, scores))
    table = np.array([[0, 2, 0], [1, 1, 0], [0, 1, 1]])
    assert scores.patches["kappa_all"].item() == pytest.approx(inter_rater.fleiss_kappa(table))
    alpha = krippendorff.alpha(value_counts=table, level_of_measurement="nominal")
    assert scores.alpha == pytest.approx(alpha)


def test_anova_equals_scipy(rng):
    groups = {name: rng.normal(mean, 1, 8 + mean) for mean, name in enumerate("abc")}
    found = summary.anova(groups | {"empty": [np.nan]})
    assert (found.f, found.p) == pytest.approx(tuple(stats.f_oneway(*groups.values())))
    assert found.groups["sd"][0] == pytest.approx(stats.tstd(groups["a"]))


@pytest.mark.parametrize(
    "groups", [{}, {"a": [1, 2]}, {"a": [1], "b": [2]}, {"a": [1, 1], "b": [1]}]
)
def test_an_impossible_anova_says_why(groups):
    found = summary.anova(groups)
    assert np.isnan(found.p)
    assert found.note


def test_distribution_equals_scipy(rng):
    values = rng.beta(5, 2, 30)
    found = summary.distribution([*values, np.nan])
    assert (found.n, found.low, found.high) == (30, values.min(), values.max())
    expected = (np.median(values), stats.tstd(values), stats.skew(values), stats.shapiro(values)[1])
    assert (found.median, found.sd, found.skewness, found.shapiro_p) == pytest.approx(expected)


@pytest.mark.parametrize("values", [[], [0.5, 0.7], [1, 1, 1]])
def test_too_little_has_no_shape(values):
    found = summary.distribution(values)
    assert np.isnan([found.skewness, found.shapiro_p]).all()


def test_spearman_equals_scipy(rng):
    first, second = rng.integers(6, size=(2, 30)).astype(float)
    first[0] = np.nan
    expected = stats.spearmanr(first, second, nan_policy="omit").statistic
    assert summary.spearman(first, second) == pytest.approx(expected)


def test_wilcoxon_equals_scipy(rng):
    first, second = rng.normal(size=(2, 14))
    found = wilcoxon(first, second)
    assert found.p_exact == found.p_exact_ties
    assert found.p_exact == pytest.approx(stats.wilcoxon(first, second, method="exact").pvalue)
    first, second = rng.integers(5, size=(2, 40))
    expected = stats.wilcoxon(first, second, method="approx", correction=False).pvalue
    assert wilcoxon(first, second).p_normal == pytest.approx(expected)


def test_wilcoxon_of_equal_figures_is_undefined():
    assert np.isnan(wilcoxon([1, 2, np.nan], [1, 2, 3]).p_normal)


def test_wilcoxon_on_the_papers_table(data):
    table = pd.read_csv(data / "group-results.csv")
    first, second, third = (wilcoxon(table[a], table[b]) for a, b in PAPER_COMPARISONS)
    assert np.round([first.p_normal, first.p_exact], 5).tolist() == [0.00613, 0.00418]
    assert np.round([second.p_normal, second.p_exact], 5).tolist() == [0.00053, 0.00006]
    found = [third.p_normal, third.p_exact, third.p_exact_ties]
    assert np.round(found, 4).tolist() == [0.0213, 0.0214, 0.0190]
