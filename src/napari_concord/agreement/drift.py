"""Conformity over time, from when each control was finished."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.crowd import Floats, Ints, Mask
from napari_concord.agreement.intervals import resampled_mf1
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, Scores
from napari_concord.agreement.summary import mean_sd

WINDOW = 10
# The chance that anyone of a steady team is said to drift. It is shared out among the raters:
# with 99% intervals for each, one or two of 120 would be accused every time.
_FALSE_ALARM = 0.05
_FEWEST_SHARES = 5
_ROUNDING = 1e-9
_TREND_COLUMNS = ["rater", "patches", "early_mf1", "late_mf1", "change", "low", "high", "drifting"]


@dataclass(frozen=True)
class Drift:
    """Both tables hold only the raters with two or more readings that were not imported.

    - `timeline`: rater, patch, finished_at, mf1 (of that patch), recent_mf1 (pooled over it and
      the nine before, or as many as there are).
    - `trends`: rater, patches, early_mf1 and late_mf1 (the first and second half), change, low
      and high (its interval, given ten controls in each half: 99%, and wider for over five
      raters), drifting (it excludes zero).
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
    )[timed(readings)]
    timeline = timeline[timeline.duplicated("rater", keep=False)]
    timeline = timeline.sort_values(["rater", "finished_at", "patch"])

    recent, trends = np.full(len(scores.rows), nan), []
    risk = _FALSE_ALARM / max(timeline["rater"].nunique(), _FEWEST_SHARES)
    for rater, own in timeline.groupby("rater"):
        counts = scores.counts[own.index]
        recent[own.index] = _recent_mf1(counts)
        trends.append((rater, len(counts), *_trend(counts, seed, risk)))
    return Drift(
        timeline.assign(recent_mf1=recent[timeline.index]).reset_index(drop=True),
        pd.DataFrame(trends, columns=_TREND_COLUMNS).astype({"drifting": bool}),
        "" if trends else "Drift needs controls with finishing times, which imports do not have.",
    )


def timed(readings: pd.DataFrame) -> Mask:
    """An import's own time says nothing of when its readings were made."""
    imported = readings.get("imported", False)
    return np.asarray(readings["finished_at"].notna() & np.logical_not(imported), bool)


def _recent_mf1(counts: Ints) -> Floats:
    running = counts.cumsum(axis=0)
    running[WINDOW:] -= running[:-WINDOW].copy()
    return mean_f1(running)


def _trend(counts: Ints, seed: int, risk: float) -> tuple[float, float, float, float, float, bool]:
    early, late = np.split(counts, [len(counts) // 2])
    before, after = float(mean_f1(early.sum(axis=0))), float(mean_f1(late.sum(axis=0)))
    low = high = nan
    if len(early) >= FEW_PATCHES_BELOW:
        from scipy.special import stdtrit  # takes longer to import than scoring takes

        # The resamples are too few for so far a tail, so they give only Student's spread.
        sd = mean_sd(resampled_mf1(late, seed) - resampled_mf1(early, seed + 1))[1]
        freedom = len(counts) - 2
        margin = float(stdtrit(freedom, 1 - risk / 2)) * sd * (len(counts) / freedom) ** 0.5
        low, high = after - before - margin, after - before + margin
    return before, after, after - before, low, high, low > _ROUNDING or high < -_ROUNDING
