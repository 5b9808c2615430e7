"""Whether the anchor is sound, and whether the ranking depends on who it is."""

from collections.abc import Iterator
from math import isnan

import numpy as np
import pandas as pd

from napari_concord.agreement.anchor_check import AnchorCheck, check_anchor
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Finding,
    Note,
    Part,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import PANEL, ScoredReadings, once
from napari_concord.analyses.base.words import TRUST, interval, joined, shown
from napari_concord.model.entities import Kind

_ROWS_SHOWN = 20
_STEADY_RANKING = 0.5


@once
def full_check(scored: ScoredReadings) -> AnchorCheck:
    """With each rater as the anchor in turn, which the finding does without."""
    known = figures.full_consensus_check(scored)
    return check_anchor(scored.readings, scored.scores, scored.seed, scored.step(), known)


def _result(scored: ScoredReadings) -> Result:
    check = full_check(scored)
    tables = {
        "anchor_check": check.raters,
        "each_as_anchor": check.matrix.reset_index(names="anchor", allow_duplicates=True),
    }
    methods = (
        f"The consensus holds the cells marked by more than {scored.scores.quorum:.0%} of the "
        "people, with their most frequent class; the rater being scored was left out of the vote."
    )
    parts: list[Part] = [_table(check, scored.scores.anchor), Note(check.finding)]
    json = {"anchor_check": vars(check) | {"matrix": check.matrix.to_numpy()}}
    return Result(TRUST, parts, tables, methods=methods, json=json)


def _table(check: AnchorCheck, anchor: str | None) -> Table:
    rows = check.raters.dropna(subset="consensus_mf1")
    rows = rows.sort_values("consensus_mf1", ascending=False, kind="stable", ignore_index=True)
    is_anchor = rows["rater"] == anchor
    table = pd.DataFrame(
        {
            "rank": rows.index + 1,
            "rater": [name + " (the anchor)" * (name == anchor) for name in rows["rater"]],
            "mF1 against the consensus": rows["consensus_mf1"],
            "95% interval": list(map(interval, rows["low"], rows["high"])),
            "rank correlation as the anchor": rows["spearman"],
        }
    )
    caption = "Anchor check: scores against the consensus, and the ranking with another anchor"
    if len(table) > _ROWS_SHOWN:
        table = table[(table.index < 5) | (table.index >= len(table) - 5) | is_anchor]
        caption += " (the best five, the worst five and the anchor)"
    flagged = np.flatnonzero(is_anchor[table.index] & bool(check.suspect))
    return Table(table, caption, set(flagged))


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    check, scores = figures.consensus_check(scored), scored.scores
    if scores.selection.by_consensus:
        yield Finding(
            "The scores are against the consensus, not against one person.",
            ["Each rater is left out of the vote. An error that most raters share goes unseen."],
        )
        return
    evidence = [check.finding]
    if not isnan(check.consensus_spearman):
        evidence.append(
            "The ranking against the consensus has a rank correlation of "
            f"{shown(check.consensus_spearman)} with this one (1 is the same order)."
        )
    if scored.is_crowd:
        evidence.append(
            f"In so large a crowd, the findings take the consensus of {PANEL} people drawn at "
            "random for each patch. The anchor check itself takes everyone's."
        )
    if scores.selection.automatic:
        references = scores.raters["rater"][scores.raters["kind"] == Kind.REFERENCE]
        other = f", or choose {joined(references)}" if len(references) else ""
        evidence.append(
            f"It was chosen automatically, for finishing the most controls. Confirm it{other}."
        )
    verdict = {True: "is not sound", False: "appears sound", None: "could not be checked"}
    shaky = check.suspect is False and check.consensus_spearman < _STEADY_RANKING
    doubt = ", but the ranking would change with another" * shaky
    headline = f"The anchor, {scores.anchor}, {verdict[check.suspect]}{doubt}."
    severity = Severity.WARNING if shaky else Severity.INFO
    if check.suspect:
        yield Finding(headline, evidence, Severity.CRITICAL, scores.anchor)
    else:
        yield Finding(headline, evidence, severity)


ANALYSIS = Analysis(_result, _findings, position=34)
