"""Agreement on a quantity: the intraclass correlation, and the bias against a reference.

Tables are by [rater, unit], with NaN where a rater has no value.
"""

from math import isnan, nan
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from napari_concord.agreement.coefficients import defined_mean, ratio
from napari_concord.agreement.crowd import Floats, Ints

_LIMITS_SD = 1.96
_FEWEST_FOR_A_TEST = 3
_ROUNDING = 1e-12


class Icc(NamedTuple):
    icc: float
    low: float
    high: float


def icc(table: Floats) -> Icc:
    """ICC(2,1) of a complete table, with McGraw and Wong's 95% interval."""
    k, n = table.shape
    if min(k, n) < 2 or np.ptp(table) <= _ROUNDING * np.abs(table).max():
        return Icc(nan, nan, nan)
    table = table - table.mean()
    by_rater, by_unit = table.mean(axis=1, keepdims=True), table.mean(axis=0, keepdims=True)
    units, raters = k * np.sum(by_unit**2) / (n - 1), n * np.sum(by_rater**2) / (k - 1)
    error = np.sum((table - by_rater - by_unit) ** 2) / ((n - 1) * (k - 1))
    value = float(_from_mean_squares(units, raters, error, n, k))
    if isnan(value) or raters + error <= _ROUNDING * units:
        return Icc(value, value, value)
    a, b = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
    freedom = ratio((n - 1) * (k - 1) * (a + b) ** 2, (n - 1) * a**2 + b**2)
    above, below = fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)
    rest = k * raters + (k * n - k - n) * error
    with np.errstate(all="ignore"):  # two units can leave next to no degrees of freedom
        low = n * (units - above * error) / (above * rest + n * units)
        high = n * (below * units - error) / (rest + n * below * units)
    return Icc(value, float(low), float(high))


def paired_icc(first: Floats, second: Floats) -> tuple[Floats, Ints]:
    """The ICC(2,1) of each row of one table with that of another, and the units that they share."""
    (gap, gap_variance, n), (_, sum_variance, _) = map(_moments, (first - second, first + second))
    return _from_mean_squares(sum_variance / 2, n * gap**2 / 2, gap_variance / 2, n, 2), n


class Bias(NamedTuple):
    """For each rater. `low` and `high` bound the bias; `lower` and `upper` are its limits."""

    bias: Floats
    lower: Floats
    upper: Floats
    low: Floats
    high: Floats
    p_holm: Floats


def bias(differences: Floats) -> Bias:
    """Bland and Altman's, with a t test that Holm's method corrects over the raters."""
    mean, variance, n = _moments(differences)
    sd = np.sqrt(variance)
    error = sd / np.sqrt(np.maximum(n, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stdtr(n - 1, -np.abs(np.where(mean == 0, 0, mean / error)))
    reach, limit = stdtrit(n - 1, 0.975) * error, _LIMITS_SD * sd
    p = holm(np.where(n >= _FEWEST_FOR_A_TEST, p, nan))
    return Bias(mean, mean - limit, mean + limit, mean - reach, mean + reach, p)


def holm(p: Floats) -> Floats:
    """Adjusted p-values. An undefined one is no test."""
    order = np.argsort(p)[: np.sum(~np.isnan(p))]
    adjusted = np.full(len(p), nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _moments(table: Floats) -> tuple[Floats, Floats, Ints]:
    """Each row's mean, sample variance and number of values."""
    mean, n = defined_mean(table), np.sum(~np.isnan(table), axis=-1)
    squares = np.nansum((table - mean[..., None]) ** 2, axis=-1)
    flat = squares <= (_ROUNDING * mean) ** 2 * n
    return mean, ratio(np.where(flat, 0, squares), np.maximum(n - 1, 0)), n


def _from_mean_squares(
    units: Floats, raters: Floats, error: Floats, n: Ints | int, k: int
) -> Floats:
    return ratio(units - error, units + (k - 1) * error + k * ratio(raters - error, n))
