"""Figures and lists as they read in a sentence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isnan
from numbers import Integral, Real

import pandas as pd

from napari_concord.agreement.summary import Anova

DASH = "–"
TRUST = "How far to trust the scores"  # the section that several analyses share
SMALLEST_CHANGE = 0.02  # in kappa or mF1, for a sentence to call it a rise or a fall
ANOVA_METHODS = (
    "Groups of pairs were compared by one-way ANOVA, which is indicative only because pairs share "
    "raters."
)


@dataclass(frozen=True, order=True)
class Figures:
    """Several numbers in one cell of a table, which each face rounds as it does single ones."""

    values: tuple[float, ...]
    between: str

    def __str__(self) -> str:
        return shown(self)


def shown(value: object, decimals: int = 2) -> str:
    """A value as a reader sees it: rounded, thousands apart, and a dash for undefined."""
    if isinstance(value, str):
        return value
    if isinstance(value, Figures):
        return value.between.join(shown(each, decimals) for each in value.values)
    if pd.isna(value):
        return DASH
    if isinstance(value, Integral):
        return f"{value:,}"
    return f"{value:z,.{decimals}f}".replace("-", "−") if isinstance(value, Real) else str(value)


def joined(items: Iterable[object], most: int = 8) -> str:
    """As in "a, b and c", cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def percent(share: float) -> str:
    if pd.isna(share):
        return DASH
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def interval(low: float, high: float) -> Figures:
    return Figures((low,) if isnan(low) else (low, high), " to " if low < 0 else "–")


def p_value(p: float) -> str:
    if isnan(p):
        return DASH
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def error_words(class_names: list[str], true: int, given: int) -> str:
    """One entry of a confusion table, whose last row and column are "not marked"."""
    if given == len(class_names):
        return f"{class_names[true]} left unmarked"
    if true == len(class_names):
        return f"an extra mark of {class_names[given]}"
    return f"{class_names[true]} taken for {class_names[given]}"


def heading(column: str) -> str:
    """A column's name as a table shows it."""
    return column.replace("_", " ").replace("f1", "F1")


def anova_table(tests: Mapping[str, Anova]) -> pd.DataFrame:
    """A row for each measure, with mean ± SD for each group of pairs and the test."""
    rows = []
    for measure, test in tests.items():
        row: dict[str, object] = {"measure": heading(measure)}
        for own in test.groups.itertuples():
            row[own.group] = Figures((own.mean, own.sd) if own.n > 1 else (own.mean,), " ± ")
        rows.append(row | {"ANOVA F": test.f, "p": test.note or p_value(test.p)})
    return pd.DataFrame(rows)


def anova_data(tests: Mapping[str, Anova]) -> pd.DataFrame:
    """The same unrounded, with a row for each measure and group."""
    return pd.concat(
        test.groups.assign(measure=measure, anova_f=test.f, anova_p=test.p)
        for measure, test in tests.items()
    )[["measure", "group", "n", "mean", "sd", "anova_f", "anova_p"]]
