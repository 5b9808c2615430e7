"""Columns of names and numbers. A frame's index holds each row's line, for messages."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_bool_dtype, is_numeric_dtype, union_categoricals

from napari_concord.model.errors import ConcordError

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<by>[.,' ’])\d{3}((?P=by)\d{3})*([.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}


def refuse_rows(wrong: ArrayLike, column: pd.Series, source: object, problem: str) -> None:
    """Raise for the first wrong row, if any. `{}` in the problem stands for its value."""
    rows = np.flatnonzero(wrong)
    if len(rows):
        value = column.iloc[rows[0]]
        shown = f"{value:g}" if isinstance(value, float) else repr(str(value)[:60])[1:-1]
        more = f" Rows like it: {len(rows):,}." if len(rows) > 1 else ""
        line = column.index[rows[0]]
        raise ConcordError(f"{source}, line {line}: {problem.replace('{}', shown)}{more}")


def tidy(text: str) -> str:
    """Without padding, and with accents composed: macOS spells file names the other way."""
    return unicodedata.normalize("NFC", text.strip())


def renamed(column: pd.Series, rename: Callable[[str], str]) -> pd.Series:
    """A categorical column with each name replaced. Names may merge; "" is missing."""
    values = column.astype("category").array
    names = [rename(_as_text(value)) for value in values.categories]
    return pd.Series(categorical(names, values.codes), index=column.index, name=column.name)


def categorical(names: Sequence[str | None], codes: ArrayLike) -> pd.Categorical:
    """`names[codes]`, where names may repeat, and an empty name or a code of -1 is missing."""
    kept = {name: code for code, name in enumerate(sorted({name for name in names if name}))}
    recoded = np.array([*(kept.get(name or "", -1) for name in names), -1], dtype=np.int32)
    dtype = pd.CategoricalDtype(pd.Index(list(kept), dtype=str))
    return pd.Categorical.from_codes(recoded[np.asarray(codes)], dtype=dtype, validate=False)


def constant(name: str | None, length: int) -> pd.Categorical:
    return categorical([name], np.zeros(length, dtype=np.int8))


def _as_text(value: object) -> str:
    """Rater 7 stays "7" where a gap has made its column one of floats."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames with equal columns, one under another. Unlike `pd.concat`, keeps categoricals."""
    if len(frames) == 1:
        return frames[0]
    columns = {}
    for name, first in frames[0].items():
        parts = [frame[name] for frame in frames]
        if isinstance(first.dtype, pd.CategoricalDtype):
            columns[name] = union_categoricals(parts, sort_categories=True)
        else:
            columns[name] = np.concatenate(parts)
    return pd.DataFrame(columns, np.concatenate([frame.index for frame in frames]), copy=False)


class NumberReader:
    """Reads one file's numbers, with decimal points or commas and with thousands marks.

    "1,234" can be either, so it follows the file's other numbers. Where they do not tell, only
    `usual_mark` is taken for a decimal mark.
    """

    def __init__(self, source: object, usual_mark: str | None = ".") -> None:
        self._source = source
        self._usual_mark = usual_mark
        self._decimal_marks: set[str] = set()

    def read(self, frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
        """The named columns as floats, with NaN for blanks."""
        parts = {name: _numbers_and_text(frame[name]) for name in names}
        for _, spelled in parts.values():
            if spelled is not None:
                self._decimal_marks.update(map(_decimal_mark, spelled.cat.categories.tolist()))
        self._decimal_marks.discard("")
        return {
            name: numbers if spelled is None else numbers.fillna(self._parsed(spelled))
            for name, (numbers, spelled) in parts.items()
        }

    def _parsed(self, column: pd.Series) -> pd.Series:
        texts, codes = column.cat.categories.tolist(), column.cat.codes.to_numpy()
        values = [self._number(text) for text in texts]
        unread = [code for code, value in enumerate(values) if value is None]
        if unread:
            wrong = np.isin(codes, unread)
            problem = (
                "which could have decimals or thousands. Save the numbers with a decimal point "
                "and no thousands marks, in a comma-separated file."
                if _EITHER.fullmatch(column[wrong].iloc[0])
                else "which is not a number. Correct it, or remove the row."
            )
            refuse_rows(wrong, column, self._source, f"{column.name} is '{{}}', {problem}")
        return pd.Series(np.array([*values, np.nan])[codes], index=column.index)

    def _number(self, text: str) -> float | None:
        if _EITHER.fullmatch(text):
            mark = text[-4]
            if self._decimal_marks == {".", ","} - {mark}:
                return float(text.replace(mark, ""))
            if self._decimal_marks != {mark} and mark != self._usual_mark:
                return None
        if _PLAIN.fullmatch(text):
            return float(text.replace(",", "."))
        grouped = _GROUPED.fullmatch(text)
        if grouped and not (grouped[3] or "").startswith(grouped["by"]):
            return float(text.replace(grouped["by"], "").replace(",", "."))
        return np.nan if text.lower() in _NO_NUMBER else None


def _numbers_and_text(column: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """The cells that are numbers already, and those still to be read. A workbook mixes both."""
    if is_numeric_dtype(column) and not is_bool_dtype(column):
        return column.astype(float), None
    numbers = pd.Series(np.nan, index=column.index, name=column.name)
    if column.dtype == object:
        is_number = np.array([isinstance(cell, float) for cell in column], dtype=bool)
        numbers[is_number] = column[is_number].to_numpy(float)
    return numbers, renamed(column.where(numbers.isna()), _with_plain_spaces)


def _with_plain_spaces(text: str) -> str:
    return " ".join(text.split()).replace("−", "-")


def _decimal_mark(text: str) -> str:
    """The mark that this number proves to be the decimal one, or ""."""
    mark = "," if text.rfind(",") > text.rfind(".") else "."
    return mark if text.count(mark) == 1 and not _EITHER.fullmatch(text) else ""
