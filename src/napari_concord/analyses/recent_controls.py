"""Whether anyone's last controls fall below the qualification's pass mark."""

from collections.abc import Iterator

import pandas as pd

from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.drift import WINDOW
from napari_concord.agreement.recent_controls import (
    GOOD_BY,
    controls_in_order,
    false_alarms,
    recent_scores,
)
from napari_concord.agreement.scoring import rescore
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Finding, Note, Part, Result, Severity, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import joined

_TITLE = "Recent controls"
_MOST_FINDINGS = 5  # each can be acted on by itself; the rest share one


@once
def _controls(scored: ScoredReadings) -> dict[str, Ints]:
    """Of the round that is scored and of all later ones, since those hold the recent work."""
    scores, chosen = scored.scores, scored.scores.selection
    rounds = (number for number in chosen.rounds if number >= chosen.round)
    return controls_in_order(
        [rescore(scored.readings, scores, n, chosen.assisted, scored.step()) for n in rounds]
    )


@once
def _false_alarms(scored: ScoredReadings) -> tuple[float, float]:
    return false_alarms(list(_controls(scored).values()), scored.seed)


def _how_often(share: float) -> str:
    rate = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return (
        f"A steady rater who is {GOOD_BY} above the mark would get this warning at {rate} of "
        "looks, in a simulation from this study's own controls."
    )


def _result(scored: ScoredReadings) -> Result:
    if scored.pass_mark is None:
        return Result(_TITLE, absent="Recent controls need a qualification, for its pass mark.")
    if not scored.is_scored or not _controls(scored):
        return Result(_TITLE, absent=f"Nobody has {WINDOW} controls with finishing times yet.")
    table = recent_scores(_controls(scored), scored.pass_mark)
    verdicts = ["clearly below" if r.clear else "below" * r.below for r in table.itertuples()]
    shown = pd.DataFrame(
        {"rater": table["rater"], "mF1": table["mf1"], "at most": table["high"], "note": verdicts}
    )
    below, clear = _false_alarms(scored)
    parts: list[Part] = [
        Table(
            shown,
            f"The last {WINDOW} controls of each, beside the pass mark of {scored.pass_mark:g}",
            range(table["below"].sum()),
        ),
        Note(
            "“At most” is the one-sided 95% limit. In a simulation from this study's own controls, "
            f"one look finds a steady rater who is {GOOD_BY} above the mark below it {below:.1%} "
            f"of the time, and clearly below {clear:.1%}. Looking again and again adds to both."
        ),
    ]
    whole = table.assign(pass_mark=scored.pass_mark, false_below=below, false_clear=clear)
    return Result(_TITLE, parts, {"recent_controls": whole})


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    if (mark := scored.pass_mark) is None:
        return
    table = recent_scores(_controls(scored), mark)
    low = table[table["below"]].sort_values("clear", ascending=False, kind="stable")
    for row in low.head(_MOST_FINDINGS).itertuples():
        sure = (
            f"Other patches could hardly have given more than {row.high:.2f}."
            if row.clear
            else f"That may be the luck of the patches, which leaves room for {row.high:.2f}."
        )
        yield Finding(
            f"{row.rater} scores {row.mf1:.2f} on their last {WINDOW} controls, "
            f"{'clearly ' * row.clear}below the pass mark of {mark:g}.",
            [f"{sure} {_how_often(_false_alarms(scored)[bool(row.clear)])}"],
            Severity.ALERT if row.clear else Severity.WARNING,
            row.rater,
        )
    if len(rest := low.iloc[_MOST_FINDINGS:]):
        yield Finding(
            f"The last controls of {len(rest):,} more are below the pass mark.",
            [f"{joined(f'{row.rater} ({row.mf1:.2f})' for row in rest.itertuples())}."],
            Severity.ALERT if rest["clear"].any() else Severity.WARNING,
            rest["rater"].iloc[0],
        )


ANALYSIS = Analysis(_result, _findings, position=76)
