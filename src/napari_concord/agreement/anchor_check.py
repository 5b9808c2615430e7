"""Whether the ranking depends on who the anchor is, and whether the anchor is an outlier."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import Cells
from napari_concord.agreement.coefficients import counts_of, mean_f1
from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.matching import Rule
from napari_concord.agreement.pair_tables import pair_tables
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import score_selection
from napari_concord.agreement.selection import against_consensus, with_panels
from napari_concord.agreement.summary import spearman
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, stage
from napari_concord.model.reading_set import ReadingSet


@dataclass(frozen=True)
class ConsensusCheck:
    """`raters` has a row for everyone, the anchor included.

    Columns: rater, kind, and consensus_mf1 with its low, high and interval_note.
    """

    raters: pd.DataFrame
    consensus_spearman: float  # of the present ranking with the one against the consensus
    median_mf1: float  # of the people other than the anchor, against the consensus
    suspect: bool | None  # None where the data cannot tell
    finding: str  # the verdict as a sentence


@dataclass(frozen=True)
class AnchorCheck(ConsensusCheck):
    """`raters` gains spearman: of the present ranking with this rater's as the anchor."""

    matrix: pd.DataFrame  # the mF1 of each column's rater with each row's as the anchor


def check_against_consensus(
    readings: ReadingSet,
    scores: Scores,
    seed: int = 0,
    progress: Progress = no_progress,
    cells: Mapping[int, Cells] | None = None,
    panel: int | None = None,
) -> ConsensusCheck:
    """`cells`, from `patch_cells` on the same scores, spares grouping the points again.

    With `panel`, only so many people vote on each patch, drawn at random; all are still scored.
    """
    voted = scores
    if not scores.selection.by_consensus:
        chosen = against_consensus(readings, scores.selection)
        chosen = with_panels(chosen, panel, seed) if panel else chosen
        voted = score_selection(readings, chosen, scores.radius_um, scores.quorum, progress, cells)
    table = voted.raters[["rater", "kind", "mf1"]].rename(columns={"mf1": "consensus_mf1"})
    table = table.join(intervals(voted, seed).drop(columns="rater"))
    others = table[(table["kind"] == Kind.PERSON) & (table["rater"] != scores.anchor)]
    others = others["consensus_mf1"].dropna()
    median_mf1 = float(others.median()) if len(others) else nan
    return ConsensusCheck(
        table,
        spearman(_present(scores, table), table["consensus_mf1"].to_numpy(float)),
        median_mf1,
        *_verdict(scores, table, len(others), median_mf1),
    )


def check_anchor(
    readings: ReadingSet,
    scores: Scores,
    seed: int = 0,
    progress: Progress = no_progress,
    known: ConsensusCheck | None = None,
) -> AnchorCheck:
    """Score everyone against the consensus, unless that is `known`, and with each as the anchor."""
    check = known or check_against_consensus(readings, scores, seed, stage(progress, 0, 2))
    rows = against_consensus(readings, scores.selection).rows
    raters, _, tables = pair_tables(
        readings, rows, scores.radius_um, Rule.SAME_CLASS, stage(progress, 1, 2)
    )
    names = readings.raters["name"].iloc[raters].tolist()
    matrix = pd.DataFrame(mean_f1(counts_of(tables)), names, names)
    table, present = check.raters, _present(scores, check.raters)
    as_anchors = matrix.reindex(index=table["rater"], columns=table["rater"]).to_numpy(float)
    table = table.assign(spearman=[spearman(present, row) for row in as_anchors])
    return AnchorCheck(**vars(check) | {"raters": table, "matrix": matrix})


def _present(scores: Scores, table: pd.DataFrame) -> pd.Series:
    return scores.raters.set_index("rater")["mf1"].reindex(table["rater"])


def _verdict(
    scores: Scores, table: pd.DataFrame, others: int, median_mf1: float
) -> tuple[bool | None, str]:
    if scores.selection.by_consensus:
        return None, "The anchor is the consensus itself, so it cannot be checked against it."
    own = table[table["rater"] == scores.anchor].dropna(subset="consensus_mf1")
    if others < 2 or own.empty:
        return None, "Checking the anchor needs two other people who marked cells on its patches."
    mf1, low, high = own[["consensus_mf1", "low", "high"]].iloc[0]
    start = f"Against the consensus, the anchor '{scores.anchor}' scores {mf1:.2f}"
    if np.isnan(high):
        return None, f"{start} and the median rater {median_mf1:.2f}: too few controls to judge."
    start += f" (95% interval {low:.2f}–{high:.2f})"
    if high < median_mf1:
        return True, (
            f"{start}, clearly below the median rater's {median_mf1:.2f}. Choose another anchor, "
            "or adjudicate the controls, before acting on these scores."
        )
    place = "at or above" if mf1 >= median_mf1 else "not clearly below"
    return False, f"{start}, which is {place} the median rater's {median_mf1:.2f}."
