"""Findings on what changed: with assistance, from round to round, and over time."""

from math import isnan

from napari_concord.model.words import counted
from napari_concord.report.analysis import Analysis
from napari_concord.report.page import Finding, shown
from napari_concord.report.words import heading, joined

_SMALLEST_CHANGE = 0.02
_FEWEST_ERRORS = 10


def assistance_finding(analysis: Analysis) -> Finding | None:
    found = analysis.assistance
    both = found.raters.dropna(subset=["unassisted_mf1", "assisted_mf1"])
    if both.empty:
        return None
    before, after = both["unassisted_mf1"], both["assisted_mf1"]
    raised, lowered = int((after > before).sum()), int((after < before).sum())
    measure, start, end = "mean kappa", found.unassisted_kappa, found.assisted_kappa
    if isnan(start) or isnan(end):
        measure, start, end = "median mF1", before.median(), after.median()
    verb = "made no clear difference to"
    # Raters who all copy one pre-fill agree with each other, whether or not it is right.
    if abs(end - start) >= _SMALLEST_CHANGE and (end - start) * (raised - lowered) > 0:
        verb = "raised" if end > start else "lowered"
    evidence = [
        f"The score rose for {raised} of {counted(len(both), 'rater')}, and the median went from "
        f"{before.median():.2f} to {after.median():.2f}.",
        *_prefill_lines(analysis),
    ]
    if found.unassisted_round != found.assisted_round:
        evidence.append("The two kinds of reading are of different rounds, so practice may count.")
    return Finding(
        f"Assistance {verb} agreement: {measure} {shown(start)} to {shown(end)}.", evidence
    )


def _prefill_lines(analysis: Analysis) -> list[str]:
    raters = analysis.assistance.raters
    if raters["prefill_mf1"].isna().all():
        return ["The pre-fill's own points are unknown, so its share of this cannot be told."]
    lines = [
        f"Accepting every proposal unseen scores {raters['prefill_mf1'].median():.2f}, so an "
        "assisted score says little about a rater's own skill."
    ]
    enough = raters[raters["prefill_errors"].fillna(0) >= _FEWEST_ERRORS]
    passive = enough[enough["left_share"] > 0.75].sort_values("left_share", ascending=False)
    if len(passive):
        who = (f"{r.rater} ({r.left_standing} of {r.prefill_errors})" for r in passive.itertuples())
        lines.append(f"Over three quarters of its errors were left standing by {joined(who)}.")
    return lines


def rounds_finding(analysis: Analysis) -> Finding | None:
    """Only rounds of one kind are compared: the finding on assistance covers the others."""
    table = analysis.rounds.table.dropna(subset="median_mf1")
    alike = table[table["assisted"] == analysis.scores.selection.assisted]
    if len(alike) < 2:
        return None
    first, last = alike.iloc[0], alike.iloc[-1]
    measure = "median_mf1" if alike["mean_kappa"].isna().any() else "mean_kappa"
    start, end = first[measure], last[measure]
    verb = "rose" if end > start else "fell"
    if abs(end - start) < _SMALLEST_CHANGE:
        verb = "hardly changed"
    scores = f"The median mF1 went from {first['median_mf1']:.2f} to {last['median_mf1']:.2f}."
    return Finding(
        f"Agreement {verb} from round {first['round']} to round {last['round']}: "
        f"{heading(measure)} {shown(start)} to {shown(end)}.",
        [
            scores * (measure == "mean_kappa"),
            "Rounds can differ in their patches and raters, as well as in skill.",
        ],
    )


def drift_finding(analysis: Analysis) -> Finding | None:
    trends = analysis.drift.trends
    moved = trends[trends["drifting"]].sort_values("change")
    if moved.empty:
        return None
    who = (f"{r.rater} ({r.early_mf1:.2f} to {r.late_mf1:.2f})" for r in moved.itertuples())
    return Finding(
        f"The score of {counted(len(moved), 'rater')} changed over time.",
        [f"From the first half of their controls to the second: {joined(who)}."],
        alert=bool((moved["change"] < 0).any()),
    )
