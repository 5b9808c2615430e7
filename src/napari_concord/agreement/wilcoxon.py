"""The two-sided Wilcoxon signed-rank test, for comparing detectors organ by organ."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

FEWEST_STRATA = 6
"""With fewer, no outcome at all has an exact p below 0.05."""

_EXACT_UP_TO = 300
_DECIMALS = 10  # 65.10 − 64.89 and 65.02 − 64.81 must tie


@dataclass(frozen=True)
class Wilcoxon:
    """All three p-values are undefined if no pair differs, and the exact ones above 300 pairs."""

    n: int  # the pairs that differ
    mean_difference: float  # second − first, over all the pairs
    statistic: float  # the smaller sum of ranks
    p_normal: float  # allowing for ties, without continuity correction
    p_exact: float  # as in the printed tables, which assume no ties
    p_exact_ties: float  # over all changes of sign of the actual ranks


def wilcoxon(first: ArrayLike, second: ArrayLike) -> Wilcoxon:
    """Compare paired figures. Pairs that are equal or hold an undefined figure are dropped."""
    paired = pd.Series(np.asarray(second, float) - np.asarray(first, float)).round(_DECIMALS)
    differences = paired[paired.abs() > 0]
    n, mean = len(differences), float(paired.mean())
    if not n:
        return Wilcoxon(0, mean, math.nan, math.nan, math.nan, math.nan)
    from scipy import stats  # takes longer to import than scoring takes

    normal = stats.wilcoxon(differences, correction=False, method="approx")
    statistic, exact, exact_ties = float(normal.statistic), math.nan, math.nan
    if n <= _EXACT_UP_TO:
        untied = _untied_ranks(n, math.ceil(statistic))
        exact = float(stats.wilcoxon(untied, method="exact").pvalue)
        exact_ties = _exact_p_with_ties(differences.abs().rank(), statistic)
    return Wilcoxon(n, mean, statistic, float(normal.pvalue), exact, exact_ties)


def _untied_ranks(n: int, statistic: int) -> list[int]:
    """The ranks 1 to n, signed so that the negative ones add up to `statistic`.

    SciPy's releases differ in what their exact test does with ties, so it is given none.
    """
    ranks = []
    for rank in range(n, 0, -1):
        ranks.append(-rank if rank <= statistic else rank)
        statistic += min(ranks[-1], 0)
    return ranks


def _exact_p_with_ties(ranks: pd.Series, statistic: float) -> float:
    """Twice the chance that a random half of the ranks adds up to at most `statistic`.

    SciPy gets this only by trying all 2ⁿ changes of sign, or a random sample of them.
    """
    doubled = (2 * ranks).to_numpy(np.int64)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return min(1.0, 2 * float(chances[: int(2 * statistic) + 1].sum()))
