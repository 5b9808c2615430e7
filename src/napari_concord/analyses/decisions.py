"""What the lead has decided about the raters' work."""

from collections.abc import Iterator

import pandas as pd

from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Finding, Note, Part, Result, Severity, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import joined
from napari_concord.model.entities import DecisionKind
from napari_concord.model.words import counted
from napari_concord.store.decision_tables import DecisionRecord

_TITLE = "Decisions"
_FREE_TEXT = ["by", "reason", "finding", "reversed_by", "reversed_reason"]
_OUTCOMES = ["finished", "accepted", "rejected", "sent_back", "undecided"]


@once
def _record(scored: ScoredReadings) -> DecisionRecord | None:
    """Where names are masked, it lacks what people typed, which may hold them."""
    if scored.decisions is None or not scored.aliases:
        return scored.decisions
    made, work = (
        own.assign(rater=[scored.aliases.get(name, "?") for name in own["rater"]])
        for own in scored.decisions
    )
    made = made.assign(anchor=made["anchor"].map(scored.aliases), **dict.fromkeys(_FREE_TEXT, ""))
    return DecisionRecord(made, work.sort_values("rater", ignore_index=True))


def _result(scored: ScoredReadings) -> Result:
    if (record := _record(scored)) is None:
        return Result(_TITLE, absent="No work has been accepted, sent back or rejected.")
    made, work = record
    shown = pd.DataFrame(
        {
            "number": made["id"].astype(str),
            "day": made["at_utc"].dt.strftime("%Y-%m-%d"),
            **{name: made[name] for name in ("by", "decision", "rater", "readings")},
            "mF1 then": made["mf1"],
            "reason": made["reason"],
            "reversed": made["reversed_at_utc"].dt.strftime("%Y-%m-%d").fillna(""),
        }
    )
    readings = work.loc[work["finished"] > 0, ["rater", *_OUTCOMES]]
    parts: list[Part] = [
        Table(shown.loc[:, (shown != "").any()], "In the order in which they were made"),
        Table(readings.rename(columns={"sent_back": "sent back"}), "Each person's readings"),
        Note(
            "A rejected reading keeps its score, and enters no consensus, kappa or count. One that "
            "was sent back is scored as it first was."
        ),
    ]
    methods = (
        "Rejected readings entered no consensus, kappa or count, and readings that were sent back "
        "were scored as first finished."
    )
    return Result(_TITLE, parts, {"decisions": made, "work": work}, methods=methods)


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    if (record := _record(scored)) is None:
        return
    made, work = record
    wholly = (made["decision"] == DecisionKind.REJECT) & (made["chosen"] == "all")
    dismissed = made["rater"][wholly & made["reversed_at_utc"].isna()]
    for row in work[work["rater"].isin(dismissed) & (work["undecided"] > 0)].itertuples():
        yield Finding(
            f"{row.rater} has finished {counted(row.undecided, 'reading')} since their work was "
            "rejected.",
            ["A decision covers only the work there was. The new readings count until rejected."],
            Severity.ALERT,
            row.rater,
        )
    for column, what in (("rejected", "rejected"), ("sent_back", "out for correction")):
        if len(some := work[work[column] > 0]):
            whose = joined(f"{name} ({n:,})" for name, n in some[["rater", column]].to_numpy())
            yield Finding(
                f"{counted(some[column].sum(), 'reading is', 'readings are')} {what}.",
                [f"They are those of {whose}. The scores here still include them."],
                rater=some["rater"].iloc[0],
            )


ANALYSIS = Analysis(_result, _findings, position=95, needs_scores=False)
