"""CSV that a spreadsheet shows as written, and never runs."""

import re
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from napari_concord.model.files import replacing

# Apostrophes are matched too, so that a name which starts with one comes back unchanged.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def neutralised(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def restored(text: str) -> str:
    """The inverse of `neutralised`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """For a table that another tool reads: as it is, unless `restored` would change it."""
    return neutralised(text) if text.startswith("'") else text


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write a table without its index, all or nothing."""
    with replacing(path) as draft, draft.open("wb") as file:
        _write(table, file, separator)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `write_csv` writes."""
    buffer = BytesIO()
    _write(table, buffer, ",")
    return buffer.getvalue()


def _write(table: pd.DataFrame, file: BinaryIO, separator: str) -> None:
    columns = {place: _safe_column(column) for place, (_, column) in enumerate(table.items())}
    safe = pd.DataFrame(columns, copy=False)
    header = [neutralised(str(name)) for name in table.columns]
    # Excel needs the byte-order mark to show "Zoë", but some scripts trip over it.
    all_ascii = all(name.isascii() for name in header) and all(_is_ascii(safe[c]) for c in safe)
    encoding = "utf-8" if all_ascii else "utf-8-sig"
    safe.to_csv(file, sep=separator, header=header, index=False, encoding=encoding)


def _safe_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.map(lambda v: neutralised(v) if isinstance(v, str) else v, na_action="ignore")


def _is_ascii(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) or all(str(v).isascii() for v in column.unique())
