"""Simulated raters, who miss cells, invent cells, confuse classes and click off centre."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_concord.simulate.cells import TrueCells


@dataclass(frozen=True)
class Habits:
    """How one rater errs. The defaults make no error."""

    misses: float = 0.0  # the share of true cells left unmarked
    extras: float = 0.0  # marks on nothing, per true cell
    confusion: float = 0.0  # the share of marked cells whose class is doubted
    jitter_um: float = 0.0  # the standard deviation of a click, along each axis
    favourite: int | None = None  # the class given to doubted cells; otherwise any wrong one

    @classmethod
    def from_skill(cls, skill: float) -> Self:
        """Habits whose mF1 against the truth is roughly `skill`, which runs from 0 to 1."""
        if not 0 <= skill <= 1:
            raise ValueError(f"skill must lie between 0 and 1, not {skill}")
        # Where errors are many, stray marks match by chance, so it takes more to lower the score.
        error = (1 - skill) + 0.35 * (1 - skill) ** 3
        return cls(0.7 * error, 0.45 * error, 0.6 * error, 2.5 * error)


def annotate(
    truth: TrueCells,
    habits: Habits,
    rng: np.random.Generator,
    *,
    size_px: tuple[int, int],
    mpp: float,
    classes: int,
) -> TrueCells:
    """One reading of a patch of `size_px`, (width, height). Every point lies on the patch."""
    seen = rng.random(len(truth.xy)) >= habits.misses
    xy = truth.xy[seen] + rng.normal(0, habits.jitter_um / mpp, (seen.sum(), 2))
    labels = truth.labels[seen]
    if classes > 1:
        wrong = (labels + rng.integers(1, classes, len(labels))) % classes
        guess = wrong if habits.favourite is None else habits.favourite
        labels = np.where(rng.random(len(labels)) < habits.confusion, guess, labels)
    last_pixel = np.subtract(size_px, 1)
    extras = rng.poisson(habits.extras * len(truth.xy))
    return TrueCells(
        np.concatenate([xy.clip(0, last_pixel), rng.uniform(0, last_pixel, (extras, 2))]),
        np.concatenate([labels, rng.choice(truth.labels, extras)]).astype(np.int32),
    )
