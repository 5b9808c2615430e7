"""Agreement coefficients on tables of counts. An undefined figure is NaN, never 0 or 1."""

from collections.abc import Hashable, Iterable, Sequence
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.agreement.crowd import Floats, Ints

TP, FP, FN = range(3)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, undefined where `bottom` is zero."""
    return np.asarray(top) / np.where(np.equal(bottom, 0), nan, bottom)


def defined_mean(values: Floats, axis: int = -1) -> Floats:
    """The mean of the values that are defined."""
    return ratio(np.nansum(values, axis), np.sum(~np.isnan(values), axis))


def f1(counts: ArrayLike) -> Floats:
    """F1 from counts whose last axis is TP, FP, FN."""
    tp, fp, fn = np.moveaxis(np.asarray(counts), -1, 0)
    return ratio(2 * tp, 2 * tp + fp + fn)


def mean_f1(counts: ArrayLike) -> Floats:
    """mF1 from counts [..., class, TP/FP/FN], leaving out the classes that neither side used."""
    return defined_mean(f1(counts))


def counts_of(confusion: Ints) -> Ints:
    """[..., class, TP/FP/FN] from [..., anchor's class, rater's class], "not marked" last."""
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    return np.stack([tp, confusion.sum(-2) - tp, confusion.sum(-1) - tp], -1)[..., :-1, :]


def concordance(confusion: ArrayLike) -> Floats:
    """The share of items on the diagonal of the last two axes."""
    table = np.asarray(confusion)
    return ratio(np.trace(table, axis1=-2, axis2=-1), table.sum((-2, -1)))


def cohen_kappa(confusion: ArrayLike) -> Floats:
    """Cohen's kappa of the square tables in the last two axes."""
    table = np.asarray(confusion, float)
    return _kappa(np.trace(table, axis1=-2, axis2=-1), table.sum(-1), table.sum(-2))


def rating_agreement(first: Sequence[Hashable], second: Sequence[Hashable]) -> tuple[float, float]:
    """Concordance and Cohen's kappa of two raters' ratings, in any number of categories."""
    codes: dict[Hashable, int] = {}
    one, other = (
        np.array([codes.setdefault(rating, len(codes)) for rating in ratings], np.int64)
        for ratings in (first, second)
    )
    agreeing = np.sum(one == other)
    totals = [np.bincount(own, minlength=len(codes)).astype(float) for own in (one, other)]
    return float(ratio(agreeing, len(one))), float(_kappa(agreeing, *totals))


def _kappa(agreeing: ArrayLike, first_totals: Floats, second_totals: Floats) -> Floats:
    items, by_chance = first_totals.sum(-1), (first_totals * second_totals).sum(-1)
    return ratio(items * np.asarray(agreeing) - by_chance, items**2 - by_chance)


def fleiss_kappa(ratings: Ints) -> tuple[float, float]:
    """Fleiss' kappa and the observed agreement, from counts of raters by [subject, category]."""
    raters = int(ratings[0].sum()) if len(ratings) else 0
    if raters < 2:
        return nan, nan
    total = raters * len(ratings)
    observed = float(np.sum(ratings * (ratings - 1)) / (total * (raters - 1)))
    by_chance = float(np.sum((ratings.sum(axis=0) / total) ** 2))
    return ((observed - by_chance) / (1 - by_chance) if by_chance < 1 else nan), observed


def krippendorff_alpha(tables: Iterable[Ints]) -> float:
    """Nominal alpha over tables of counts by [subject, category], whose raters may differ."""
    disagreement, totals = 0.0, np.zeros(1)
    for table in tables:
        ratings = table[table.sum(axis=1) > 1]
        raters = ratings.sum(axis=1)
        disagreement += np.sum((raters**2 - np.sum(ratings**2, axis=1)) / (raters - 1))
        totals = totals + ratings.sum(axis=0)
    values = totals.sum()
    return float(1 - ratio(disagreement * (values - 1), values**2 - np.sum(totals**2)))
