"""The points table: one row for each point, or for each empty reading."""

from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats.columns import constant, refuse_rows, renamed
from napari_concord.formats.drawing import class_of_unclassed
from napari_concord.formats.source import Source
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.formats.tables import Columns
from napari_concord.model.annotations import (
    DOUBT_COLUMNS,
    MAX_COORDINATE,
    OPTIONAL_COLUMNS,
    POINT_COLUMNS,
    Annotations,
)
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import GIVE_TRUE_MPP, MAX_MPP, MIN_MPP
from napari_concord.model.words import listed

COLUMNS = Columns(
    required=("x", "y"),
    optional=("class", "rater", "image", *OPTIONAL_COLUMNS),
    numbers=("x", "y", "mpp", "round", "repeat", "score", "area_mm2"),
)
MAX_ROUND = 999_999
_YES = ("true", "yes", "y", "t", "1", "1.0")
_NO = ("false", "no", "n", "f", "0", "0.0")


def checked(table: pd.DataFrame, source: Source) -> Annotations:
    """Check the rows of a typed table, and fill in what they leave out."""
    if table.empty:
        raise ConcordError(
            f"{source.path} holds no points. For a reading that found nothing, "
            "add a row with x, y and class blank."
        )
    for what in ("rater", "image"):
        table[what] = _names(table, what, source)
    check_positions(table, source.path, blanks_allowed=True)
    _blank_na(table, source)
    refuse_rows(
        table["x"].isna() & table["class"].notna(),
        table["class"],
        source.path,
        "the class '{}' has no x and y. For a reading that found nothing, leave all three blank.",
    )
    if (unclassed := table["x"].notna() & table["class"].isna()).any():
        name = class_of_unclassed(source, int(unclassed.sum()))
        classes = table["class"].cat.set_categories(sorted({*table["class"].cat.categories, name}))
        table["class"] = classes.mask(unclassed, name)
    for name, first in (("round", 1), ("repeat", 0)):
        if name in table:
            table[name] = _counts(table[name], first, source.path)
    if "mpp" in table and source.options.mpp is None:
        check_mpp(table["mpp"], source.path)
    if "score" in table:
        refuse_rows(np.isinf(table["score"]), table["score"], source.path, "the score is infinite.")
    if "area_mm2" in table:
        area = table["area_mm2"]
        refuse_rows((area <= 0) | np.isinf(area), area, source.path, "the area must be above 0.")
    if "assisted" in table:
        table["assisted"] = one_of(
            table["assisted"], (*_YES, *_NO), source.path, ("yes", "no")
        ).isin(_YES)
    if "kind" in table:
        table["kind"] = one_of(table["kind"], tuple(Kind), source.path)
    table["line"] = table.index.to_numpy(np.int32)
    return Annotations(table)


def _blank_na(table: pd.DataFrame, source: Source) -> None:
    """R writes NA for a gap. As a name it is kept wherever it could be one."""
    for name in {"class", "assisted", "kind"}.intersection(table):
        if "NA" in table[name].cat.categories:
            gap = (table[name] == "NA") & (table["x"].isna() if name == "class" else True)
            table[name] = table[name].mask(gap).cat.remove_unused_categories()
    if "NA" in table["class"].cat.categories:
        source.notices.append("'NA' was read as the name of a class. A blank cell means no class.")


def check_mpp(mpp: pd.Series, path: object) -> None:
    refuse_rows(
        (mpp < MIN_MPP) | (mpp > MAX_MPP),
        mpp,
        path,
        f"the pixel size of {{}} µm is outside {MIN_MPP:g}–{MAX_MPP:g} µm.",
        GIVE_TRUE_MPP,
    )


def one_of(
    column: pd.Series, allowed: tuple[str, ...], path: object, shown: tuple[str, ...] = ()
) -> pd.Series:
    """A column of keywords, in lower case."""
    lower = renamed(column, str.lower)
    problem = f"{column.name} is '{{}}'. Use one of {listed(shown or allowed)}."
    refuse_rows(lower.notna() & ~lower.isin(list(map(str, allowed))), column, path, problem)
    return lower


def _names(table: pd.DataFrame, what: str, source: Source) -> pd.Series | pd.Categorical:
    own = table[what].cat.categories if what in table else ()
    if not len(own):
        by_file_name = what == "rater" and source.options.rater_from_file_name
        return constant(source.fallback(what, by_file_name), len(table))
    problem = f"the {what} is blank. Fill it in on every row."
    refuse_rows(table[what].isna(), table[what], source.path, problem)
    if (given := source.given(what)) and list(own) != [given]:
        source.notices.append(f"The table names its own {what}s, so '{given}' was not applied.")
    return table[what]


def check_positions(table: pd.DataFrame, path: Path, blanks_allowed: bool = False) -> None:
    no_x, no_y = table["x"].isna(), table["y"].isna()
    wrong = no_x != no_y if blanks_allowed else no_x | no_y
    refuse_rows(wrong, table["x"], path, "the point needs both x and y.")
    for axis in "xy":
        problem = f"{axis} is {{}}, which is beyond any image. Give positions in pixels."
        refuse_rows(table[axis].abs() > MAX_COORDINATE, table[axis], path, problem)


def _counts(column: pd.Series, first: int, path: Path) -> pd.Series:
    if column.max() > first:
        problem = f"the {column.name} is blank, while other rows have one. Fill it in."
        refuse_rows(column.isna() & (first > 0), column, path, problem)
    column = column.fillna(first)
    wrong = ~column.between(first, MAX_ROUND) | (column != column.round())
    refuse_rows(wrong, column, path, f"{column.name} is {{}}. Use a whole number from {first} up.")
    return column.astype(np.int32)


def write(points: pd.DataFrame, path: Path) -> None:
    columns = [
        name for name in (*POINT_COLUMNS, *OPTIONAL_COLUMNS, *DOUBT_COLUMNS) if name in points
    ]
    write_csv(points[columns], path, "\t" if path.suffix.lower() == ".tsv" else ",")
