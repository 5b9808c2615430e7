"""Whose last few controls fall below the pass mark, and how often that is said wrongly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.agreement.drift import WINDOW, timed
from napari_concord.agreement.scores import Scores

GOOD_BY = 0.05  # a false alarm is one for a steady rater who is this far above the mark
_STUDENT_95 = 1.833  # one-sided, for the WINDOW − 1 degrees of freedom
_DRAWS = 4000


def controls_in_order(rounds: Sequence[Scores]) -> dict[str, Ints]:
    """By person, [control, class, TP/FP/FN] as they were finished, for those with a full window.

    Rejected readings have been acted on, and imported ones have no order.
    """
    tables = []
    for scores in rounds:
        index, rows = scores.index, scores.rows
        readings = index.readings.iloc[rows]
        own = pd.DataFrame(
            {
                "rater": np.array(scores.rater_names, object)[scores.owners],
                "finished_at": readings["finished_at"].array,
                "counts": list(scores.counts),
            }
        )
        tables.append(own[timed(readings) & (index.by_person() & ~index.is_rejected())[rows]])
    table = pd.concat(tables).sort_values("finished_at", kind="stable")
    by_rater = ((str(name), own["counts"]) for name, own in table.groupby("rater"))
    return {name: np.stack(own.tolist()) for name, own in by_rater if len(own) >= WINDOW}


def score_and_limit(windows: Ints) -> tuple[Floats, Floats]:
    """From [..., control, class, TP/FP/FN]: the pooled mF1, and its one-sided 95% upper limit.

    The spread is the jackknife's, since a bootstrap of ten patches comes out too narrow.
    """
    total = windows.sum(axis=-3)
    without_each = mean_f1(total[..., None, :, :] - windows)
    mf1 = mean_f1(total)
    return mf1, np.minimum(mf1 + _STUDENT_95 * without_each.std(axis=-1) * (WINDOW - 1) ** 0.5, 1)


def recent_scores(controls: dict[str, Ints], pass_mark: float) -> pd.DataFrame:
    """Lowest first: rater, mf1, high, below (the mark) and clear (the limit is below it too)."""
    rows = [(name, *map(float, score_and_limit(own[-WINDOW:]))) for name, own in controls.items()]
    table = pd.DataFrame(rows, columns=["rater", "mf1", "high"]).sort_values("mf1", kind="stable")
    table = table.assign(below=table["mf1"] < pass_mark, clear=table["high"] < pass_mark)
    return table.reset_index(drop=True)


def false_alarms(controls: Sequence[Ints], seed: int = 0) -> tuple[float, float]:
    """How often one look finds a steady rater below, and clearly below, a mark that is `GOOD_BY`
    under their true score. Each is simulated by drawing windows from one person's own controls.
    """
    rng, shares = np.random.default_rng(seed), []
    for own in controls:
        drawn = rng.integers(len(own), size=(-(-_DRAWS // len(controls)), WINDOW))
        mark = mean_f1(own.sum(axis=0)) - GOOD_BY
        shares.append([np.mean(each < mark) for each in score_and_limit(own[drawn])])
    below, clear = np.mean(shares, axis=0)
    return float(below), float(clear)
