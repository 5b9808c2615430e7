"""The sections on scores against the anchor: raters, classes, limits and patches."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.intervals import APPROXIMATE_BELOW
from napari_concord.agreement.mistakes import Mistakes
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, RARE_BELOW
from napari_concord.agreement.summary import distribution
from napari_concord.model.entities import Kind
from napari_concord.model.words import counted
from napari_concord.report import charts
from napari_concord.report.analysis import Analysis
from napari_concord.report.contested import SPLIT_RULE
from napari_concord.report.page import HALF, Card, Chart, Gallery, Note, Part, Section, Table, shown
from napari_concord.report.pictures import WIDTH_UM
from napari_concord.report.words import interval, joined, p_value, percent

_ROWS_SHOWN = 20
_ALL_RATERS_UP_TO = 40
_QUARTILES = {
    "highest": 1,
    "upper quartile": 0.75,
    "median": 0.5,
    "lower quartile": 0.25,
    "lowest": 0,
}
_CLASSES_ACROSS = 8


def raters(analysis: Analysis) -> Section:
    """Each rater's score, interval and errors."""
    rows = analysis.raters
    # What holds for everyone is said once.
    all_rough = bool((rows["interval_note"][rows["mf1"].notna()] == "approximate").all())
    table = pd.DataFrame(
        {
            "rank": [n if scored else None for n, scored in enumerate(rows["mf1"].notna(), 1)],
            "rater": rows["rater"],
            "patches": rows["patches"],
            "mF1": rows["mf1"],
            "approx. " * all_rough + "95% interval": list(map(interval, rows["low"], rows["high"])),
        }
    ).astype({"rank": "Int64"})
    if rows["rare_classes"].map(len).any():
        table["without rare classes"] = rows["mf1_without_rare"]
    if analysis.scores.selection.assisted:
        table["pre-fill alone"] = rows["prefill_mf1"]
    table[["missed", "extra", "class conflicts"]] = rows[["missed", "extra", "conflicts"]]
    notes = [_rater_note(row, all_rough) for row in rows.itertuples()]
    if any(notes):
        table["note"] = notes
    parts: list[Part] = [
        Chart(
            partial(charts.ranking, raters=rows, flagged=analysis.below),
            "Conformity, best first. The intervals show how far other patches could move a score; "
            "raters whose intervals overlap widely cannot be ranked.",
        ),
        Table(table, flagged=_flagged(analysis)),
        Note(
            "Missed cells are the anchor's alone, and extra ones the rater's alone. In a class "
            "conflict both marked the cell, with different classes."
        ),
    ]
    data = rows.drop(columns="provisional").assign(rare_classes=rows["rare_classes"].map("; ".join))
    return Section("Raters", parts, {"raters": data})


def _rater_note(row: Any, all_rough: bool) -> str:
    rough = row.interval_note == "approximate" and not all_rough
    notes = (
        "" if row.kind == Kind.PERSON else row.kind,
        row.verdict,
        "" if row.note in row.verdict else row.note,
        "approximate interval" if rough else "",
        "voted in the anchor" if row.voted else "",
    )
    return "; ".join(note for note in notes if note)


def _flagged(analysis: Analysis) -> set[int]:
    return set(analysis.raters.index[analysis.raters["rater"].isin(analysis.below)])


def classes(analysis: Analysis) -> Section:
    """F1 by class, and what each class was taken for."""
    scores = analysis.scores
    by_class = scores.class_f1.loc[analysis.raters["rater"]]
    cells = joined((f"{name} {n:,}" for name, n in scores.anchor_cells.items()), most=100)
    parts: list[Any] = [f"The anchor's cells: {cells}."]
    if len(scores.class_names) == 1:
        parts.append("There is one class, so mF1 is its F1 and no classes can be confused.")
    else:
        parts += _class_tables(by_class, analysis.below)
        if by_class.isna().any(axis=None):
            parts.append(Note("A dash: neither the rater nor the anchor used that class."))
        parts += confusion_tables(analysis.mistakes, None, "the anchor", "the raters")
    confusion = analysis.mistakes.confusion().reset_index(names="anchor", allow_duplicates=True)
    return Section("Classes", parts, {"classes": scores.classes, "confusion": confusion})


def _class_tables(by_class: pd.DataFrame, below: Collection[str]) -> list[Table]:
    """Of a crowd, the spread in each class and the raters who need a closer look."""
    tables, caption = [], "F1 by class"
    if len(by_class) > _ALL_RATERS_UP_TO:
        spread = by_class.quantile(list(_QUARTILES.values())).set_axis(list(_QUARTILES))
        tables = [Table(own, "F1 by class, over all raters") for own in _across(spread, "")]
        scored = by_class.dropna(how="all")
        lowest = np.arange(len(scored)) >= len(scored) - _ROWS_SHOWN
        by_class = scored[lowest | scored.index.isin(below)]
        caption += f", for the lowest {len(by_class)} raters (classes.csv has all)"
    flagged = set(np.flatnonzero(by_class.index.isin(below)).tolist())
    return [*tables, *(Table(own, caption, flagged) for own in _across(by_class, "rater"))]


def confusion_tables(mistakes: Mistakes, rater: str | None, rows: str, columns: str) -> list[Table]:
    """One rater's confusion table or everyone's, in pieces that fit a page."""
    table = mistakes.confusion(rater).astype("Int64")
    table.iloc[-1, -1] = pd.NA
    caption = f"Cells by the class that {rows} gave (rows) and that {columns} gave (columns)"
    return [Table(own, caption) for own in _across(table, "")]


def _across(table: pd.DataFrame, corner: str) -> list[pd.DataFrame]:
    return [
        table.iloc[:, start : start + _CLASSES_ACROSS].reset_index(
            names=[corner], allow_duplicates=True
        )
        for start in range(0, table.shape[1], _CLASSES_ACROSS)
    ]


