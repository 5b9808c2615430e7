"""One page on one case: the tissue with its regions, one rater's counts, and the indices."""

from collections.abc import Sequence
from math import isnan

import numpy as np
import pandas as pd

from napari_concord.agreement.measures import CountSummary, Estimate, number_text, summarise
from napari_concord.agreement.unit_counts import Unit, pooled
from napari_concord.analyses.base.result import (
    Document,
    Finding,
    Gallery,
    Note,
    Part,
    Result,
    Table,
)
from napari_concord.analyses.base.words import joined
from napari_concord.analyses.documents.case_pictures import case_pictures
from napari_concord.model.entities import Kind, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.indexing import reading_set_of
from napari_concord.store.indices import indices_of

_SAMPLING = (
    "The 95% intervals (Wilson's for a share, exact Poisson for a count or a density) describe "
    "sampling alone. They allow neither for where one counted nor for who did."
)


def case_sheet(
    study: Study, by: Unit, case: str, readings: Sequence[Reading], unread: int = 0
) -> Document:
    """From one rater's readings of the case in one round. `unread` patches of it have none."""
    found = reading_set_of(study, readings)
    if len(found.readings) < len(readings):
        raise ConcordError(f"A reading of '{case}' is damaged, so its counts would be wrong.")
    by_patch = pooled(found, np.arange(len(readings)), Unit.PATCH)
    summary = summarise(
        {name: int(own.sum()) for name, own in by_patch.counts.items()},
        float(by_patch.area_mm2.sum()),
        indices_of(study.settings, study.classes()),
    )
    is_open = sum(each.state != State.FINISHED for each in readings)
    which = "The count" if len(readings) == 1 else f"The count on {counted(is_open, 'patch')}"
    cards = case_pictures(study, found)
    result: list[Part] = [
        Note(f"{which} is not finished." * bool(is_open), warning=True),
        *(_index(own, summary) for own in summary.indices),
        _count_table(summary),
        Note(_SAMPLING),
    ]
    facts = _facts(found, summary, unread, study.settings.target_cells)
    sections = [
        Result("Result", result),
        Result("Where and by whom", [Gallery(cards, columns=2 if len(cards) < 3 else 4), *facts]),
    ]
    patches = found.patches.iloc[found.readings["patch"]]
    within = [
        f"{unit.capitalize()}: {joined(names, 3)}."
        for unit in list(Unit)[list(Unit).index(by) + 1 :]
        if (names := [name for name in patches[unit.value].dropna().unique() if name != case])
    ]
    return Document(f"Counts for {case}", " ".join(within), sections)


def _index(own: Estimate, summary: CountSummary) -> Finding:
    index = own.index
    above, below = (
        int(sum(summary.counts[name].value for name in names))
        for names in (index.numerator, index.denominator)
    )
    basis = f", from {above:,} / {below:,}" if index.denominator else ""
    if index.per_mm2:
        basis = f", from {counted(above, 'cell')} in {_area(summary)}"
    span = f" (95% interval {own.interval_text})" if own.interval_text else ""
    remark = own.remark and f"{own.remark[0].upper()}{own.remark[1:]}. "
    return Finding(f"{index.name}: {own.text}{span}", [f"{remark}It is {index.formula}{basis}."])


def _count_table(summary: CountSummary) -> Table:
    counts, densities = summary.counts.values(), summary.densities.values()
    columns = {"class": list(summary.counts), "cells": [int(own.value) for own in counts]}
    columns["95% interval"] = [own.interval_text for own in counts]
    if summary.area_mm2 > 0:
        columns["per mm²"] = [number_text(own.index, own.value) for own in densities]
        columns["95% interval per mm²"] = [own.interval_text for own in densities]
    return Table(pd.DataFrame(columns))


def _facts(found: ReadingSet, summary: CountSummary, unread: int, target: int | None) -> list[str]:
    readings = found.readings
    rater, last = found.raters.iloc[readings["rater"].iloc[0]], readings["finished_at"].max()
    who = rater["name"] + ("" if rater["kind"] == Kind.PERSON else f" (a {rater['kind']})")
    dated = readings["finished_at"].notna().all() and not readings["imported"].any()
    when = f", on {last:%Y-%m-%d} (UTC)" if dated else ""
    area = f"The counted area is {_area(summary)}"
    area += f", on {len(readings):,} patches." if len(readings) > 1 else "."
    if outside := int(np.sum(readings.get("outside", 0))):
        area += f" Not counted: {counted(outside, 'point')} outside it."
    if unread:
        area += f" Not read: {counted(unread, 'further patch')} of this case."
    if target and summary.towards_target < target:
        area += f" It falls short of the target: {summary.towards_target:,} of {target:,} cells."
    return [f"Counted by {who}{when}. {_help(found, rater['kind'])}", area]


def _help(found: ReadingSet, kind: str) -> str:
    helped = found.readings[found.readings["assisted"]]
    if kind == Kind.MODEL:
        return "No person has checked these points."
    if helped.empty:
        imported = found.readings["imported"].any()
        return (
            "The points were imported, with no record of a model's help."
            if imported
            else "No model helped."
        )
    known = sorted({own for own in helped["assisted_by"] if own >= 0})
    models = f" ({joined(found.raters['name'].iloc[known], 3)})" if known else ""
    where = f" on {len(helped):,} of the {len(found.readings):,} patches" * (
        len(found.readings) > 1
    )
    return f"A model{models} helped{where}: the count began from its proposals."


def _area(summary: CountSummary) -> str:
    area_mm2 = summary.area_mm2
    if isnan(area_mm2):
        return "unknown"
    return f"{area_mm2:,.0f} mm²" if area_mm2 >= 1000 else f"{area_mm2:.3g} mm²"
