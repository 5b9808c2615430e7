"""Assisted against unassisted readings, and who leaves the pre-fill's errors in place."""

from collections.abc import Iterator
from math import isnan

import pandas as pd

from napari_concord.agreement.assistance import Assistance, compare_assistance
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Finding,
    Note,
    Part,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import SMALLEST_CHANGE, joined, percent, shown
from napari_concord.model.words import counted

_TITLE = "Assisted and unassisted"
_FEWEST_ERRORS = 10
_MOST_LEFT = 0.75


@once
def comparison(scored: ScoredReadings) -> Assistance:
    return compare_assistance(scored.readings, scored.scores, scored.step())


def _result(scored: ScoredReadings) -> Result:
    found = comparison(scored)
    rows, json = found.raters, {"assistance": found}
    if rows.empty:
        why = "Assistance: no scored reading is marked as assisted."
        return Result(_TITLE, absent=why, json=json)
    rows = rows.sort_values(["left_share", "assisted_mf1"], ascending=[False, True])
    table = pd.DataFrame(
        {
            "rater": rows["rater"],
            "unassisted mF1": rows["unassisted_mf1"],
            "assisted mF1": rows["assisted_mf1"],
            "pre-fill alone": rows["prefill_mf1"],
            "pre-fill's errors": rows["prefill_errors"],
            "left standing": rows["left_standing"],
            "share": rows["left_share"].map(percent),
        }
    )
    parts: list[Part] = [
        found.note
        or f"Mean kappa: {shown(found.unassisted_kappa)} unassisted (round "
        f"{found.unassisted_round}), {shown(found.assisted_kappa)} assisted (round "
        f"{found.assisted_round}).",
        Table(table),
        Note(
            "The pre-fill's errors are its disagreements with the anchor. One is left standing if "
            "the rater misses the same cell, or keeps the same extra point or wrong class. A dash: "
            "the rater has no such readings, or the pre-fill's points are unknown."
        ),
    ]
    return Result(_TITLE, parts, {"assistance": rows}, json=json)


def _findings(scored: ScoredReadings) -> list[Finding]:
    found = comparison(scored)
    return [*_errors_left(found.raters), *_change(found)] if len(found.raters) else []


def _errors_left(raters: pd.DataFrame) -> Iterator[Finding]:
    """A rater who accepts proposals unseen scores as well as the model, so no score shows it."""
    enough = raters[raters["prefill_errors"].fillna(0) >= _FEWEST_ERRORS]
    passive = enough[enough["left_share"] > _MOST_LEFT]
    if passive.empty:
        return
    worst, *rest = passive.sort_values("left_share", ascending=False, kind="stable").itertuples()
    evidence = [
        f"That is {percent(worst.left_share)} of them, where the median rater left "
        f"{percent(enough['left_share'].median())}. Such a reading says more about the model than "
        "about the rater: check that the proposals are being looked at."
    ]
    if rest:
        who = joined(f"{r.rater} ({r.left_standing} of {r.prefill_errors})" for r in rest)
        evidence.append(f"Over three quarters were also left by {who}.")
    yield Finding(
        f"{worst.rater} left {worst.left_standing:,} of the pre-fill's {worst.prefill_errors:,} "
        "errors in place.",
        evidence,
        Severity.ALERT,
        worst.rater,
    )


def _change(found: Assistance) -> Iterator[Finding]:
    both = found.raters.dropna(subset=["unassisted_mf1", "assisted_mf1"])
    if both.empty:
        yield Finding(
            "Nobody has both assisted and unassisted scores to compare.", [_prefill(found)]
        )
        return
    before, after = both["unassisted_mf1"], both["assisted_mf1"]
    raised, lowered = int((after > before).sum()), int((after < before).sum())
    measure, start, end = "mean kappa", found.unassisted_kappa, found.assisted_kappa
    if isnan(start) or isnan(end):
        measure, start, end = "median mF1", before.median(), after.median()
    verb = "made no clear difference to"
    # Raters who all copy one pre-fill agree with each other, whether or not it is right.
    if abs(end - start) >= SMALLEST_CHANGE and (end - start) * (raised - lowered) > 0:
        verb = "raised" if end > start else "lowered"
    evidence = [
        f"The score rose for {raised} of {counted(len(both), 'rater')}, and the median went from "
        f"{before.median():.2f} to {after.median():.2f}.",
        _prefill(found),
    ]
    if found.unassisted_round != found.assisted_round:
        evidence.append("The two kinds of reading are of different rounds, so practice may count.")
    yield Finding(
        f"Assistance {verb} agreement: {measure} {shown(start)} to {shown(end)}.",
        evidence,
        Severity.WARNING if verb == "lowered" else Severity.INFO,
    )


def _prefill(found: Assistance) -> str:
    alone = found.raters["prefill_mf1"]
    if alone.isna().all():
        return "The pre-fill's own points are unknown, so its share in the scores cannot be told."
    return (
        f"Accepting every proposal unseen scores {alone.median():.2f}, so an assisted score says "
        "little about a rater's own skill."
    )


ANALYSIS = Analysis(_result, _findings, position=65)
