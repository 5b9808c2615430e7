"""F1 by class, and what each class was taken for."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from napari_concord.agreement.mistakes import Mistakes
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Finding,
    Note,
    Part,
    Result,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import joined, percent
from napari_concord.model.words import counted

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
_CONFUSIONS_SHOWN = 3
_FEWEST_CONFUSED = 5


def _result(scored: ScoredReadings) -> Result:
    scores, mistakes = scored.scores, figures.mistakes(scored)
    by_class = scores.class_f1.iloc[figures.ranked(scored).index]
    cells = joined((f"{name} {n:,}" for name, n in scores.anchor_cells.items()), most=100)
    parts: list[Part] = [f"The anchor's cells: {cells}."]
    if len(scores.class_names) == 1:
        parts.append("There is one class, so mF1 is its F1 and no classes can be confused.")
    elif scores.class_names:
        parts += _class_tables(by_class, figures.below(scored))
        if by_class.isna().any(axis=None):
            parts.append(Note("A dash: neither the rater nor the anchor used that class."))
        parts += confusion_tables(mistakes, None, "the anchor", "the raters")
    confusion = mistakes.confusion().reset_index(names="anchor", allow_duplicates=True)
    tables = {"classes": scores.classes, "confusion": confusion}
    return Result("Classes", parts, tables, json={"confused": mistakes.confused()})


def _class_tables(by_class: pd.DataFrame, below: Collection[str]) -> list[Table]:
    """Of a crowd, the spread in each class and the raters who need a closer look."""
    tables, caption = [], "F1 by class"
    if len(by_class) > _ALL_RATERS_UP_TO:
        spread = by_class.quantile(list(_QUARTILES.values())).set_axis(list(_QUARTILES))
        tables = [Table(own, "F1 by class, over all raters") for own in _across(spread, "")]
        scored = by_class.dropna(how="all")
        lowest = np.arange(len(scored)) >= len(scored) - _ROWS_SHOWN
        by_class = scored[lowest | scored.index.isin(below)]
        caption += f", for the lowest {len(by_class)} raters (the CSV table and the JSON have all)"
    flagged = set(np.flatnonzero(by_class.index.isin(below)).tolist())
    return [*tables, *(Table(own, caption, flagged) for own in _across(by_class, "rater"))]


def confusion_tables(mistakes: Mistakes, rater: str | None, rows: str, columns: str) -> list[Table]:
    """One rater's confusion table or everyone's, cut to fit a page."""
    table = mistakes.confusion(rater).astype("Int64")
    table.iloc[-1, -1] = pd.NA
    caption = f"Cells by the class that {rows} gave (rows) and that {columns} gave (columns)"
    return [Table(own, caption, confusion=True) for own in _across(table, "")]


def _across(table: pd.DataFrame, corner: str) -> list[pd.DataFrame]:
    return [
        table.iloc[:, start : start + _CLASSES_ACROSS].reset_index(
            names=[corner], allow_duplicates=True
        )
        for start in range(0, table.shape[1], _CLASSES_ACROSS)
    ]


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    everyones, people = figures.mistakes(scored), figures.people(scored)
    names = everyones.class_names
    if len(names) < 2 or people.empty:
        return
    mistakes = Mistakes(list(people["rater"]), names, everyones.tables[people.index])
    confused = mistakes.confused()
    frequent = confused[confused["cells"] >= _FEWEST_CONFUSED]
    if frequent.empty:
        total = counted(int(confused["cells"].sum()), "class conflict")
        yield Finding("No two classes are often confused.", [f"There are {total} in all."])
        return
    worst = frequent.nlargest(_CONFUSIONS_SHOWN, "share")
    evidence = [
        f"{true} taken for {given}: {percent(share)} of the readings of such cells ({cells:,} "
        f"times){_by_whom(mistakes, names.index(true), names.index(given))}."
        for true, given, cells, share in worst.itertuples(index=False)
    ]
    evidence.append(
        "If a few raters confuse two classes, retrain them. If most do, mend the guideline."
    )
    true, given = worst.iloc[0, :2]
    yield Finding(f"The class most often confused is {true}, taken for {given}.", evidence)


def _by_whom(mistakes: Mistakes, true: int, given: int) -> str:
    counts = mistakes.tables[:, true, given]
    if len(counts) < 3:
        return ""
    order, making = np.argsort(-counts, kind="stable"), np.count_nonzero(counts)
    few = order[: np.searchsorted(counts[order].cumsum(), 0.75 * counts.sum()) + 1]
    if len(few) > max(1, len(counts) // 4):
        few = order[:1] if counts.max() > counts.sum() / 2 else order[:0]
    if len(few):
        return f", {counts[few].sum():,} of them by {joined(mistakes.rater_names[r] for r in few)}"
    if making == len(counts):
        return f", by all {making} raters"
    return f", by {making} of the {len(counts)} raters"


ANALYSIS = Analysis(_result, _findings, position=20, always=True)
