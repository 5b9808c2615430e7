"""A simulated panel and candidate, as counts of cells alone, which makes many studies cheap."""

from itertools import permutations

import numpy as np
from scipy.special import expit

from napari_concord.agreement.crowd import Ints

_CLASS_SHARES = (0.55, 0.3, 0.15)
_SLIDE_SD, _RATER_ON_SLIDE_SD = 0.5, 0.35  # in log odds of marking a cell
_EXTRAS = 0.08  # marks on nothing, per true cell


def panel_counts(
    slides: int, handicap: float, rng: np.random.Generator, members: int = 3, cells: int = 200
) -> Ints:
    """Counts as `agreement.non_inferiority.difference` takes them.

    Slides differ in size and difficulty, and each rater has good and bad ones. `handicap` lowers
    the candidate's log odds of marking a cell.
    """
    sizes = rng.poisson(cells * rng.gamma(4, 1 / 4, (slides, 1)) * _CLASS_SHARES)
    odds = rng.normal(1.7, _SLIDE_SD, (slides, 1))
    odds = odds + rng.normal(0, _RATER_ON_SLIDE_SD, (slides, members + 1))
    odds[:, 0] -= handicap
    # Each cell falls in one of the patterns of who marked it.
    patterns = np.arange(2 ** (members + 1))[:, None] >> np.arange(members + 1) & 1
    chances = np.where(patterns, expit(odds)[:, None], expit(-odds)[:, None]).prod(axis=2)
    by_pattern = rng.multinomial(sizes, chances[:, None])
    marked = by_pattern @ patterns
    marked += rng.poisson(_EXTRAS * sizes[..., None], marked.shape)

    def against(rater: int, judge: int) -> Ints:
        both = by_pattern @ (patterns[:, rater] & patterns[:, judge])
        return np.stack([both, marked[..., rater] - both, marked[..., judge] - both], axis=-1)

    pairs = list(permutations(range(1, members + 1), 2))
    sides = [[against(0, k) for _, k in pairs], [against(j, k) for j, k in pairs]]
    return np.moveaxis(np.array(sides), 2, 0)
