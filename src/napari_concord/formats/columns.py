"""Columns of names. A frame's index holds each row's line, for messages."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import union_categoricals

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import visible


def refuse_rows(
    wrong: ArrayLike, column: pd.Series, source: object, problem: str, *remedies: Remedy
) -> None:
    """Raise for the first wrong row, if any. `{}` in the problem stands for its value."""
    rows = np.flatnonzero(wrong)
    if len(rows):
        value = column.iloc[rows[0]]
        shown = f"{value:g}" if isinstance(value, float) else repr(str(value)[:60])[1:-1]
        more = f" Rows like it: {len(rows):,}." if len(rows) > 1 else ""
        line = column.index[rows[0]]
        raise ConcordError(
            f"{source}, line {line}: {problem.replace('{}', shown)}{more}", *remedies
        )


def tidy(text: str) -> str:
    """Without padding or invisible marks, and with accents composed, unlike macOS's file names."""
    return visible(text).strip()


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
