"""Conformity over time, from when each control was finished."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.crowd import Floats, Ints, Mask
from napari_concord.agreement.intervals import percentile_interval, resampled_mf1
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, Scores

WINDOW = 10
# At 95%, six of 120 steady raters would be said to drift.
_LEVEL = 0.99
_BURST = pd.Timedelta(seconds=1)
_TREND_COLUMNS = ["rater", "patches", "early_mf1", "late_mf1", "change", "low", "high", "drifting"]


@dataclass(frozen=True)
class Drift:
    """Both tables hold only the raters with two or more readings that were not imported.

    - `timeline`: rater, patch, finished_at, mf1 (of that patch), recent_mf1 (pooled over it and
      the nine before, or as many as there are).
    - `trends`: rater, patches, early_mf1 and late_mf1 (the first and second half), change, low
      and high (its 99% interval, given ten controls in each half), drifting (it excludes zero).
    """

    timeline: pd.DataFrame
    trends: pd.DataFrame
    note: str  # why there is nothing to show, or ""


def drift(scores: Scores, seed: int = 0) -> Drift:
    """Each rater's scores in the order in which the controls were finished."""
    readings = scores.index.readings.iloc[scores.rows]
    timeline = pd.DataFrame(
        {
            "rater": np.array(scores.rater_names, object)[scores.owners],
            "patch": scores.index.patches["name"].to_numpy()[readings["patch"].to_numpy(int)],
            "finished_at": readings["finished_at"].array,
            "mf1": mean_f1(scores.counts),
        }
    )[_timed(readings)]
    timeline = timeline[timeline.duplicated("rater", keep=False)]
    timeline = timeline.sort_values(["rater", "finished_at", "patch"])

    recent, trends = np.full(len(scores.rows), nan), []
    for rater, own in timeline.groupby("rater"):
        counts = scores.counts[own.index]
        recent[own.index] = _recent_mf1(counts)
        trends.append((rater, len(counts), *_trend(counts, seed)))
    return Drift(
        timeline.assign(recent_mf1=recent[timeline.index]).reset_index(drop=True),
        pd.DataFrame(trends, columns=_TREND_COLUMNS).astype({"drifting": bool}),
        "" if trends else "Drift needs controls with finishing times, which imports do not have.",
    )


def _timed(readings: pd.DataFrame) -> Mask:
    """An import stamps its readings in one burst, which says nothing of when they were made."""
    readings = readings.reset_index(drop=True).sort_values("finished_at")
    gaps = pd.to_datetime(readings["finished_at"], utc=True).diff()
    burst = (gaps < _BURST) | (gaps.shift(-1) < _BURST)
    timed = readings["finished_at"].notna() & ((readings["active_s"] > 0) | ~burst)
    return timed.sort_index().to_numpy(bool)


def _recent_mf1(counts: Ints) -> Floats:
    running = counts.cumsum(axis=0)
    running[WINDOW:] -= running[:-WINDOW].copy()
    return mean_f1(running)


def _trend(counts: Ints, seed: int) -> tuple[float, float, float, float, float, bool]:
    early, late = np.split(counts, [len(counts) // 2])
    before, after = float(mean_f1(early.sum(axis=0))), float(mean_f1(late.sum(axis=0)))
    low = high = nan
    if len(early) >= FEW_PATCHES_BELOW:
        changes = resampled_mf1(late, seed) - resampled_mf1(early, seed + 1)
        low, high = percentile_interval(changes, _LEVEL)
    return before, after, after - before, low, high, low > 0 or high < 0
