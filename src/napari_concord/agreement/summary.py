"""Describing and comparing lists of figures. Undefined values are left out first."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_concord.agreement.crowd import Floats

PAIRS_CAVEAT = "Pairs share raters, so the p-value is only indicative."
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Distribution:
    n: int
    median: float
    low: float
    high: float
    mean: float
    sd: float
    skewness: float  # Fisher–Pearson, without correction for small samples
    shapiro_p: float


@dataclass(frozen=True)
class Anova:
    groups: pd.DataFrame  # group, n, mean, sd
    f: float
    p: float
    note: str  # why the test is undefined, or ""


def _defined(values: ArrayLike) -> Floats:
    array = np.asarray(values, float).ravel()
    return array[~np.isnan(array)]


def mean_sd(values: ArrayLike) -> tuple[float, float]:
    """The mean and the sample standard deviation."""
    own = _defined(values)
    return float(own.mean()) if len(own) else nan, float(own.std(ddof=1)) if len(own) > 1 else nan


def distribution(values: ArrayLike) -> Distribution:
    """Skewness and the Shapiro–Wilk test need three values that are not all equal."""
    from scipy import stats  # takes longer to import than scoring takes

    own = _defined(values)
    low, median, high = np.quantile(own, (0, 0.5, 1)).tolist() if len(own) else (nan, nan, nan)
    skewness = shapiro_p = nan
    if len(own) > 2 and high - low > _ROUNDING:
        skewness, shapiro_p = float(stats.skew(own)), float(stats.shapiro(own).pvalue)
    return Distribution(len(own), median, low, high, *mean_sd(own), skewness, shapiro_p)


def anova(groups: Mapping[str, ArrayLike]) -> Anova:
    """Mean and SD of each group, and a one-way ANOVA over those that have any values."""
    values = {name: _defined(own) for name, own in groups.items()}
    table = pd.DataFrame(
        [(name, len(own), *mean_sd(own)) for name, own in values.items()],
        columns=["group", "n", "mean", "sd"],
    )
    filled = [own for own in values.values() if len(own)]
    if len(filled) < 2:
        return Anova(table, nan, nan, "fewer than two groups to compare")
    if all(np.ptp(own) <= _ROUNDING for own in filled):
        return Anova(table, nan, nan, "no spread within any group")
    from scipy import stats  # takes longer to import than scoring takes

    test = stats.f_oneway(*filled)
    return Anova(table, float(test.statistic), float(test.pvalue), "")


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    """Rank correlation over the places where both are defined; at least three are needed."""
    both = pd.DataFrame(np.column_stack([first, second]), dtype=float).dropna()
    if len(both) < 3 or both.nunique().min() < 2:
        return nan
    from scipy import stats

    return float(stats.spearmanr(both[0], both[1]).statistic)
