"""Counts, densities and indices, each with a 95% interval that describes sampling alone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaincinv, ndtri

from napari_concord.model.indices import Index

Values = NDArray[np.float64]

UNDEFINED = "undefined"
_TAIL = 0.025
_Z = float(ndtri(1 - _TAIL))
# A circle of 2 mm² is that only to rounding, and 8 cells in it must reach a cut-off of 8.
_ROUNDING = 1e-9


def count_of(cell_class: str) -> Index:
    return Index(cell_class, (cell_class,))


def density_of(cell_class: str) -> Index:
    return Index(f"{cell_class} per mm²", (cell_class,), per_mm2=1.0)


def measures_of(classes: Iterable[str], indices: Iterable[Index]) -> list[Index]:
    """Each class's count, and the indices. One that is a class's count takes its place."""
    return list({each.name: each for each in (*map(count_of, classes), *indices)}.values())


def values(index: Index, counts: Mapping[str, Any], area_mm2: ArrayLike) -> Values:
    """From a number or an array for each class. NaN where the denominator is zero or unknown."""
    return _divided(_total(counts, index.numerator), _denominator(index, counts, area_mm2))


def limits(index: Index, counts: Mapping[str, Any], area_mm2: ArrayLike) -> tuple[Values, Values]:
    """Wilson's for a proportion, and exact Poisson for a count or a density.

    A ratio of separate classes has Wilson's as odds. One whose sums partly overlap has none.
    """
    above, below = _total(counts, index.numerator), _denominator(index, counts, area_mm2)
    if not index.denominator:
        low = np.where(above > 0, gammaincinv(np.maximum(above, 1), _TAIL), 0)
        return _divided(low, below), _divided(gammaincinv(above + 1, 1 - _TAIL), below)
    if index.is_proportion:
        return _wilson(above, below)
    separate = set(index.numerator).isdisjoint(index.denominator)
    low, high = _wilson(above, np.where(separate & (below > 0), above + below, 0))
    return _divided(low, 1 - low), _divided(high, 1 - high)


def reaches(value: ArrayLike, cut_off: float) -> NDArray[np.bool_]:
    """Whether it is at or above the cut-off. An undefined value is not."""
    return np.asarray(value) >= cut_off * (1 - _ROUNDING)


def number_text(index: Index, value: float) -> str:
    """Rounded, but never across the index's cut-off."""
    if math.isnan(value):
        return UNDEFINED
    scale = 100 if index.is_proportion else 1
    size = abs(value * scale)
    whole = size >= 1000 or not size or (index.is_count and size == round(size))
    decimals = 0 if whole else 1 if size >= 1 or index.is_proportion else 2
    if (cut_off := index.cut_off) is not None:
        side = reaches(value, cut_off)
        while decimals < 6 and reaches(round(value * scale, decimals) / scale, cut_off) != side:
            decimals += 1
    return f"{value * scale:z,.{decimals}f}{'%' * index.is_proportion}".replace("-", "−")


@dataclass(frozen=True)
class Estimate:
    """All three figures are NaN where it is undefined."""

    index: Index
    value: float
    low: float
    high: float

    @property
    def text(self) -> str:
        """As in "23.4%", "7.0 per 2 mm²" and "undefined"."""
        number = number_text(self.index, self.value)
        return f"{number} {self.index.unit}" if self.index.per_mm2 and self.defined else number

    @property
    def interval_text(self) -> str:
        """As in "19.9–27.3%"; empty where there is none."""
        if math.isnan(self.low + self.high):
            return ""
        low, high = (number_text(self.index, each) for each in (self.low, self.high))
        return f"{low.removesuffix('%')}–{high}"

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def remark(self) -> str:
        """Why it is undefined, or its side of the cut-off; otherwise empty."""
        index = self.index
        if not self.defined:
            if index.denominator:
                return f"no cell of {' or '.join(index.denominator)} is counted"
            return "the counted area is empty or unknown"
        if index.cut_off is None:
            return ""
        side = "at or above" if reaches(self.value, index.cut_off) else "below"
        close = ", which is within its interval" * (self.low < index.cut_off <= self.high)
        return f"{side} the cut-off of {index.cut_off_text}{close}"


def estimate(index: Index, counts: Mapping[str, int], area_mm2: float) -> Estimate:
    """A class that `counts` lacks has no cells. The area may be NaN."""
    low, high = limits(index, counts, area_mm2)
    return Estimate(index, float(values(index, counts, area_mm2)), float(low), float(high))


@dataclass(frozen=True)
class CountSummary:
    """One rater's result on one counted area."""

    area_mm2: float
    counts: dict[str, Estimate]  # by class
    densities: dict[str, Estimate]
    indices: list[Estimate]
    towards_target: int  # the cells in the first proportion's denominator, or else all


def summarise(
    counts: Mapping[str, int], area_mm2: float, indices: Sequence[Index] = ()
) -> CountSummary:
    sampled = next((each.denominator for each in indices if each.is_proportion), tuple(counts))
    return CountSummary(
        area_mm2,
        {name: estimate(count_of(name), counts, area_mm2) for name in counts},
        {name: estimate(density_of(name), counts, area_mm2) for name in counts},
        [estimate(index, counts, area_mm2) for index in indices],
        int(_total(counts, sampled)),
    )


def _total(counts: Mapping[str, Any], classes: Sequence[str]) -> Values:
    return np.asarray(sum(counts.get(name, 0) for name in classes), float)


def _denominator(index: Index, counts: Mapping[str, Any], area_mm2: ArrayLike) -> Values:
    if index.denominator:
        return _total(counts, index.denominator)
    return np.asarray(area_mm2, float) / index.per_mm2 if index.per_mm2 else np.array(1.0)


def _divided(above: ArrayLike, below: Values) -> Values:
    return np.asarray(above, float) / np.where(below > 0, below, np.nan)


def _wilson(hits: Values, trials: Values) -> tuple[Values, Values]:
    trials = np.where(trials > 0, trials, np.nan)
    centre, spread = hits + _Z**2 / 2, _Z * np.sqrt(hits * (trials - hits) / trials + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (trials + _Z**2) for sign in (-1, 1))
    return low.clip(0, hits / trials), high.clip(hits / trials, 1)
