"""Is a model, or a new colleague, as good as the panel?"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.non_inferiority import (
    DEFAULT_MARGIN,
    FEWEST_UNITS,
    LARGEST_PANEL,
    WIDENED_BELOW,
    Answer,
    PanelComparison,
    compare_with_panel,
)
from napari_concord.agreement.unit_counts import Unit, unit_names
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Finding, Note, Part, Result, Severity, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import interval, joined, shown
from napari_concord.model.entities import Kind
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted

_TITLE = "As good as the panel?"
_MOST_MODELS = 10
_HOPELESS_GROWTH = 100


@once
def comparisons(scored: ScoredReadings) -> dict[str, PanelComparison]:
    """By candidate: those who were named, or else the models. The other people are the panel."""
    readings, rows = scored.readings, scored.scores.selection.all_rows
    rater = readings.readings["rater"].to_numpy(np.int64)[rows]
    models = np.intersect1d(np.flatnonzero(readings.raters["kind"] == Kind.MODEL), rater)
    candidates = scored.candidates or models[:_MOST_MODELS].tolist()
    panel = rows[readings.by_person()[rows] & ~np.isin(rater, candidates)]
    return {
        readings.raters["name"].iloc[own]: compare_with_panel(
            readings,
            rows[rater == own],
            panel,
            scored.scores.radius_um,
            slides=unit_names(readings, Unit.SLIDE).to_numpy(),
            margin=scored.margin or DEFAULT_MARGIN,
            seed=scored.seed,
            progress=scored.step(),
        )
        for own in candidates
    }


def _result(scored: ScoredReadings) -> Result:
    found = comparisons(scored)
    rows = [_row(name, own) for name, own in found.items()]
    json = {"non_inferiority": rows}
    if not found:
        name_one = Remedy("Name any rater with --candidate.", "")
        absent = Message("No model read these patches, to be tested against the panel.", name_one)
        return Result(_TITLE, absent=absent, json=json)
    whole = pd.DataFrame(rows)
    table = pd.DataFrame(
        {
            "candidate": whole["candidate"],
            "answer": whole["answer"],
            "with the panel": whole["candidate_mf1"],
            "within the panel": whole["panel_mf1"],
            "difference": whole["difference"],
            "95% interval": list(map(interval, whole["low"], whole["high"])),
            "patches": whole["patches"],
            "slides": whole["units"],
        }
    )
    margin = scored.margin or DEFAULT_MARGIN
    verdicts = () if _was_asked(scored) else map(_finding, found, found.values())
    parts: list[Part] = [
        *(" ".join([own.headline, *own.evidence]) for own in verdicts),
        Table(table, "Agreement (mF1) with a member of the panel"),
        Note(
            "No truth is needed: each member judges the candidate and every other member. A "
            f"candidate passes if the whole interval lies above −{margin:g}. An image with no "
            f"slide is its own. By default the first {_MOST_MODELS} models are the candidates."
        ),
    ]
    methods = (
        "Non-inferiority was tested on the mean, over ordered pairs (j, k) of panel members, of "
        f"mF1(candidate, k) − mF1(j, k), with a margin of {margin:g} and a 95% percentile "
        f"bootstrap interval over slides, widened as a t interval under {WIDENED_BELOW} slides."
    )
    tables = {"non_inferiority": whole.assign(panel=whole["panel"].map("; ".join))}
    return Result(_TITLE, parts, tables, methods=methods, json=json)


def _row(name: str, own: PanelComparison) -> dict[str, Any]:
    found = own.difference
    return (
        {"candidate": name, "answer": found.answer.value, "text": _headline(name, own)}
        | {"difference": found.estimate, "low": found.low, "high": found.high}
        | {"margin": found.margin, "candidate_mf1": found.candidate_mf1}
        | {"panel_mf1": found.panel_mf1, "panel": own.panel, "patches": own.patches}
        | {"units": found.units, "more_patches": _more_patches(own), "prefilled": own.prefilled}
    )


def _more_patches(own: PanelComparison) -> int | None:
    growth = own.difference.growth_to_settle if own.difference.answer is Answer.UNDECIDED else 0
    return math.ceil(own.patches * (growth - 1)) if 1 < growth < _HOPELESS_GROWTH else None


def _headline(name: str, own: PanelComparison) -> str:
    within = f"{own.difference.margin:g} in mF1"
    return {
        Answer.NON_INFERIOR: f"{name} is non-inferior: as good as the panel, to within {within}.",
        Answer.INFERIOR: f"{name} is inferior: worse than the panel by more than {within}.",
        Answer.UNDECIDED: f"The data cannot tell whether {name} is as good as the panel, to "
        f"within {within}.",
    }[own.difference.answer]


def _finding(name: str, own: PanelComparison) -> Finding:
    found, evidence = own.difference, []
    if not math.isnan(found.estimate):
        span = "" if math.isnan(found.low) else f" (95% interval {interval(found.low, found.high)})"
        evidence.append(
            f"On {counted(own.patches, 'patch')} {name} agrees with a member at "
            f"{shown(found.candidate_mf1)}, and they with each other at {shown(found.panel_mf1)}: "
            f"a difference of {shown(found.estimate, 3)}{span}. The panel is {joined(own.panel)}."
        )
    if found.answer is Answer.UNDECIDED:
        evidence.append(_to_settle(own))
    if own.prefilled:
        evidence.append(
            f"Left out: {counted(own.prefilled, 'reading')} of the panel that began, or may have "
            "begun, from its pre-fill. Those cannot judge it."
        )
    if own.beyond_largest:
        evidence.append(f"The panel is the {LARGEST_PANEL} people who finished the most patches.")
    severity = Severity.INFO if found.answer is Answer.NON_INFERIOR else Severity.WARNING
    return Finding(_headline(name, own), evidence, severity, name)


def _to_settle(own: PanelComparison) -> str:
    found = own.difference
    if not own.patches:
        return "It needs patches that the candidate and two other people finished. There are none."
    if math.isnan(found.estimate):
        return "Nobody marked a cell of a scored class on those patches."
    if found.units < FEWEST_UNITS:
        return (
            f"An interval needs patches from {FEWEST_UNITS} slides or more, and these are from "
            f"{found.units}. Ten slides often settle it."
        )
    if more := _more_patches(own):
        slides = math.ceil(more * found.units / own.patches)
        where = ", each from a new slide," if slides == more else f" from {slides:,} new slides"
        return f"About {counted(more, 'more patch')}{where} would probably settle it."
    return "The difference lies so near the margin that more patches would hardly settle it."


def _was_asked(scored: ScoredReadings) -> bool:
    return bool(scored.candidates or scored.margin)


def _findings(scored: ScoredReadings) -> Iterable[Finding]:
    """It matches every two people, so it joins the findings only where the user set its terms."""
    found = comparisons(scored) if _was_asked(scored) else {}
    return map(_finding, found, found.values())


ANALYSIS = Analysis(_result, _findings, position=57)
