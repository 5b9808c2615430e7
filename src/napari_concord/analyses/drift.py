"""Whether a rater's conformity changed over time."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from napari_concord.agreement.drift import Drift, drift
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Chart,
    Finding,
    Note,
    Part,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import interval, joined
from napari_concord.model.words import counted

_TITLE = "Over time"
_ROWS_SHOWN = 10


@once
def over_time(scored: ScoredReadings) -> Drift:
    return drift(scored.scores, scored.seed)


def _result(scored: ScoredReadings) -> Result:
    found = over_time(scored)
    if found.note:
        return Result(_TITLE, absent=found.note, json={"drift": found})
    trends = found.trends.sort_values(["drifting", "change"], ascending=[False, True])
    moved = list(trends["rater"][trends["drifting"]])
    rows = trends.head(max(_ROWS_SHOWN, len(moved)))
    table = pd.DataFrame(
        {
            "rater": rows["rater"],
            "patches": rows["patches"],
            "first half": rows["early_mf1"],
            "second half": rows["late_mf1"],
            "change": rows["change"],
            "interval": list(map(interval, rows["low"], rows["high"])),
        }
    )
    draw = partial(charts.drift, timeline=found.timeline, named=moved or figures.below(scored))
    parts: list[Part] = [
        Chart(draw, "Conformity in the order in which the controls were finished."),
        Table(
            table,
            f"Drift and the largest falls ({len(rows)} of {len(trends):,})",
            range(len(moved)),
        ),
        Note(
            "A rater drifts if the interval excludes zero. It needs ten controls in each half, and "
            "is so wide that a whole steady team raises a false alarm at most one time in twenty."
        ),
    ]
    tables = {"drift": found.trends, "timeline": found.timeline}
    return Result(_TITLE, parts, tables, json={"drift": found})


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    trends = over_time(scored).trends
    moved = trends[trends["drifting"]].sort_values("change")
    if moved.empty:
        return
    who = (f"{r.rater} ({r.early_mf1:.2f} to {r.late_mf1:.2f})" for r in moved.itertuples())
    yield Finding(
        f"The score of {counted(len(moved), 'rater')} changed over time.",
        [f"From the first half of their controls to the second: {joined(who)}."],
        Severity.ALERT if (moved["change"] < 0).any() else Severity.INFO,
        moved["rater"].iloc[0],
    )


ANALYSIS = Analysis(_result, _findings, position=75)
