"""Whether the raters agree on the result: each class's count, and the study's indices."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.count_agreement import POOR_BELOW, MeasureAgreement, compared_counts
from napari_concord.agreement.measures import measures_of, number_text
from napari_concord.agreement.unit_counts import Unit
from napari_concord.analyses.base import charts
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    HALF,
    Chart,
    Finding,
    Note,
    Part,
    Result,
    Severity,
    SplitCase,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import interval, joined, p_value, percent, shown
from napari_concord.model.indices import Index
from napari_concord.model.words import counted

TITLE = "Counts"
_MEASURES_SHOWN = 6
_CLASSES_APART = 2  # more share one table, and only those of the lowest ICC are plotted
_ROWS_SHOWN = 12
_SPLITS_SHOWN = 50
_EXPLAINED = 3
_METHODS = (
    "Counts and indices were compared between people by ICC(2,1) (two-way random effects, "
    "absolute agreement, single rater) with its F-based 95% interval, and with the anchor by "
    "Bland and Altman's bias and limits of agreement; biases were tested by t tests with Holm's "
    "correction over raters."
)


@once
def agreements(scored: ScoredReadings) -> list[MeasureAgreement]:
    """On the scored patches."""
    readings, scores = scored.readings, scored.scores
    compared = compared_counts(readings, scores.selection, Unit.PATCH, scored.anchor_is_person)
    return [MeasureAgreement(compared, m) for m in measures_of(scores.class_names, scored.indices)]


def worth_showing(found: Sequence[MeasureAgreement]) -> list[MeasureAgreement]:
    """The indices first. A class of which nobody marked a cell says nothing."""
    used = [own for own in found if not own.index.is_count or np.nansum(own.values)]
    return sorted(used, key=lambda own: _is_plain_count(own.index))


def scale_of(index: Index) -> int:
    return 100 if index.is_proportion else 1


def label_of(index: Index) -> str:
    """As in "Ki-67 (%)"."""
    return f"{index.name} ({index.unit})" if index.unit else index.name


def bland_altman(own: MeasureAgreement, place: int, *, alone: bool = False) -> Chart:
    """One rater's differences with their limits; unless `alone`, among everyone else's."""
    scale, row = scale_of(own.index), own.raters.loc[place]
    means, gaps = scale * (own.values + own.reference) / 2, scale * (own.values - own.reference)
    rest = (np.arange(len(gaps)) != place) & (not alone)
    draw = partial(
        charts.bland_altman,
        label=label_of(own.index),
        rater=row["rater"],
        own=(means[place], gaps[place]),
        others=(means[rest], gaps[rest]),
        limits=[scale * row[name] for name in ("lower", "bias", "upper")],
    )
    caption = (
        f"{own.index.name}: each {own.compared.by} against the reference. The lines are the bias "
        f"and the limits of agreement of {row['rater']}."
    )
    return Chart(draw, caption, HALF)


def widest(own: MeasureAgreement) -> int | None:
    """The place of the rater whose limits reach furthest from zero."""
    reach = own.raters[["lower", "upper", "bias"]].abs().max(axis=1).dropna()
    return int(reach.idxmax()) if len(reach) else None


def section(found: Sequence[MeasureAgreement]) -> Result:
    json = {"measures": [_json(own) for own in found]}
    if not found or not found[0].compared.units:
        absent = "No two raters finished the same patch, so agreement on counts is undefined."
        return Result(TITLE, absent=absent, json=json)
    useful = worth_showing(found)
    chosen, by = useful[:_MEASURES_SHOWN], found[0].compared.by
    classes = [own for own in chosen if _is_plain_count(own.index)]
    together = classes if len(classes) > _CLASSES_APART else []
    plotted = [own for own in chosen if own not in classes]
    plotted += sorted(classes, key=lambda own: np.nan_to_num(own.icc.icc, nan=1))[:_CLASSES_APART]
    parts: list[Part] = [
        *(part for own in useful for part in _splits(own)),
        _icc_table(useful),
        Note(
            "The ICC is 1 where the people get the same values, and near 0 where they differ from "
            f"each other as much as one {by} does from the next. It uses each {by} on which all "
            "of them have a value."
        ),
        *(_pair_table(own) for own in chosen),
        *(_bias_table(own) for own in chosen if own not in together),
        *([_class_bias_table(together)] if together else []),
        Note(
            f"The bias is the mean of rater less reference for one {by}, and about 95% of the "
            "differences lie within the limits. Tests are Holm-corrected over the raters."
            + f" The full tables have all {len(useful)} measures."
            * (len(useful) > len(chosen))
        ),
        *(bland_altman(own, place) for own in plotted if (place := widest(own)) is not None),
    ]
    return Result(TITLE, parts, _whole_tables(found), methods=_METHODS, json=json)


def count_findings(found: Sequence[MeasureAgreement]) -> Iterator[Finding]:
    useful = worth_showing(found)
    yield from (_split_finding(own) for own in useful if len(own.splits))
    if poor := [own for own in useful if own.is_poor]:
        yield _poor_finding(poor)
    if biased := [own for own in useful if own.raters["biased"].any()]:
        yield _bias_finding(biased)


def _summary(own: MeasureAgreement) -> dict[str, Any]:
    index, (kappa, observed) = own.index, own.at_cut_off
    summary = {"measure": index.name, "formula": index.formula, "units": own.units}
    summary |= {"people": len(own.complete), "icc": own.icc.icc}
    summary |= {"icc_low": own.icc.low, "icc_high": own.icc.high, "note": own.note}
    if index.cut_off is None:
        return summary
    return summary | {"cut_off": index.cut_off, "agreement": observed, "kappa": kappa}


def _json(own: MeasureAgreement) -> dict[str, Any]:
    return _summary(own) | {"raters": own.raters, "pairs": own.pairs, "splits": own.splits}


def _whole_tables(found: Sequence[MeasureAgreement]) -> dict[str, pd.DataFrame]:
    def stacked(name: str) -> pd.DataFrame:
        frames = {own.index.name: getattr(own, name) for own in found}
        filled = {measure: frame for measure, frame in frames.items() if len(frame)} or frames
        return pd.concat(filled, names=["measure"]).reset_index(0).reset_index(drop=True)

    splits = stacked("splits")
    return {
        "count_agreement": pd.DataFrame(map(_summary, found)),
        "count_bias": stacked("raters"),
        "count_pairs": stacked("pairs"),
        "count_splits": splits.assign(
            **{side: splits[side].map("; ".join) for side in ("at_or_above", "below")}
        ),
    }


def _icc_table(found: Sequence[MeasureAgreement]) -> Table:
    table = pd.DataFrame(
        {
            "measure": [own.index.name for own in found],
            "ICC": [round(own.icc.icc, 9) + 0.0 for own in found],  # never −0.00
            "95% interval": [interval(own.icc.low, own.icc.high) for own in found],
            "people": [len(own.complete) for own in found],
            "units": [own.units for own in found],
        }
    )
    if any(notes := [own.note for own in found]):
        table["note"] = notes
    return Table(table, "Between the people", [n for n, own in enumerate(found) if own.is_poor])


def _pair_table(own: MeasureAgreement) -> Table:
    rows = own.pairs.sort_values("icc", kind="stable").head(_ROWS_SHOWN)
    caption = f"{own.index.name}: each pair's ICC{_cut_short(rows, own.pairs, 'lowest')}"
    return Table(rows.rename(columns={"icc": "ICC"}), caption)


def _bias_table(own: MeasureAgreement) -> Table:
    raters, scale = own.raters[own.raters["units"] > 0], scale_of(own.index)
    rows = raters.sort_values("bias", key=abs, ascending=False, kind="stable").head(_ROWS_SHOWN)
    table = pd.DataFrame(
        {
            "rater": rows["rater"],
            "total": scale * rows["total"],
            "reference": scale * rows["anchor_total"],
            "bias": scale * rows["bias"],
            "limits": list(map(interval, scale * rows["lower"], scale * rows["upper"])),
            "p": list(map(p_value, rows["p_holm"])),
            "units": rows["units"],
        }
    )
    if own.index.cut_off is not None:
        table["across the cut-off"], table["kappa"] = rows["other_side"], rows["kappa"]
    caption = f"{label_of(own.index)} against {_reference(own)}"
    caption += _cut_short(rows, raters, "most biased")
    return Table(table, caption, set(np.flatnonzero(rows["biased"]).tolist()))


def _class_bias_table(found: Sequence[MeasureAgreement]) -> Table:
    raters = found[0].raters[found[0].raters["units"] > 0]
    size = pd.concat([own.raters["bias"] for own in found], axis=1).abs().sum(axis=1)[raters.index]
    places = size.sort_values(ascending=False, kind="stable").index[:_ROWS_SHOWN]
    rows = [
        [
            f"{shown(r.bias, 1)}{'*' * r.biased} ({shown(interval(r.lower, r.upper), 1)})"
            for r in own.raters.loc[places].itertuples()
        ]
        for own in found
    ]
    table = pd.DataFrame(
        zip(raters["rater"][places], *rows, strict=True),
        columns=["rater", *(own.index.name for own in found)],
    )
    caption = f"Counts against {_reference(found[0])}: bias (limits), * beyond chance"
    return Table(table, caption + _cut_short(table, raters, "most biased"))


def _is_plain_count(index: Index) -> bool:
    return index.is_count and index.cut_off is None


def _splits(own: MeasureAgreement) -> list[Part]:
    index, by = own.index, own.compared.by
    if index.cut_off is None:
        return []
    rows, text = own.splits.head(_SPLITS_SHOWN), partial(number_text, index)
    table = pd.DataFrame(
        {
            by.value: rows["unit"],
            "lowest": list(map(text, rows["lowest"])),
            "highest": list(map(text, rows["highest"])),
            "at or above": [joined(names, 3) for names in rows["at_or_above"]],
            "below": [joined(names, 3) for names in rows["below"]],
        }
    )
    cases = [
        SplitCase(r.unit, r.dissenter, index, r.value, r.reference)
        for r in rows.itertuples()
        if by is Unit.PATCH
    ]
    caption = f"{index.name}: split at {_cut_off(index)}{_cut_short(rows, own.splits, 'closest')}"
    return [Table(table, caption, cases=cases), _at_cut_off(own)]


def _at_cut_off(own: MeasureAgreement) -> str:
    index, (kappa, observed) = own.index, own.at_cut_off
    if isnan(observed):
        return f"The people's agreement at the cut-off of {index.name} is undefined: {own.note}."
    return (
        f"For {index.name}, two people put one {own.compared.by} on the same side of the cut-off "
        f"{percent(observed)} of the time (kappa {'undefined' if isnan(kappa) else shown(kappa)})."
    )


def _split_finding(own: MeasureAgreement) -> Finding:
    index, text = own.index, partial(number_text, own.index)
    compared = int(np.sum(np.sum(~np.isnan(own.values), axis=0) > 1))
    cases = [f"{r.unit} ({text(r.lowest)} to {text(r.highest)})" for r in own.splits.itertuples()]
    return Finding(
        f"Raters fall on different sides of the cut-off of {index.name} ({_cut_off(index)}) on "
        f"{len(cases):,} of {counted(compared, own.compared.by.value)}.",
        [f"{joined(cases, _EXPLAINED + 1)}.", _at_cut_off(own) if own.units else ""],
        Severity.WARNING,
    )


def _poor_finding(poor: Sequence[MeasureAgreement]) -> Finding:
    counts = "the count of " * all(own.index.is_count for own in poor)
    named = joined((f"{own.index.name} (ICC {shown(own.icc.icc)})" for own in poor), _EXPLAINED + 1)
    alone = len(poor) == 1
    evidence = [
        f"{own.index.name}: {_spread(own)}. "
        * (not alone)
        + f"The ICC's 95% interval is {interval(own.icc.low, own.icc.high)}, from "
        f"{counted(own.units, own.compared.by.value)}."
        for own in poor[:_EXPLAINED]
    ]
    blame = f"An ICC under {POOR_BELOW} is about the raters together, and blames none of them."
    return Finding(
        f"The raters do not agree well on {counts}{named}{f': {_spread(poor[0])}' * alone}.",
        [*evidence, blame],
        Severity.WARNING,
    )


def _spread(own: MeasureAgreement) -> str:
    totals, anchor = own.complete_totals
    low, high = (number_text(own.index, each) for each in (totals.min(), totals.max()))
    beside = "" if isnan(anchor) else f" where the anchor has {number_text(own.index, anchor)}"
    return f"their totals run from {low} to {high}{beside}"


def _bias_finding(biased: Sequence[MeasureAgreement]) -> Finding:
    evidence, names = [], []
    for own in biased:
        rows = own.raters[own.raters["biased"]].sort_values("bias", key=abs, ascending=False)
        names += rows["rater"].tolist()
        text = partial(number_text, own.index)
        totals = [
            f"{r.rater} has {text(r.total)} against {text(r.anchor_total)}"
            for r in rows.itertuples()
        ]
        evidence.append(f"{own.index.name}: {joined(totals, _EXPLAINED + 1)}.")
    who = list(dict.fromkeys(names))
    subject = joined(who) if len(who) <= _EXPLAINED else f"{len(who):,} raters"
    return Finding(
        f"{subject} {'counts' if len(who) == 1 else 'count'} consistently higher or lower than "
        f"{_reference(biased[0])}: {joined((own.index.name for own in biased), _EXPLAINED + 1)}.",
        [*evidence[:_MEASURES_SHOWN], "That is beyond chance, allowing for the number of raters."],
        Severity.WARNING,
        who[0],
    )


def _reference(own: MeasureAgreement) -> str:
    return "the other people's mean" if own.compared.by_consensus else "the anchor"


def _cut_off(index: Index) -> str:
    return f"{index.cut_off_text} {index.unit}" if index.per_mm2 else index.cut_off_text


def _cut_short(rows: pd.DataFrame, whole: pd.DataFrame, which: str) -> str:
    return f" (the {which} {len(rows)} of {len(whole):,})" if len(rows) < len(whole) else ""


ANALYSIS = Analysis(
    lambda scored: section(agreements(scored)),
    lambda scored: count_findings(agreements(scored)),
    position=25,
)
