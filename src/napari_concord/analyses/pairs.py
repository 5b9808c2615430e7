"""Every two raters compared directly, on detection and on labels."""

from functools import partial

import pandas as pd

from napari_concord.agreement.pairs import MEASURES
from napari_concord.agreement.summary import mean_sd
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import FULL_WIDTH_IN, Chart, Note, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import heading, joined, shown
from napari_concord.model.words import counted

_ROWS_SHOWN = 15
_SMALL_MAP = 13  # raters; two such maps print on one page
_MAPS = {
    "detection_f1": "Detection: did the two mark the same cells, whatever the class?",
    "label_kappa": "Labels: did they give the same class to the cells that both marked?",
}
_METHODS = (
    "Pairs of raters were matched ignoring class, giving concordance and F1 for detection, and "
    "concordance and Cohen's kappa for the labels of matched points."
)


def _result(scored: ScoredReadings) -> Result:
    found = figures.pairs(scored)
    json = {"pairs": found.to_dict()}
    if found.table["detection_f1"].isna().all():
        why = found.note or "No pair marked any cell."
        return Result("Pairs", absent=f"Pairs: {why}", json=json)
    ranked = [name for name in figures.ranked(scored)["rater"] if name in found.rater_names]
    order = ranked + [name for name in found.rater_names if name not in ranked]
    last = ", and the anchor is last" * (order[-1] == scored.scores.anchor)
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
    return Result("Pairs", parts, {"pairs": found.table}, methods=_METHODS, json=json)


def pair_map(matrix: pd.DataFrame, measure: str, caption: str) -> Chart:
    """A heat map that is as large as its raters need."""
    height_in = min(4.1 if len(matrix) <= _SMALL_MAP else 6.2, 1.8 + 0.3 * len(matrix))
    draw = partial(charts.heat_map, matrix=matrix, label=heading(measure))
    return Chart(draw, caption, (FULL_WIDTH_IN, height_in))


# Raters may share patches with each other, though none with the anchor.
ANALYSIS = Analysis(_result, position=50, needs_scores=False)
