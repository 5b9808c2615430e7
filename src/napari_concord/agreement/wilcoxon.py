"""The two-sided Wilcoxon signed-rank test, for comparing detectors organ by organ."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_concord.agreement.crowd import Ints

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
    ranks = differences.abs().rank()
    statistic = float(min(ranks[differences > 0].sum(), ranks[differences < 0].sum()))
    z = (ranks.sum() / 2 - statistic) / math.sqrt((ranks**2).sum() / 4)
    return Wilcoxon(
        n,
        mean,
        statistic,
        math.erfc(z / math.sqrt(2)),
        _exact_p(np.arange(1, n + 1), math.ceil(statistic)),
        _exact_p((2 * ranks).to_numpy(np.int64), int(2 * statistic)),
    )


def _exact_p(ranks: Ints, statistic: int) -> float:
    """Twice the chance that a random half of the ranks adds up to at most `statistic`."""
    if len(ranks) > _EXACT_UP_TO:
        return math.nan
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return min(1.0, 2 * float(chances[: statistic + 1].sum()))
