"""How often a test on a few patches misjudges someone, by resampling people's own patches.

A rater here is their counts by [patch, class, TP/FP/FN]. Real patches differ far more than
independent errors would make them, so real raters are used wherever there are any.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.crowd import Floats, Ints

GAP = 0.05  # how far from the pass mark the misjudged person truly is
TOLERATED = 0.05  # the share of wrong verdicts that `patches_needed` allows
MOST_PATCHES = 500
FEWEST_PATCHES = 5  # of a rater whose patches are resampled
_RESAMPLES = 4000
_NEAR = 0.01  # a rater this far from a level has half the weight of one at it
_LEVELS = 0.02, 0.98  # a score nearer to 0 or 1 is taken to scatter as these do
_SIMULATED_RATERS, _SIMULATED_PATCHES = 20, 40
# The spread of a simulated rater's log-odds of error between patches, fitted to the asthma experts.
_PATCH_SPREAD = 2.5
_ASTHMA_CELLS = 0.6, 8.0, 5.2, 1.7, 4.9  # by class, on an average patch


@dataclass(frozen=True)
class ErrorRates:
    wrongly_passed: float  # of those who are truly `GAP` below the mark
    wrongly_failed: float  # of those who are truly `GAP` above it
    patches_needed: int | None  # None if it takes more than `MOST_PATCHES`


def error_rates(raters: Sequence[Ints], pass_mark: float, patches: int) -> ErrorRates:
    below, above = _strays(raters, pass_mark - GAP), _strays(raters, pass_mark + GAP)
    rates, needed = [], None
    for size, (low, high) in enumerate(zip(below, above, strict=True), 1):
        # A test that has no score yet gets more patches, and so is no error.
        rates.append((float(np.mean(low >= GAP)), float(np.mean(high < -GAP))))
        if max(rates[-1]) > TOLERATED:
            needed = None
        elif needed is None:
            needed = size
        if size >= max(patches, FEWEST_PATCHES) and (needed or size >= MOST_PATCHES):
            break
    return ErrorRates(*rates[patches - 1], needed)


def interval_width(raters: Sequence[Ints], level: float, patches: int) -> float:
    """From end to end, the 95% interval of someone at this level on so many patches."""
    drawn = min(patches, MOST_PATCHES)
    low, high = np.nanquantile(
        next(islice(_strays(raters, level), drawn - 1, None)), (0.025, 0.975)
    )
    return float((high - low) * np.sqrt(drawn / patches))


def usable(raters: Sequence[Ints]) -> list[Ints]:
    """Those with enough patches, and with errors that can vary."""
    return [own for own in raters if len(own) >= FEWEST_PATCHES and 0 < mean_f1(own.sum(0)) < 1]


def simulated_raters(cells: Ints | None, level: float) -> list[Ints]:
    """Raters near a level, on patches with these `cells` by [patch, class].

    With None, the patches are as large as those of the asthma study.
    """
    rng, shape = np.random.default_rng(0), (_SIMULATED_RATERS, _SIMULATED_PATCHES)
    if cells is None:
        cells = rng.poisson(_ASTHMA_CELLS, (_SIMULATED_PATCHES, len(_ASTHMA_CELLS)))
    own = cells[rng.integers(len(cells), size=shape)]
    # The spread draws the mean error towards a half, which the root makes up for.
    centre = logit(1 - np.clip(level, *_LEVELS)) * np.sqrt(1 + np.pi / 8 * _PATCH_SPREAD**2)
    odds = centre + rng.normal(0, _PATCH_SPREAD, own.shape)
    missed = rng.binomial(own, expit(odds))
    extra = rng.poisson(expit(odds) * (own + cells.mean(0)) / 2)
    return usable(list(np.stack([own - missed, extra, missed], -1)))


def _strays(raters: Sequence[Ints], level: float) -> Iterator[Floats]:
    """How far the scores of people at `level` stray from it, on 1, 2, 3… patches.

    Scores scatter less as they near 1. So the raters nearest to the level weigh most, and their
    scatter is scaled to it as that of a proportion would be.
    """
    rng = np.random.default_rng(0)
    sizes = np.array([len(own) for own in raters])
    scores = np.array([mean_f1(own.sum(0)) for own in raters])
    weights = (sizes - 1) / (1 + ((scores - level) / _NEAR) ** 2)
    who = rng.choice(len(raters), _RESAMPLES, p=weights / weights.sum())
    # Resampling few patches understates their scatter, as a sample's variance does.
    scale = np.sqrt(_variance(level) / _variance(scores) * sizes / (sizes - 1))[who]
    counts, starts = np.concatenate(raters), (np.cumsum(sizes) - sizes)[who]
    totals = np.zeros((_RESAMPLES, *counts.shape[1:]), np.int64)
    while True:
        totals += counts[starts + rng.integers(sizes[who])]
        yield (mean_f1(totals) - scores[who]) * scale


def _variance(level: float | Floats) -> Floats:
    level = np.clip(level, *_LEVELS)
    return np.asarray(level * (1 - level))
