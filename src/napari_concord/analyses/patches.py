"""The patches with the lowest agreement, and whether they wait for adjudication."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from napari_concord.adjudication.progress import AdjudicationState, progress_by_patch
from napari_concord.agreement.cells import Cells
from napari_concord.agreement.crowd import Crowd, patch_reaches
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.agreement.scores import Scores
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Finding,
    Note,
    Part,
    Result,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import joined, percent, shown
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted

_ROWS_SHOWN = 20
_PATCHES_NAMED = 3
_DOUBTS = {"split_cells": "are split on {}", "outvoted": "outvote the anchor on {}"}
_HEADINGS = {
    "patch": "patch",
    "anchor_cells": "anchor's cells",
    "f1": "F1",
    "kappa": "kappa",
    "observed_agreement": "observed agreement",
    "kappa_all": "kappa, all cells",
    "contested_cells": "contested cells",
    "split_cells": "split cells",
    "outvoted": "anchor outvoted",
    "adjudication": "adjudication",
}
_LEGEND = (
    "Kappa is taken on the anchor's cells, so it ignores extra points, and on a patch of one class "
    "it is near zero even when nearly all agree. Kappa on all cells counts every point. A cell is "
    "contested when the consensus leaves it open: too few marked it, or its classes tie. It is "
    "split when the commonest answer (a class, or no mark) leads by at most a third of the people. "
    "On a cell that is not split, an anchor who differs is outvoted."
)
_METHODS = (
    "Fleiss' kappa was computed for each patch on the anchor's cells, with the classes and "
    "“unmatched” as categories."
)


@once
def _patches(scored: ScoredReadings) -> pd.DataFrame:
    """The compared patches, with split_cells, outvoted, adjudication and contested_cells.

    Adjudication is an `AdjudicationState`, or "" where nothing is begun and nothing calls for it.
    """
    scores, cells = figures.crowd_scores(scored), figures.cells(scored)
    table, begun = figures.compared_patches(scores), _adjudications(scored)
    outvoted = _outvoted(scored.readings, scores, cells)
    table = table.assign(
        split_cells=[int(cells[patch].split.sum()) for patch in table.index],
        outvoted=[outvoted.get(patch, 0) for patch in table.index],
    )
    doubts = zip(table["patch"], table["split_cells"] + table["outvoted"], strict=True)
    return table.assign(
        adjudication=[
            str(begun.get(name, AdjudicationState.TO_DO if n else "")) for name, n in doubts
        ],
        contested_cells=[int(cells[patch].contested(scores.quorum).sum()) for patch in table.index],
    )


def _adjudications(scored: ScoredReadings) -> dict[str, AdjudicationState]:
    """By name, the patches whose adjudication has begun."""
    with scored.open_study() as study:
        if study is None:
            return {}
        patches, begun = scored.readings.patches, progress_by_patch(study)
    names = zip(patches["id"], patches["name"], strict=True)
    return {name: begun[id_].status for id_, name in names if id_ in begun}


def _outvoted(readings: ReadingSet, scores: Scores, cells: Mapping[int, Cells]) -> dict[int, int]:
    """By patch, the cells on which the people are not split and the anchor differs from them."""
    counts, reaches = {}, patch_reaches(readings, scores.radius_um)
    for patch, own in cells.items():
        row = scores.selection.patches[patch].anchor
        if row < 0 or own.raters < 2:
            continue
        anchor, answers = Crowd.from_set(readings, [row]), own.ratings.argmax(axis=1)
        split, marked = own.split, answers < len(readings.classes)
        # Stray clicks are left out, since one may lie nearer to the anchor's point than its cell.
        kept = split | marked
        found = compare((own.centres[kept], answers[kept]), anchor.marks(0), reaches[patch])
        differs = (found.anchor_status != MatchStatus.MATCHED) & ~split[kept]
        counts[patch] = int(differs.sum() + np.sum(found.rater_status == MatchStatus.EXTRA))
    return counts


def _result(scored: ScoredReadings) -> Result:
    scores = scored.scores
    if scored.skips_cells:
        rows = figures.compared_patches(scores).drop(columns="kappa_all")
    else:
        rows = _patches(scored)
    worst = rows.head(_ROWS_SHOWN).filter(list(_HEADINGS))
    worst = worst.assign(observed_agreement=worst["observed_agreement"].map(percent))
    if scores.selection.by_consensus:
        worst = worst.drop(columns="outvoted", errors="ignore")
    reasons = rows["note"][rows["note"] != ""].value_counts()
    caption = f"The lowest F1 first ({len(worst)} of {len(rows):,})"
    parts: list[Part] = [
        f"Mean kappa {shown(scores.mean_kappa)}, with an observed agreement of "
        f"{percent(rows['observed_agreement'].mean())}.",
        Table(worst.rename(columns=_HEADINGS), caption),
        Note(_LEGEND),
        *(
            Note(f"Kappa is undefined on {counted(n, 'patch')}: {why}.")
            for why, n in reasons.items()
        ),
    ]
    # In the JSON, the patches come with the scores.
    return Result("Patches", parts, {"patches": rows}, methods=_METHODS, json={})


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    if scored.is_crowd:
        yield _in_a_crowd(scored)
        return
    if not any(own.raters > 1 for own in figures.cells(scored).values()):
        return
    patches = _patches(scored)
    states = patches["adjudication"]
    waiting = patches[~states.isin(["", AdjudicationState.DONE])]
    done = int((states == AdjudicationState.DONE).sum())
    progress = [f"Adjudicated and up to date: {counted(done, 'patch')}."] * bool(done)
    if waiting.empty:
        calm = "On the others, the" if done else "The"
        calm += " people are split on no cell, and outvote the anchor on none."
        yield Finding("No patch needs adjudication.", progress + [calm] * (done < len(patches)))
        return
    for state, words in (
        (AdjudicationState.STALE, "Read again since"),
        (AdjudicationState.BEGUN, "Still under"),
    ):
        if names := joined(patches["patch"][states == state]):
            progress.append(f"{words} adjudication: {names}.")
    doubts = joined(
        words.format(counted(cells, "cell"))
        for column, words in _DOUBTS.items()
        if (cells := int(waiting[column].sum()))
    )
    verb = "needs" if len(waiting) == 1 else "need"
    yield Finding(
        f"{len(waiting):,} of {counted(len(patches), 'patch')} {verb} adjudication.",
        [
            f"The people {doubts}. " * bool(doubts) + _start_with(waiting),
            *progress,
        ],
    )


def _in_a_crowd(scored: ScoredReadings) -> Finding:
    """Without its cells. So many people are split on some cell of nearly every patch."""
    patches, states = figures.compared_patches(scored.scores), _adjudications(scored)
    waiting = patches[patches["patch"].map(states) != AdjudicationState.DONE]
    if waiting.empty:
        return Finding("No patch needs adjudication.", ["All are adjudicated and up to date."])
    verb = "is" if len(waiting) == 1 else "are"
    return Finding(
        f"{len(waiting):,} of {counted(len(patches), 'patch')} {verb} not adjudicated.",
        [_start_with(waiting)],
    )


def _start_with(waiting: pd.DataFrame) -> str:
    first = (f"{r.patch} (F1 {shown(r.f1)})" for r in waiting.head(_PATCHES_NAMED).itertuples())
    return f"Start with the lowest agreement: {joined(first)}."


ANALYSIS = Analysis(_result, _findings, position=40, always=True)
