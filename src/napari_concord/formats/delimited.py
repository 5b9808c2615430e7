"""Tables as people save them: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from napari_concord.formats.columns import NumberReader, refuse_rows, renamed, stacked, tidy
from napari_concord.formats.inputs import MAX_TABLE_BYTES, opening
from napari_concord.formats.spreadsheet import restored
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.words import listed

MAX_ROWS = 30_000_000
MAX_COLUMNS = 2_000
HEADER_LINES = 50
_HEAD_CHARACTERS = 2**18
_CHUNK_CELLS = 2_000_000
_SEPARATORS = ",;\t|"
_UNCLOSED = "a quotation mark is not closed on its row. Close it, or remove it."
_TOO_MANY = (
    "the row has more values than the header has names. "
    "Put quotes around any value that holds the separator, such as a decimal comma."
)


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants, in lower case. Headers match in any case."""

    required: Collection[str]
    optional: Collection[str] = ()
    numbers: Collection[str] = ()
    keep_others: bool = False  # as text, under their own headers
    ragged: bool = False  # tab-separated rows may run past the header

    def positions(self, header: Sequence[str], source: object) -> dict[str, int]:
        """Where each wanted column is."""
        positions: dict[str, int] = {}
        for position, cell in enumerate(header):
            known = header_key(cell) in (*self.required, *self.optional)
            name = header_key(cell) if known else restored(tidy(cell))
            if name in positions:
                raise ConcordError(f"{source} has two columns named '{name}'. Remove one.")
            if known or (self.keep_others and name):
                positions[name] = position
        if missing := [name for name in self.required if name not in positions]:
            raise ConcordError(
                f"{source} has no column {listed(missing)}. Its header has "
                f"{listed(cell[:40] for cell in header if cell) or 'no names'}; "
                f"it needs {listed(self.required)}."
            )
        return positions

    def fit(self, row: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header; larger is better."""
        keys = set(map(header_key, row))
        return len(keys.intersection(self.required)), len(keys.intersection(self.optional))


class _Layout(NamedTuple):
    header_line: int
    separator: str
    width: int
    cut: bool  # columns past `width` are ignored, not refused


def header_key(cell: str) -> str:
    # Lower-casing, unlike case folding, leaves the micro sign as it is.
    return " ".join(cell.split()).lower().replace("μ", "µ")


def read_head(path: Path) -> str:
    """The start of a text file: enough to tell its format and find its header."""
    with opening(path, MAX_TABLE_BYTES), path.open(encoding="utf-8-sig") as file:
        return file.read(_HEAD_CHARACTERS)


def head_rows(head: str) -> Iterator[tuple[int, str, list[str]]]:
    """(line, separator, cells) for each way to split each of the first lines."""
    for line, text in enumerate(islice(head.split("\n"), HEADER_LINES), start=1):
        for separator in _SEPARATORS:
            cut = text[: csv.field_size_limit()]
            yield (
                line,
                separator,
                next(csv.reader([cut], delimiter=separator, skipinitialspace=True)),
            )


def read_delimited(path: Path, columns: Columns, progress: Progress = no_progress) -> pd.DataFrame:
    """The wanted columns, indexed by line: numbers as floats, text as categoricals.

    Blank cells are missing and blank rows are dropped. Text such as `007` and `NA` stays text.
    """
    head = read_head(path)
    if not head.strip():
        raise ConcordError(f"{path} is empty.")
    if "\0" in head:
        raise ConcordError(f"{path} is not a text table. Save it as 'CSV UTF-8'.")
    rows = (row for row in head_rows(head) if row[2])
    line, separator, header = max(
        rows, key=lambda row: (columns.fit(row[2]), -row[0], len(row[2])), default=(1, ",", [])
    )
    if len(header) > MAX_COLUMNS:
        raise ConcordError(
            f"{path} has more than {MAX_COLUMNS:,} columns. Remove those not needed."
        )
    positions = columns.positions(header, path)
    # Semicolons come from the countries where 1.234 can be a thousand and more.
    numbers = NumberReader(path, usual_mark=None if separator == ";" else ".")
    fast = () if separator == ";" else columns.numbers
    as_text = [position for name, position in positions.items() if name not in fast]
    # Where no value can hold the separator, whatever follows the wanted columns can be left unread.
    has_rows = bool("".join(head.split("\n")[line:]).strip())
    cut = columns.ragged and separator == "\t" and has_rows
    layout = _Layout(line, separator, max(positions.values()) + 1 if cut else len(header), cut)
    try:
        with opening(path, MAX_TABLE_BYTES):
            chunks = _chunks(path, layout, as_text, progress)
            return typed_table(chunks, positions, columns, numbers)
    except pd.errors.ParserError as error:
        raise _explained(error, path, line) from error


def typed_table(
    chunks: Iterable[pd.DataFrame],
    positions: dict[str, int],
    columns: Columns,
    numbers: NumberReader,
) -> pd.DataFrame:
    """Pick and convert the wanted columns from pieces of a raw table."""
    number_names = [name for name in positions if name in columns.numbers]
    parts = []
    for chunk in chunks:
        raw = chunk.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        typed = numbers.read(raw, number_names)
        for name in positions.keys() - typed.keys():
            typed[name] = renamed(raw[name], lambda text: restored(tidy(text)))
        parts.append(pd.DataFrame(typed, columns=list(positions)).dropna(how="all"))
    return stacked(parts)


class _Text(io.TextIOWrapper):
    """Refuses NUL, at which pandas would silently cut a value short."""

    def read(self, size: int | None = -1) -> str:
        text = super().read(size)
        if "\0" in text:
            raise ConcordError(
                f"{self.name} is damaged, or not a text table. Save it as 'CSV UTF-8'."
            )
        return text


def _chunks(
    path: Path, layout: _Layout, as_text: list[int], progress: Progress
) -> Iterator[pd.DataFrame]:
    """The rows under the header. A spare last column catches rows that run over."""
    size, next_line = path.stat().st_size, layout.header_line + 1
    width = layout.width + (not layout.cut)
    with path.open("rb") as raw, _Text(raw, encoding="utf-8-sig") as file:
        for _ in range(layout.header_line):
            file.readline()
        reader = pd.read_csv(
            file,
            sep=layout.separator,
            header=None,
            names=range(width),
            usecols=range(width) if layout.cut else None,
            # Asked for categories outright, pandas would read 007 as 7.
            dtype=dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=_CHUNK_CELLS // width,
        )
        for chunk in reader:
            if not isinstance(chunk.index, pd.RangeIndex):
                raise ConcordError(f"{path}, line {next_line}: {_TOO_MANY}")
            chunk.index = pd.RangeIndex(next_line, next_line + len(chunk))
            next_line += len(chunk)
            if next_line - layout.header_line - 1 > MAX_ROWS:
                raise ConcordError(f"{path} has more than {MAX_ROWS:,} rows. Split it by image.")
            for position in as_text:
                chunk[position] = pd.Categorical.from_codes(*pd.factorize(chunk[position]))
            _check_splitting(chunk, path, layout, as_text)
            progress(raw.tell(), size)
            yield chunk


def _check_splitting(chunk: pd.DataFrame, path: Path, layout: _Layout, as_text: list[int]) -> None:
    if not layout.cut and (spare := chunk[layout.width]).notna().any():
        refuse_rows(renamed(spare, tidy).notna(), spare, path, _TOO_MANY)
    # Two stray quotation marks make one value of all the rows between them.
    for position in as_text:
        column = chunk[position]
        if swallowing := [
            text
            for text in column.cat.categories.tolist()
            if "\n" in text and text.count(layout.separator) >= max(layout.width - 1, 2)
        ]:
            refuse_rows(column.isin(swallowing), column, path, _UNCLOSED)


def _explained(error: Exception, path: Path, header_line: int) -> ConcordError:
    if found := re.search(r"fields in line (\d+)", str(error)):
        return ConcordError(f"{path}, line {header_line + int(found[1])}: {_TOO_MANY}")
    if found := re.search(r"inside string starting at row (\d+)", str(error)):
        line = header_line + int(found[1]) + 1
        return ConcordError(f"{path}, line {line}: {_UNCLOSED}")
    return ConcordError(f"{path} cannot be read as a table: {str(error).strip()}")
