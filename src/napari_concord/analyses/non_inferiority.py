"""Is a model, or a new colleague, as good as the panel?"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.intervals import FEWEST_UNITS, WIDENED_BELOW
from napari_concord.agreement.non_inferiority import (
    DEFAULT_MARGIN,
    LARGEST_PANEL,
    MOST_MODELS,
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
_HOPELESS_GROWTH = 100


@dataclass(frozen=True)
class Terms:
    """What things are called. A patch is what one reading covers, and slides are resampled."""

    measure: str
    patch: str
    patches: str
    slide: str
    slides: str
    mark: str
    lone: str  # on a patch that has no slide
    enough: str  # on how many slides it takes


_OF_POINTS = Terms(
    *("mF1", "patch", "patches", "slide", "slides", "a cell of a scored class"),
    lone="An image with no slide is its own.",
    enough="Ten slides often settle it.",
)


@once
def comparisons(scored: ScoredReadings) -> dict[str, PanelComparison]:
    """By candidate: those who were named, or else the models. The other people are the panel."""
    readings, rows = scored.readings, scored.scores.selection.all_rows
    rater = readings.readings["rater"].to_numpy(np.int64)[rows]
    models = np.intersect1d(np.flatnonzero(readings.raters["kind"] == Kind.MODEL), rater)
    candidates = scored.candidates or models[:MOST_MODELS].tolist()
    may_judge = readings.by_person() & ~readings.is_rejected()
    panel = rows[may_judge[rows] & ~np.isin(rater, candidates)]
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
    if not found:
        name_one = Remedy("Name any rater with --candidate.", "")
        absent = Message("No model read these patches, to be tested against the panel.", name_one)
        return Result(_TITLE, absent=absent, json={"non_inferiority": []})
    return panel_result(found, _OF_POINTS, with_verdicts=not _was_asked(scored))


def panel_result(found: Mapping[str, PanelComparison], terms: Terms, with_verdicts: bool) -> Result:
    """The section on at least one candidate."""
    rows = [_row(name, own, terms) for name, own in found.items()]
    whole = pd.DataFrame(rows)
    table = pd.DataFrame(
        {
            "candidate": whole["candidate"],
            "answer": whole["answer"],
            "with the panel": whole["candidate_mf1"],
            "within the panel": whole["panel_mf1"],
            "difference": whole["difference"],
            "95% interval": list(map(interval, whole["low"], whole["high"])),
            terms.patches: whole["patches"],
            terms.slides: whole["units"],
        }
    )
    margin, measure = rows[0]["margin"], terms.measure
    verdicts = [panel_finding(name, own, terms) for name, own in found.items() if with_verdicts]
    parts: list[Part] = [
        *(" ".join([own.headline, *own.evidence]) for own in verdicts),
        Table(table, f"Agreement ({measure}) with a member of the panel"),
        Note(
            "No truth is needed: each member judges the candidate and every other member. A "
            f"candidate passes if the whole interval lies above −{margin:g}. {terms.lone} "
            f"By default the first {MOST_MODELS} models are the candidates."
        ),
    ]
    methods = (
        "Non-inferiority was tested on the mean, over ordered pairs (j, k) of panel members, of "
        f"{measure}(candidate, k) − {measure}(j, k), with a margin of {margin:g} and a 95% "
        f"percentile bootstrap interval over {terms.slides}, widened as a t interval under "
        f"{WIDENED_BELOW} {terms.slides}."
    )
    tables = {"non_inferiority": whole.assign(panel=whole["panel"].map("; ".join))}
    return Result(_TITLE, parts, tables, methods=methods, json={"non_inferiority": rows})


def _row(name: str, own: PanelComparison, terms: Terms) -> dict[str, Any]:
    found = own.difference
    return (
        {"candidate": name, "answer": found.answer.value, "text": _headline(name, own, terms)}
        | {"difference": found.estimate, "low": found.low, "high": found.high}
        | {"margin": found.margin, "candidate_mf1": found.candidate_mf1}
        | {"panel_mf1": found.panel_mf1, "panel": own.panel, "patches": own.patches}
        | {"units": found.units, "more_patches": _more_patches(own), "prefilled": own.prefilled}
    )


def _more_patches(own: PanelComparison) -> int | None:
    growth = own.difference.growth_to_settle if own.difference.answer is Answer.UNDECIDED else 0
    return math.ceil(own.patches * (growth - 1)) if 1 < growth < _HOPELESS_GROWTH else None


def _headline(name: str, own: PanelComparison, terms: Terms) -> str:
    within = f"{own.difference.margin:g} in {terms.measure}"
    return {
        Answer.NON_INFERIOR: f"{name} is non-inferior: as good as the panel, to within {within}.",
        Answer.INFERIOR: f"{name} is inferior: worse than the panel by more than {within}.",
        Answer.UNDECIDED: f"The data cannot tell whether {name} is as good as the panel, to "
        f"within {within}.",
    }[own.difference.answer]


def panel_finding(name: str, own: PanelComparison, terms: Terms) -> Finding:
    found, evidence = own.difference, []
    if not math.isnan(found.estimate):
        span = "" if math.isnan(found.low) else f" (95% interval {interval(found.low, found.high)})"
        evidence.append(
            f"On {counted(own.patches, terms.patch)} {name} agrees with a member at "
            f"{shown(found.candidate_mf1)}, and they with each other at {shown(found.panel_mf1)}: "
            f"a difference of {shown(found.estimate, 3)}{span}. The panel is {joined(own.panel)}."
        )
    if found.answer is Answer.UNDECIDED:
        evidence.append(_to_settle(own, terms))
    if own.prefilled:
        evidence.append(
            f"Left out: {counted(own.prefilled, 'reading')} of the panel that began, or may have "
            "begun, from its pre-fill. Those cannot judge it."
        )
    if own.trained_on:
        evidence.append(f"Left out: {counted(own.trained_on, terms.patch)} that it learnt from.")
    if own.beyond_largest:
        most = f"finished the most {terms.patches}"
        evidence.append(f"The panel is the {LARGEST_PANEL} people who {most}.")
    severity = Severity.INFO if found.answer is Answer.NON_INFERIOR else Severity.WARNING
    return Finding(_headline(name, own, terms), evidence, severity, name)


def _to_settle(own: PanelComparison, terms: Terms) -> str:
    found = own.difference
    if not own.patches:
        return (
            f"It needs {terms.patches} that the candidate and two other people finished. "
            "There are none."
        )
    if math.isnan(found.estimate):
        return f"Nobody marked {terms.mark} on those {terms.patches}."
    if found.units < FEWEST_UNITS:
        return (
            f"An interval needs {terms.patches} from {FEWEST_UNITS} {terms.slides} or more, and "
            f"these are from {found.units}. {terms.enough}"
        )
    if more := _more_patches(own):
        slides = math.ceil(more * found.units / own.patches)
        each, several = f", each from a new {terms.slide},", f" from {slides:,} new {terms.slides}"
        where = each if slides == more else several
        return f"About {counted(more, f'more {terms.patch}')}{where} would probably settle it."
    return (
        f"The difference lies so near the margin that more {terms.patches} would hardly settle it."
    )


def _was_asked(scored: ScoredReadings) -> bool:
    return bool(scored.candidates or scored.margin)


def _findings(scored: ScoredReadings) -> Iterable[Finding]:
    """It matches every two people, so it joins the findings only where the user set its terms."""
    found = comparisons(scored) if _was_asked(scored) else {}
    return [panel_finding(name, own, _OF_POINTS) for name, own in found.items()]


ANALYSIS = Analysis(_result, _findings, position=57)
