"""Each rater's conformity, with its interval and their errors."""

from collections.abc import Iterator
from functools import partial
from math import isnan
from typing import Any

import pandas as pd

from napari_concord.agreement.intervals import RESAMPLES
from napari_concord.agreement.peers import SMALLEST_GAP
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, Scores
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Chart,
    Finding,
    Note,
    Part,
    Result,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import interval, joined, percent, shown
from napari_concord.model.entities import Kind
from napari_concord.model.words import counted


def _result(scored: ScoredReadings) -> Result:
    scores, rows = figures.crowd_scores(scored), _every_figure(scored)
    json = scores.to_dict()
    details = figures.rater_details(scored).drop(columns=list(scores.raters))
    for rater, more in zip(json["raters"], details.to_dict("records"), strict=True):
        rater |= more
    below = figures.below(scored)
    parts: list[Part] = [
        Chart(
            partial(charts.ranking, raters=rows, flagged=below),
            "Conformity, best first. The intervals show how far other patches could move a score; "
            "raters whose intervals overlap widely cannot be ranked.",
        ),
        Table(_table(rows, scores), flagged=set(rows.index[rows["rater"].isin(below)])),
        Note(
            "Missed cells are the anchor's alone, and extra ones the rater's alone. In a class "
            "conflict both marked the cell, with different classes."
        ),
    ]
    whole = rows.drop(columns="provisional").assign(
        rare_classes=rows["rare_classes"].map("; ".join)
    )
    methods = (
        f"Points of one class within {scores.radius_um:g} µm were paired one to one, nearest "
        "first. Conformity (mF1) is the mean over classes of F1, from counts pooled over patches. "
        f"Its 95% intervals are percentile bootstrap intervals over patches ({RESAMPLES:,} "
        f"resamples, seed {scored.seed})."
    )
    return Result("Raters", parts, {"raters": whole}, methods=methods, json=json)


def _every_figure(scored: ScoredReadings) -> pd.DataFrame:
    """Best first."""
    gaps, table = figures.gaps(scored), figures.rater_details(scored)
    voted = pd.Series(dtype=float)
    if not scored.skips_cells:
        voted = figures.full_consensus_check(scored).raters.set_index("rater")["consensus_mf1"]
    table = table.assign(
        chance_mf1=figures.chance(scored).to_numpy(),
        consensus_mf1=voted.reindex(table["rater"]).to_numpy(),
        verdict=[str(gaps[name].verdict) if name in gaps else "" for name in table["rater"]],
    )
    return table.sort_values("mf1", ascending=False, kind="stable", ignore_index=True)


def _table(rows: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    # What holds for everyone is said once.
    all_rough = bool((rows["interval_note"][rows["mf1"].notna()] == "approximate").all())
    table = pd.DataFrame(
        {
            "rank": [n if has else None for n, has in enumerate(rows["mf1"].notna(), 1)],
            "rater": rows["rater"],
            "patches": rows["patches"],
            "mF1": rows["mf1"],
            "approx. " * all_rough + "95% interval": list(map(interval, rows["low"], rows["high"])),
        }
    ).astype({"rank": "Int64"})
    if any(rows["rare_classes"]):
        table["without rare classes"] = rows["mf1_without_rare"]
    if scores.selection.assisted:
        table["pre-fill alone"] = rows["prefill_mf1"]
    table[["missed", "extra", "class conflicts"]] = rows[["missed", "extra", "conflicts"]]
    notes = [_rater_note(row, all_rough) for row in rows.itertuples()]
    return table.assign(note=notes) if any(notes) else table


def _rater_note(row: Any, all_rough: bool) -> str:
    rough = row.interval_note == "approximate" and not all_rough
    notes = (
        "" if row.kind == Kind.PERSON else row.kind,
        row.verdict,
        "" if row.note in row.verdict else row.note,
        "approximate interval" if rough else "",
        "voted in the anchor" if row.voted else "",
    )
    return "; ".join(note for note in notes if note)


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    people, scores = figures.people(scored), scored.scores
    raters = people if len(people) else figures.ranked(scored).dropna(subset="mf1")
    mf1, patches = raters["mf1"], figures.compared_patches(scores)
    if len(raters) == 1:
        headline = f"{raters['rater'].iloc[0]} scores {mf1.iloc[0]:.2f}"
    else:
        headline = (
            f"{len(raters):,} raters score from {mf1.min():.2f} to {mf1.max():.2f}, with a "
            f"median of {mf1.median():.2f},"
        )
    observed = percent(patches["observed_agreement"].mean())
    kappa = (
        f" The mean kappa is {shown(scores.mean_kappa)}, at an observed agreement of {observed}."
    )
    kappa *= not isnan(scores.mean_kappa)
    chance = figures.chance(scored).iloc[raters.index].median()
    evidence = (
        f"The score is mF1 on {counted(len(patches), 'patch')}: 1 means the same cells with the "
        f"same classes, and points in the wrong places would reach {shown(chance)} by chance."
    )
    anchor = "the consensus" if scores.selection.by_consensus else f"the anchor, {scores.anchor}"
    yield Finding(f"{headline} against {anchor}.", [evidence + kappa, *_limits(raters)])


def _limits(raters: pd.DataFrame) -> list[str]:
    """What must stand beside the headline, for a reader who goes no further."""
    limits, score = [], "score" if len(raters) == 1 else "median"
    without_rare = raters["mf1_without_rare"].median()
    if abs(without_rare - raters["mf1"].median()) >= SMALLEST_GAP:
        rare = joined(sorted({name for own in raters["rare_classes"] for name in own}))
        limits.append(f"Without rare classes ({rare}), the {score} is {without_rare:.2f}.")
    if len(raters) == 1 and raters["patches"].iloc[0] < FEW_PATCHES_BELOW:
        limits.append(f"Under {FEW_PATCHES_BELOW} patches are too few controls to judge anyone by.")
    return limits


ANALYSIS = Analysis(_result, _findings, position=10, always=True)