def limits(analysis: Analysis) -> Section:
    """How much the scores owe to the patches, chance, the radius and the anchor."""
    scores, check, people = analysis.scores, analysis.anchor_check, analysis.people
    patches = analysis.raters["patches"][analysis.raters["patches"] > 0]
    shared = "–".join(f"{n:,}" for n in sorted({patches.min(), patches.max()}))
    parts: list[Any] = [
        f"Patches behind each score: {shared}. Under {FEW_PATCHES_BELOW} give no interval, and "
        f"under {APPROXIMATE_BELOW} an approximate one that tends to be too narrow. A class of "
        f"which the anchor has under {RARE_BELOW} cells is rare: a few clicks move its F1 a long "
        "way. The chance level is the score with every point moved by two radii; it is high where "
        "cells are packed.",
        Chart(
            partial(
                charts.radius_curve,
                curve=analysis.curve.dropna(how="all"),
                radius_um=scores.radius_um,
                named=analysis.below,
            ),
            f"Scores at other match radii; the dotted line is the {scores.radius_um:g} µm in use. "
            "A line that still climbs there points to loose clicking more than to missed cells.",
        ),
        _anchor_table(analysis),
    ]
    if len(people) > 2:
        draw = partial(charts.histogram, values=people["mf1"], x_label="mF1", y_label="people")
        parts.append(Chart(draw, "Conformity of the people.", HALF))
    if (kappas := analysis.patches["kappa"]).count() > 2:
        draw = partial(charts.histogram, values=kappas, x_label="kappa", y_label="patches")
        parts.append(Chart(draw, "Kappa of the patches.", HALF))
    parts.append(_distributions({"people's mF1": people["mf1"], "patches' kappa": kappas}))
    data = {
        "radius_curve": analysis.curve.add_suffix(" µm").reset_index(names="rater"),
        "anchor_check": check.raters,
        "each_as_anchor": check.matrix.reset_index(names="anchor", allow_duplicates=True),
    }
    return Section("How far to trust the scores", parts, data)


def _anchor_table(analysis: Analysis) -> Table:
    rows = analysis.anchor_check.raters.dropna(subset="consensus_mf1")
    rows = rows.sort_values("consensus_mf1", ascending=False, kind="stable", ignore_index=True)
    is_anchor = rows["rater"] == analysis.scores.anchor
    table = pd.DataFrame(
        {
            "rank": rows.index + 1,
            "rater": rows["rater"].mask(is_anchor, rows["rater"] + " (the anchor)"),
            "mF1 against the consensus": rows["consensus_mf1"],
            "95% interval": list(map(interval, rows["low"], rows["high"])),
            "rank correlation as the anchor": rows["spearman"],
        }
    )
    caption = "Anchor check: scores against the consensus, and the ranking with another anchor"
    if len(table) > _ROWS_SHOWN:
        table = table[(table.index < 5) | (table.index >= len(table) - 5) | is_anchor]
        caption += " (the best five, the worst five and the anchor)"
    flagged = np.flatnonzero(is_anchor[table.index] & bool(analysis.anchor_check.suspect))
    return Table(table, caption, set(flagged))


def _distributions(columns: dict[str, pd.Series]) -> Table:
    found = {name: distribution(values) for name, values in columns.items()}
    rows = [
        (name, d.n, d.median, interval(d.low, d.high), d.sd, d.skewness, p_value(d.shapiro_p))
        for name, d in found.items()
        if d.n > 2
    ]
    names = ["", "n", "median", "range", "SD", "skewness", "Shapiro–Wilk p"]
    return Table(pd.DataFrame(rows, columns=names), "Distributions")


def patches(analysis: Analysis) -> Section:
    """The patches with the lowest agreement, and whether they wait for adjudication."""
    rows, scores = analysis.patches, analysis.scores
    worst = rows.head(_ROWS_SHOWN)
    table = pd.DataFrame(
        {
            "patch": worst["patch"],
            "anchor's cells": worst["anchor_cells"],
            "F1": worst["f1"],
            "kappa": worst["kappa"],
            "observed agreement": worst["observed_agreement"].map(percent),
            "kappa, all cells": worst["kappa_all"],
            "split cells": worst["split_cells"],
            "anchor outvoted": worst["outvoted"],
            "adjudication": worst["adjudication"],
        }
    )
    if scores.selection.by_consensus:
        del table["anchor outvoted"]
    reasons = rows["note"][rows["note"] != ""].value_counts()
    parts: list[Part] = [
        f"Mean kappa {shown(scores.mean_kappa)}, with an observed agreement of "
        f"{percent(rows['observed_agreement'].mean())}. Krippendorff's alpha on all marked cells: "
        f"{shown(scores.alpha)}.",
        Table(table, f"The lowest F1 first ({len(worst)} of {len(rows):,})"),
        Note(
            "Kappa is taken on the anchor's cells, so it ignores extra points, and on a patch of "
            "one class it is near zero even when nearly all agree. Kappa on all cells counts every "
            f"point. A cell is split when {SPLIT_RULE}. On any other cell, an anchor who differs "
            "is outvoted."
        ),
        *(
            Note(f"Kappa is undefined on {counted(n, 'patch')}: {why}.")
            for why, n in reasons.items()
        ),
    ]
    return Section("Patches", parts, {"patches": rows})


def gallery(cards: Sequence[Card]) -> Section:
    parts: list[Part] = [
        f"The cells on which the people are most evenly split, with their votes. Each picture is "
        f"{WIDTH_UM:g} µm across.",
        Gallery(cards),
    ]
    return Section("Most contested cells", parts)
