"""Who is clearly below the rest, by tests that answer the objections a rater would raise."""

from dataclasses import dataclass
from enum import StrEnum
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import defined_mean, f1
from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.agreement.intervals import percentile_interval, resampled_mf1
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, Scores
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, tracked

SMALLEST_GAP = 0.05
SPREADS = 2
# Many raters are tested at once, and a bootstrap over few patches is a little too narrow.
LEVEL = 0.99
_MAD_TO_SD = 1.4826


class Verdict(StrEnum):
    """Where a gap of at least `SMALLEST_GAP` fails a test, the first such test."""

    LEVEL = ""
    FEW = "low, but too few controls to judge"
    CHANCE = "low, but perhaps by chance"
    RARE = "low only through a rare class"
    ANCHOR = "low against the anchor, but not against the consensus"
    SPREAD = "low, but no outlier"
    BELOW = "clearly below the rest"


@dataclass(frozen=True)
class PeerGap:
    """One person beside the other people, all scored on this person's patches only."""

    rater: str
    patches: int
    mf1: float
    peers: int
    peers_mf1: float  # their median
    class_f1: pd.Series
    peers_class_f1: pd.Series
    gap_interval: tuple[float, float]  # of `peers_mf1 - mf1`; undefined if the gap is small
    consensus: tuple[float, float]  # this person's mF1 against it, and the others' median
    verdict: Verdict

    @property
    def weak_classes(self) -> list[str]:
        """The classes with more than their even share of the gap, the largest first."""
        gaps = (self.peers_class_f1 - self.class_f1).dropna().sort_values(ascending=False)
        return list(gaps.index[gaps > max(1.25 * gaps.mean(), SMALLEST_GAP)])


def peer_gaps(
    scores: Scores, by_consensus: pd.Series, seed: int = 0, progress: Progress = no_progress
) -> dict[str, PeerGap]:
    """Each scored person's, lowest first. `by_consensus` holds mF1 by rater, where known."""
    raters = scores.raters
    people = raters[(raters["kind"] == Kind.PERSON) & raters["mf1"].notna()].sort_values("mf1")
    voted = by_consensus.reindex(people["rater"]).dropna()
    peers = _Peers(scores, people.index.to_numpy(), seed)
    return {
        row.rater: _gap(row, place, peers, voted)
        for place, row in enumerate(tracked(list(people.itertuples()), progress))
    }


class _Peers:
    """Everyone's counts on one person's patches. People with the same patches share the work."""

    def __init__(self, scores: Scores, people: Ints, seed: int) -> None:
        self.class_names, self._counts, self._seed = scores.class_names, scores.counts, seed
        self._people = len(people)
        self._places = pd.Index(people).get_indexer(scores.owners)
        # In order of name, so that the draws do not depend on the order of a table's rows.
        name_rank = scores.index.patches["name"].rank(method="first").to_numpy(np.int64)
        self._patches = name_rank[scores.index.readings["patch"].to_numpy(np.int64)[scores.rows]]
        self._chosen = np.empty(0, np.int64)
        self._resampled: Floats | None = None
        self.counts = np.empty(0, np.int64)  # [patch, person, class, TP/FP/FN]

    def choose(self, place: int) -> None:
        patches = np.unique(self._patches[self._places == place])
        if np.array_equal(patches, self._chosen):
            return
        rows = np.flatnonzero(np.isin(self._patches, patches) & (self._places >= 0))
        self.counts = np.zeros((len(patches), self._people, *self._counts.shape[1:]), np.int64)
        on = np.searchsorted(patches, self._patches[rows])
        self.counts[on, self._places[rows]] = self._counts[rows]
        self._chosen, self._resampled = patches, None

    def gap_interval(self, place: int) -> tuple[float, float]:
        """Everyone is scored on the same draw of patches, so hard patches cancel out."""
        if self._resampled is None:
            self._resampled = resampled_mf1(self.counts, self._seed)
        others = _median(np.delete(self._resampled, place, axis=1).T)
        return percentile_interval(others - self._resampled[:, place], LEVEL)


def _gap(row: Any, place: int, peers: _Peers, voted: pd.Series) -> PeerGap:
    name, patches, mf1 = row.rater, row.patches, row.mf1
    peers.choose(place)
    by_class = f1(peers.counts.sum(axis=0))
    own, others = by_class[place], np.delete(by_class, place, axis=0)
    their_mf1 = pd.Series(defined_mean(others)).dropna()
    median = float(their_mf1.median())
    common = ~np.isin(peers.class_names, row.rare_classes)
    common_gap = _median(defined_mean(others[:, common]))[0] - defined_mean(own[common])
    consensus = float(voted.get(name, nan)), float(voted.drop(name, errors="ignore").median())

    is_low = median - mf1 >= SMALLEST_GAP
    enough = patches >= FEW_PATCHES_BELOW
    bounds = peers.gap_interval(place) if is_low and enough else (nan, nan)
    failures = {
        Verdict.LEVEL: not is_low,
        Verdict.FEW: not enough,
        Verdict.CHANCE: not bounds[0] > 0,
        Verdict.RARE: not common_gap >= SMALLEST_GAP,
        Verdict.ANCHOR: consensus[1] - consensus[0] < SMALLEST_GAP / 2,
        Verdict.SPREAD: median - mf1 <= SPREADS * _MAD_TO_SD * (their_mf1 - median).abs().median(),
    }
    return PeerGap(
        name,
        patches,
        mf1,
        len(their_mf1),
        median,
        pd.Series(own, peers.class_names),
        pd.Series(_median(others), peers.class_names),
        bounds,
        consensus,
        next((verdict for verdict, fails in failures.items() if fails), Verdict.BELOW),
    )


def _median(values: Floats) -> Floats:
    """Down each column, of the values that are defined. pandas is slow on so many columns."""
    if not len(values):
        return np.full(values.shape[1:] or 1, nan)
    ordered = np.sort(values[:, None] if values.ndim == 1 else values, axis=0)
    defined = np.sum(~np.isnan(ordered), axis=0)  # NaN sorts last
    middles = np.array([np.maximum(defined - 1, 0) // 2, defined // 2])
    return np.take_along_axis(ordered, middles, axis=0).mean(axis=0)
