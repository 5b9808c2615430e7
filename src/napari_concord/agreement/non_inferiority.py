"""Whether a model, or a new colleague, agrees with a panel as well as its members do."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_concord.agreement.coefficients import counts_of, defined_mean, mean_f1
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Mask, patch_reaches
from napari_concord.agreement.intervals import (
    FEWEST_UNITS,
    Z_95,
    resampled_mf1,
    widened_interval,
    widening,
)
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.agreement.neighbours import naming_patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reading_set import ReadingSet

DEFAULT_MARGIN = 0.05
LARGEST_PANEL = 20  # the work grows with its square, and the interval hardly narrows beyond it
MOST_MODELS = 10  # that are candidates unasked
_Z_POWER_80 = 0.841621


class Answer(StrEnum):
    NON_INFERIOR = "non-inferior"
    INFERIOR = "inferior"
    UNDECIDED = "cannot tell"


@dataclass(frozen=True)
class Difference:
    """The candidate's mF1 against a panel member less another member's, averaged over pairs."""

    estimate: float
    low: float
    high: float
    candidate_mf1: float
    panel_mf1: float
    units: int  # what was resampled: slides, or patches that have none
    margin: float

    @property
    def answer(self) -> Answer:
        if self.low > -self.margin:
            return Answer.NON_INFERIOR
        return Answer.INFERIOR if self.high < -self.margin else Answer.UNDECIDED

    @property
    def growth_to_settle(self) -> float:
        """How many times as much data would settle it 4 times in 5, if the estimate is true."""
        distance = self.estimate + self.margin
        towards_margin = self.estimate - self.low if distance > 0 else self.high - self.estimate
        error = towards_margin / widening(self.units) / Z_95
        if math.isnan(error) or distance == 0:
            return math.nan if distance else math.inf
        units = max(self.units + 1, self.units * (error * (Z_95 + _Z_POWER_80) / distance) ** 2)
        while (error * (Z_95 * widening(int(units)) + _Z_POWER_80) / distance) ** 2 > (
            units / self.units * (1 + 1e-9)
        ):
            units += 1
        return units / self.units


@dataclass(frozen=True)
class PanelComparison:
    difference: Difference
    panel: list[str]
    patches: int
    prefilled: int  # panel readings left out because the candidate pre-filled them
    beyond_largest: int  # people left out of a panel that was too large
    trained_on: int = 0  # what is left out because the candidate learnt from it


def checked_margin(margin: float) -> float:
    if not 0 < margin < 1:
        raise ConcordError(f"The margin is a difference in mF1 between 0 and 1, not {margin:g}.")
    return float(margin)


def compare_with_panel(
    readings: ReadingSet,
    candidate_rows: Ints,
    panel_rows: Ints,
    radius_um: float,
    *,
    slides: ArrayLike | None = None,
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    progress: Progress = no_progress,
) -> PanelComparison:
    """Rows are of `readings.readings`, with at most one of each rater on a patch.

    `slides` names each patch's slide, with "" where it is unknown. A reading whose pre-fill is
    unknown is taken to have had the candidate's, unless the candidate is a person.
    """
    table = readings.readings.reset_index(drop=True)
    own, panel = table.iloc[candidate_rows], table.iloc[panel_rows]
    panel = panel[panel["patch"].isin(own["patch"]) & ~panel["rater"].isin(own["rater"])]
    is_person = readings.by_person()[candidate_rows].all()
    sources = [*own["rater"].unique(), *([] if is_person else [-1])]
    prefilled = panel["assisted"].astype(bool) & panel["assisted_by"].isin(sources)
    panel = panel[~prefilled].assign(name=lambda t: readings.raters["name"].to_numpy()[t["rater"]])
    busiest = panel["name"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    members = sorted(busiest.index[:LARGEST_PANEL])
    panel = panel[panel["name"].isin(members)]
    shared = {patch: rows for patch, rows in panel.groupby("patch") if len(rows) > 1}

    names, reaches = readings.patches["name"].tolist(), patch_reaches(readings, radius_um)
    slide_of = np.full(len(names), "") if slides is None else np.asarray(slides)
    keys = [f"slide {slide_of[p]}" if slide_of[p] else f"patch {names[p]}" for p in shared]
    units, unit_of = np.unique(keys, return_inverse=True)
    scored = readings.classes["scored"].to_numpy(bool)
    counts = np.zeros((len(units), 2, len(members), len(members), scored.sum(), 3), np.int64)
    own_row = dict(zip(own["patch"], own.index, strict=True))
    for unit, (patch, rows) in zip(unit_of, tracked(shared.items(), progress), strict=True):
        crowd = Crowd.from_set(readings, [own_row[patch], *rows.index])
        with naming_patch(names[patch]):
            tables = [
                confusions(crowd.marks(judge), crowd, reaches[patch], Rule.SAME_CLASS, len(scored))
                for judge in range(1, crowd.size)
            ]
        by_judge = counts_of(np.stack(tables))[:, :, scored]
        places = np.ix_(*[pd.Index(members).get_indexer(rows["name"])] * 2)
        counts[unit, 0][places] += by_judge[:, :1]
        counts[unit, 1][places] += by_judge[:, 1:]
    pairs: Mask = ~np.eye(len(members), dtype=bool)
    found = difference(counts[:, :, pairs], margin, seed)
    return PanelComparison(
        found, members, len(shared), int(prefilled.sum()), len(busiest) - len(members)
    )


def difference(counts: Ints, margin: float = DEFAULT_MARGIN, seed: int = 0) -> Difference:
    """From counts by [unit, candidate or member j, ordered pair (j, k), class, TP/FP/FN]."""
    margin, units = checked_margin(margin), len(counts)
    pooled = mean_f1(counts.sum(axis=0))
    candidate, panel = defined_mean(np.where(np.isnan(pooled).any(axis=0), np.nan, pooled))
    estimate, low, high = float(candidate - panel), math.nan, math.nan
    if units >= FEWEST_UNITS and not math.isnan(estimate):
        resampled: Floats = resampled_mf1(counts, seed)
        differences = defined_mean(resampled[:, 0] - resampled[:, 1])
        low, high = widened_interval(estimate, differences, units)
    return Difference(estimate, low, high, float(candidate), float(panel), units, margin)
