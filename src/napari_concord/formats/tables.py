"""What tables share, whether text, workbook, Parquet or DataFrame: a header, and typed columns."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from napari_concord.formats.columns import renamed, stacked, tidy
from napari_concord.formats.numbers import NumberReader
from napari_concord.formats.spreadsheet import restored
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

MAX_COLUMNS = 2_000
HEADER_LINES = 50
_NUMERAL = re.compile(r"[+\-−]?[\d.,'’\s]*\d([eE][+-]?\d+)?")

Rows = Sequence[Sequence[str]]
Positions = dict[str, int]


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants, in lower case. Headers match in any case."""

    required: Collection[str]
    optional: Collection[str] = ()
    numbers: Collection[str] = ()
    keep_others: bool = False  # as text, under their own headers
    unknown: str = ""  # a text that stands for a missing number
    ragged: bool = False  # tab-separated rows may run past the header

    def positions(self, header: Sequence[str], source: object) -> Positions:
        """Where each wanted column is."""
        positions: Positions = {}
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

    def are_in(self, row: Sequence[str]) -> bool:
        return 0 < len(self.required) == self.fit(row)[0]


@dataclass(frozen=True)
class Head:
    """The top of a table. Where it has no header, its columns are named "1", "2" and so on."""

    names: list[str]
    rows: Rows  # the first few
    line: int = 0  # the rows start after this one
    has_header: bool = True
    sheet: str = ""
    sheets: Sequence[str] = ()  # a workbook's sheets that hold numbers


class Table(NamedTuple):
    """`read` gives the columns at these positions, indexed by line, as `typed_table` does."""

    head: Head
    read: Callable[[Positions, Columns], pd.DataFrame]


def header_key(cell: str) -> str:
    # Lower-casing, unlike case folding, leaves the micro sign as it is.
    return " ".join(tidy(cell).split()).lower().replace("μ", "µ")


def is_numeral(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMERAL.fullmatch(cell.strip()))


def named_row(rows: Rows, columns: Columns) -> int | None:
    """The position of the row that names the required columns, and most of the others."""
    fitting = [place for place, row in enumerate(rows) if columns.are_in(row)]
    return max(fitting, key=lambda place: columns.fit(rows[place]), default=None)


def first_numbers(rows: Rows) -> int | None:
    """The position of the first row that could be a point."""
    return next((n for n, row in enumerate(rows) if sum(map(is_numeral, row)) > 1), None)


def find_head(rows: Rows, columns: Columns, source: object) -> Head:
    """The header is known by its names or, in a table of numbers, by its place above them."""
    place, first = named_row(rows, columns), first_numbers(rows)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if place is None and first is not None:
        # One name may be missing, over the rows' numbers.
        above = [n for n in range(first) if filled[n] >= max(filled[first] - 1, 2)]
        # A number among them makes it a row with a fault, which must be refused and not skipped.
        above = [n for n in above if not any(map(is_numeral, rows[n]))]
        place = max(above, key=filled.__getitem__, default=None)
        names = [cell.strip() for cell in rows[first] if cell.strip()]
        if len(names) > 1 and names == list(map(str, range(len(names)))):  # as pandas writes them
            place = first
        if place is None:
            width = len(rows[first])
            start = next(n for n, row in enumerate(rows) if len(row) == width and filled[n] > 1)
            numbered = [str(number + 1) for number in range(width)]
            return _checked(Head(numbered, rows[start:], start, has_header=False), source)
    if place is None:
        places = (n for n in range(len(rows)) if filled[n])
        place = max(places, key=lambda n: (columns.fit(rows[n]), filled[n]), default=None)
    if place is None:
        raise ConcordError(f"{source} is empty.")
    return _checked(Head(list(rows[place]), rows[place + 1 :], place + 1), source)


def _checked(head: Head, source: object) -> Head:
    if len(head.names) > MAX_COLUMNS:
        raise ConcordError(
            f"{source} has more than {MAX_COLUMNS:,} columns. Remove those not needed."
        )
    return head


def as_text(rows: Iterable[Iterable[object]]) -> list[list[str]]:
    return [["" if cell is None or cell != cell else str(cell) for cell in row] for row in rows]


def table_of(frame: pd.DataFrame, source: object) -> Table:
    """A DataFrame as a table. Messages count its rows from 0."""
    rows = frame.head(HEADER_LINES).to_numpy(object, na_value=None)
    head = Head(list(map(str, frame.columns)), as_text(rows))

    def read(positions: Positions, columns: Columns) -> pd.DataFrame:
        chunks = [frame.reset_index(drop=True).set_axis(range(frame.shape[1]), axis=1)]
        return typed_table(chunks, head, positions, columns, NumberReader(source))

    return Table(head, read)


def typed_table(
    chunks: Iterable[pd.DataFrame],
    head: Head,
    positions: Positions,
    columns: Columns,
    numbers: NumberReader,
) -> pd.DataFrame:
    """The wanted columns of a raw table's chunks: numbers as floats, text as categoricals.

    A chunk's columns are labelled by position. Blank cells are missing and blank rows are
    dropped. Text such as `007` and `NA` stays text.
    """
    number_names = [name for name in positions if name in columns.numbers]
    titles = {name: header_key(head.names[position]) for name, position in positions.items()}
    typed_chunks = []
    for chunk in chunks:
        raw = chunk[list(positions.values())].set_axis(list(positions), axis=1)
        raw = _without_header_rows(raw, titles) if head.has_header else raw
        typed = numbers.read(raw, number_names, columns.unknown)
        for name in positions.keys() - typed.keys():
            typed[name] = renamed(raw[name], lambda text: restored(tidy(text)))
        typed_chunks.append(pd.DataFrame(typed, columns=list(positions)).dropna(how="all"))
    return stacked(typed_chunks)


def _without_header_rows(raw: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """Where two tables were joined, the header comes again."""
    if any(map(is_numeric_dtype, raw.dtypes)):
        return raw
    repeats = raw
    for name in sorted(titles, key=("x", "y").__contains__):  # few distinct values first
        keys = renamed(repeats[name], header_key)
        repeats = repeats[keys == titles[name] if titles[name] else keys.isna()]
        if repeats.empty:
            return raw
    return raw.drop(repeats.index)
