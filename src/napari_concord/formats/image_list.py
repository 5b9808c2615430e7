"""The list of images, or of rectangles on them, that a study is made from."""

from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats.columns import refuse_rows, renamed
from napari_concord.formats.delimited import read_delimited
from napari_concord.formats.points_table import check_mpp, one_of
from napari_concord.formats.tables import Columns
from napari_concord.model.annotations import MAX_COORDINATE
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

_RECTANGLE = ("x", "y", "width", "height")
_COLUMNS = Columns(
    required=("image",),
    optional=("mpp", "set", "slide", "patient", "patch", *_RECTANGLE),
    numbers=("mpp", *_RECTANGLE),
    keep_others=True,
)


def read_image_list(path: str | Path, mpp: float | None = None) -> pd.DataFrame:
    """One row for each patch, with its `line`. `mpp` replaces the list's own pixel sizes.

    `image` is a path as written, with forward slashes. `mpp`, `x`, `y`, `width` and `height` are
    floats, NaN where blank. A width and height with no x and y are the whole image's. All other
    columns are text, "" where blank.
    """
    path = Path(path)
    table = read_delimited(path, _COLUMNS)
    if table.empty:
        raise ConcordError(f"{path} lists no images.")
    refuse_rows(table["image"].isna(), table["image"], path, "the image is blank. Give its path.")
    table["image"] = renamed(table["image"], lambda name: name.replace("\\", "/"))
    if mpp is not None:
        table["mpp"] = mpp
    elif "mpp" in table:
        check_mpp(table["mpp"], path)
    if "set" in table:
        table["set"] = one_of(table["set"], tuple(PatchSet), path)
    if "x" in table or "y" in table:
        _check_rectangles(table, path)
    elif "width" not in table or "height" not in table:
        table = table.drop(columns=list(_RECTANGLE), errors="ignore")
    for name in table.columns.difference(_COLUMNS.numbers):
        table[name] = table[name].astype(object).where(table[name].notna(), "").astype(str)
    if "line" in table:
        raise ConcordError(f"{path}: the column name 'line' is reserved. Rename it.")
    return table.assign(line=table.index).reset_index(drop=True)


def _check_rectangles(table: pd.DataFrame, path: Path) -> None:
    if missing := [name for name in _RECTANGLE if name not in table]:
        raise ConcordError(
            f"{path} has no column {listed(missing)}. A rectangle needs {listed(_RECTANGLE)}. "
            "If this is a table of points, import it instead."
        )
    given = table[list(_RECTANGLE)].notna().any(axis=1)
    for name, least in zip(_RECTANGLE, (0, 0, 1, 1), strict=True):
        column = table[name]
        whole = column.between(least, MAX_COORDINATE) & (column == np.round(column))
        problem = f"{name} must be a whole number of pixels, from {least} up."
        refuse_rows(given & ~whole, column, path, problem)
