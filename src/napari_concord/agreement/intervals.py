"""How much a score would move with other control patches: a bootstrap over patches."""

from math import nan, sqrt

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import f1, mean_f1
from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, Scores

RESAMPLES = 2000
APPROXIMATE_BELOW = 30
FEWEST_UNITS = 3
WIDENED_BELOW = 30
Z_95 = 1.959964
_BATCH = 250  # resamples drawn at once, which bounds memory however many patches there are


def resampled_mf1(counts: Ints, seed: int = 0) -> Floats:
    """mF1 by [resample, ...] from counts by [patch, ..., class, TP/FP/FN]."""
    rng, patches = np.random.default_rng(seed), len(counts)
    flat = counts.reshape(patches, counts[0].size).astype(float)
    batches = []
    for _ in range(RESAMPLES // _BATCH):
        drawn = rng.integers(patches, size=(_BATCH, patches)) + patches * np.arange(_BATCH)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        batches.append(mean_f1((weights @ flat).reshape(_BATCH, *counts.shape[1:])))
    return np.concatenate(batches)


def percentile_interval(values: Floats, level: float = 0.95) -> tuple[float, float]:
    """The central share of the values that are defined."""
    defined = values[~np.isnan(values)]
    if not len(defined):
        return nan, nan
    low, high = np.quantile(defined, ((1 - level) / 2, (1 + level) / 2))
    return float(low), float(high)


def widened_interval(estimate: float, resampled: Floats, units: int) -> tuple[float, float]:
    low, high = percentile_interval(resampled)
    return estimate + (low - estimate) * widening(units), estimate + (high - estimate) * widening(
        units
    )


def widening(units: int) -> float:
    """A bootstrap of few units is too bold. This is what a t interval gains on it."""
    from scipy.special import stdtrit

    if not FEWEST_UNITS <= units < WIDENED_BELOW:
        return 1.0
    return float(stdtrit(units - 1, 0.975) / Z_95 * sqrt(units / (units - 1)))


def f1_interval(counts: Ints, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of one F1, from counts by [document, TP/FP/FN]."""
    if len(counts) < FEWEST_UNITS:
        return nan, nan
    resampled = resampled_mf1(counts[:, None], seed)
    low, high = np.clip(
        widened_interval(float(f1(counts.sum(axis=0))), resampled, len(counts)), 0, 1
    )
    return float(low), float(high)


def intervals(scores: Scores, seed: int = 0) -> pd.DataFrame:
    """The 95% interval of each rater's mF1, in the order of `scores.raters`.

    Columns: rater, low, high, and interval_note ("too few controls", "approximate" or "").
    Raters with equally many patches share their draws, so nobody's interval depends on who
    else is scored.
    """
    patch = scores.index.readings["patch"].to_numpy(np.int64)[scores.rows]
    name_rank = scores.index.patches["name"].rank(method="first").to_numpy()
    order = np.lexsort((name_rank[patch], scores.owners))
    sizes = scores.raters["patches"].to_numpy()
    starts = np.cumsum(sizes) - sizes

    bounds = np.full((len(sizes), 2), nan)
    for size in np.unique(sizes[sizes >= FEW_PATCHES_BELOW]):
        raters = np.flatnonzero(sizes == size)
        counts = scores.counts[order[np.arange(size)[:, None] + starts[raters]]]
        bounds[raters] = [percentile_interval(own) for own in resampled_mf1(counts, seed).T]
    notes = np.select(
        [sizes < FEW_PATCHES_BELOW, (sizes < APPROXIMATE_BELOW) & ~np.isnan(bounds[:, 0])],
        ["too few controls", "approximate"],
        "",
    )
    low, high = bounds.T
    return pd.DataFrame(
        {"rater": scores.rater_names, "low": low, "high": high, "interval_note": notes}
    )
