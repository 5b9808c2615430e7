"""The sections that compare raters with each other, with themselves and over time.

Where the data cannot give a section, its function returns the reason.
"""

from functools import partial

import pandas as pd

from napari_concord.agreement.groups import Lineup
from napari_concord.agreement.pairs import MEASURES
from napari_concord.agreement.summary import PAIRS_CAVEAT, mean_sd
from napari_concord.model.words import counted
from napari_concord.report import charts
from napari_concord.report.analysis import Analysis
from napari_concord.report.page import FULL_WIDTH_IN, Chart, Note, Part, Section, Table, shown
from napari_concord.report.words import anova_data, anova_table, heading, interval, joined, percent

_ROWS_SHOWN = 10
_SMALL_MAP = 13  # raters; two such maps print on one page
_MAPS = {
    "detection_f1": "Detection: did the two mark the same cells, whatever the class?",
    "label_kappa": "Labels: did they give the same class to the cells that both marked?",
}


def pairs(analysis: Analysis) -> Section | str:
    """Heat maps of every pair, for detection and for labels."""
    found = analysis.pairs
    if found.note:
        return f"Pairs: {found.note}"
    ranked = [name for name in analysis.raters["rater"] if name in found.rater_names]
    order = ranked + [name for name in found.rater_names if name not in ranked]
    last = ", and the anchor is last" * (order[-1] == analysis.scores.anchor)
    # With one class the labels cannot differ, so their concordance of 1 would mean nothing.
    measures = [m for m in MEASURES if len(found.class_names) > 1 or m.startswith("detection")]
    means = joined(
        "{} {} ± {}".format(heading(measure), *map(shown, mean_sd(found.table[measure])))
        for measure in measures
        if found.table[measure].count() > 1
    )
    parts: list[Part] = [
        "Every two raters, compared directly on the patches that both finished, with no anchor."
        + (f" Mean ± SD over {counted(len(found.table), 'pair')}: {means}." if means else "")
    ]
    for measure, question in _MAPS.items():
        if found.table[measure].isna().all():
            reason = "no pair has cells of two classes in common, or any cell at all"
            parts.append(Note(f"The {heading(measure)} is undefined: {reason}."))
        elif len(order) > 2:
            caption = f"{question} Raters are in order of conformity{last}."
            parts.append(pair_map(found.matrix(measure).loc[order, order], measure, caption))
    worst = found.table.sort_values(MEASURES[0], kind="stable").head(_ROWS_SHOWN)
    table = worst[["first", "second", "patches", *measures]].rename(columns=heading)
    parts.append(Table(table, f"The least concordant pairs ({len(worst)} of {len(found.table):,})"))
    return Section("Pairs", parts, {"pairs": found.table})


def pair_map(matrix: pd.DataFrame, measure: str, caption: str) -> Chart:
    """A heat map that is as large as its raters need."""
    height_in = min(4.1 if len(matrix) <= _SMALL_MAP else 6.2, 1.8 + 0.3 * len(matrix))
    draw = partial(charts.heat_map, matrix=matrix, label=heading(measure))
    return Chart(draw, caption, (FULL_WIDTH_IN, height_in))


def models(analysis: Analysis) -> Section | str:
    """Human–human against human–model pairs."""
    found = analysis.rounds.models
    if not found:
        return "People against models: no model shares a patch with a person in any round."
    parts: list[Part] = []
    for name, tests in found.items():
        caption = "{}: mean ± SD over {:,} human–human and {:,} human–model pairs"
        sizes = tests[MEASURES[0]].groups["n"]
        parts.append(Table(anova_table(tests), caption.format(name.capitalize(), *sizes)))
    if analysis.rounds.table["assisted"][analysis.rounds.table["name"].isin(list(found))].any():
        parts.append(Note("People who start from a pre-fill are drawn towards its model."))
    data = pd.concat(anova_data(tests).assign(round=name) for name, tests in found.items())
    return Section("People and models", [*parts, Note(PAIRS_CAVEAT)], {"human_model": data})


def rounds(analysis: Analysis) -> Section | str:
    found = analysis.rounds
    if len(found.table) < 2:
        return "Rounds: there is only one."
    table = found.table.drop(columns=["round", "assisted"]).rename(columns={"name": "round"})
    parts: list[Part] = [Table(table.rename(columns=heading))]
    if found.raters["mf1"].notna().any():
        draw = partial(charts.by_round, raters=found.raters, named=analysis.below)
        parts.append(Chart(draw, "Each rater's conformity, round by round."))
    parts += [Table(anova_table(found.pairs), "Pairs of people, mean ± SD"), Note(found.note)]
    data = {
        "rounds": found.table,
        "raters_by_round": found.raters,
        "pairs_by_round": anova_data(found.pairs),
    }
    return Section("Rounds", parts, data)


def assistance(analysis: Analysis) -> Section | str:
    found, rows = analysis.assistance, analysis.assistance.raters
    if rows.empty:
        return "Assistance: no scored reading is marked as assisted."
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
    return Section("Assisted and unassisted", parts, {"assistance": rows})


def intra_rater(analysis: Analysis) -> Section | str:
    table = analysis.intra_rater
    if table.empty:
        return "Intra-rater agreement: nobody read a patch twice under the same conditions."
    parts: list[Part] = [
        "Each person's reading against their own next reading of the same patch. People can "
        "hardly agree with others more than with themselves.",
        Table(table.rename(columns=heading)),
    ]
    return Section("Each rater against themselves", parts, {"intra_rater": table})


def drift(analysis: Analysis) -> Section | str:
    found = analysis.drift
    if found.note:
        return found.note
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
    draw = partial(charts.drift, timeline=found.timeline, named=moved or analysis.below)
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
    return Section("Over time", parts, {"drift": found.trends, "timeline": found.timeline})


def groups(lineup: Lineup | None) -> Section | str:
    """What each percentile group holds and costs."""
    if lineup is None or lineup.readings.empty:
        return "Conformity groups: they need a study in which scored raters have training patches."
    rows = lineup.table()
    table = pd.DataFrame(
        {
            "group": rows["group"],
            "raters": rows["raters"].map(len),
            "their mF1": list(map(interval, rows["lowest_mf1"], rows["highest_mf1"])),
            **{name: rows[name] for name in ("patches", "cells", "hours")},
            "who, lowest first": [joined(names, most=4) for names in rows["raters"]],
        }
    )
    parts: list[Part] = [
        "The finished training patches, laid end to end from the least conforming rater to the "
        "most. Group p25-100 drops the first quarter of them; a rater on a boundary is in both.",
        Table(table),
        Note("A dash for hours: no working time was recorded." * bool(rows["hours"].isna().any())),
        Note(f"Left out, with no score: {joined(lineup.unscored)}." if lineup.unscored else ""),
    ]
    data = rows.assign(raters=rows["raters"].map("; ".join))
    return Section("Conformity groups", parts, {"groups": data})
