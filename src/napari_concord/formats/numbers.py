"""Numbers as a table spells them, with a decimal point or a decimal comma."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from napari_concord.formats.columns import refuse_rows, renamed

_BLANKS = ("na", "n/a", "#n/a", "nan", "null", "none")
_AMBIGUOUS = (
    "which could have decimals or thousands. Save the numbers with a decimal point "
    "and no thousands marks, in a comma-separated file."
)
_NO_NUMBER = "which is not a number. Correct it, or remove the row."

Floats = NDArray[np.float64]


def as_numbers(texts: Sequence[str] | pd.Index, decimal: str) -> Floats:
    """Each text's value if this is the decimal mark; NaN where it is then no number."""
    other = "," if decimal == "." else "."
    cells, thousands = pd.Series(texts, dtype=str), f"[{other}' ’]"
    grouped = cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d+)?")
    cells = cells.mask(grouped, cells[grouped].str.replace(thousands, "", regex=True))
    cells = cells.mask(cells.str.contains(other, regex=False)).str.replace(decimal, ".")
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


class NumberReader:
    """Reads one file's numbers. pandas takes one decimal mark, and would not say that it misread.

    "1,234" reads both ways, so it follows the file's other numbers. Where they do not tell, only
    `usual_mark` is taken for a decimal mark.
    """

    def __init__(self, source: object, usual_mark: str | None = ".") -> None:
        self._source = source
        self._usual_mark = usual_mark
        self._proven_marks: set[str] = set()

    def read(
        self, frame: pd.DataFrame, names: Sequence[str], unknown: str = ""
    ) -> dict[str, pd.Series]:
        """The named columns as floats, with NaN for blanks and for the text `unknown`."""
        numbers, spelled = {}, []
        for name in names:
            numbers[name], text = _numbers_and_text(frame[name], unknown)
            if text is not None:
                point, comma = (as_numbers(text.cat.categories, mark) for mark in ".,")
                one_way = np.isnan(point) != np.isnan(comma)
                self._proven_marks.update(np.where(np.isnan(comma[one_way]), ".", ","))
                spelled.append((name, text, point, comma))
        for name, text, point, comma in spelled:
            numbers[name] = numbers[name].fillna(self._settled(text, point, comma))
        return numbers

    def _settled(self, column: pd.Series, point: Floats, comma: Floats) -> pd.Series:
        texts, codes = column.cat.categories, column.cat.codes.to_numpy()
        by_comma = np.isnan(point) | (~np.isnan(comma) & (self._proven_marks == {","}))
        values = np.where(by_comma, comma, point)
        unsure = (point < comma) | (point > comma) if len(self._proven_marks) != 1 else False
        if self._usual_mark:
            unsure = unsure & ~texts.str.contains(self._usual_mark, regex=False)
        unread = np.isnan(values) & ~texts.str.lower().isin(_BLANKS)
        for wrong, problem in ((unread, _NO_NUMBER), (unsure, _AMBIGUOUS)):
            rows = np.isin(codes, np.flatnonzero(wrong))
            refuse_rows(rows, column, self._source, f"{column.name} is '{{}}', {problem}")
        return pd.Series(np.append(values, np.nan)[codes], index=column.index)


def _numbers_and_text(column: pd.Series, unknown: str) -> tuple[pd.Series, pd.Series | None]:
    """The cells that are numbers already, and those still to be read. A workbook mixes both."""
    if is_numeric_dtype(column) and not is_bool_dtype(column):
        return column.astype(float), None
    numbers = pd.Series(np.nan, index=column.index, name=column.name)
    if column.dtype == object:
        is_number = np.array([isinstance(cell, float) for cell in column], dtype=bool)
        numbers[is_number] = column[is_number].to_numpy(float)
    return numbers, renamed(column.where(numbers.isna()), partial(_cleaned, unknown))


def _cleaned(unknown: str, text: str) -> str:
    return "" if text.strip() == unknown else " ".join(text.split()).replace("−", "-")
