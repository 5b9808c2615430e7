"""Text tables as people save them: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats.columns import refuse_rows, renamed, tidy
from napari_concord.formats.inputs import MAX_TABLE_BYTES, opening
from napari_concord.formats.numbers import NumberReader
from napari_concord.formats.tables import (
    HEADER_LINES,
    Columns,
    Head,
    Positions,
    Table,
    find_head,
    first_numbers,
    is_numeral,
    named_row,
    typed_table,
)
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress

MAX_ROWS = 30_000_000
_HEAD_CHARACTERS = 2**18
_SNIFFED_CHARACTERS = 2_000  # the sniffer's time grows with the square
_CHUNK_CELLS = 2_000_000
_SEPARATORS = "\t;|,"
_UNCLOSED = "a quotation mark is not closed on its row. Close it, or remove it."
_TOO_MANY = (
    "the row has more values than the header has names. "
    "Put quotes around any value that holds the separator, such as a decimal comma."
)


def first_lines(path: Path) -> list[str]:
    """The start of a text file: enough to tell its format and find its header."""
    with opening(path, MAX_TABLE_BYTES), path.open(encoding="utf-8-sig") as file:
        text = file.read(_HEAD_CHARACTERS)
    if "\0" in text:
        raise ConcordError(f"{path} is not a text table. Save it as 'CSV UTF-8'.")
    return [line[: csv.field_size_limit()] for line in text.split("\n")[:HEADER_LINES]]


def words_of(lines: Sequence[str]) -> list[list[str]]:
    """Each line cut at every separator, which is enough to find the names in a header."""
    return [[word.strip('" ') for word in re.split(f"[{_SEPARATORS}]", line)] for line in lines]


def read_delimited(path: Path, columns: Columns, progress: Progress = no_progress) -> pd.DataFrame:
    """The wanted columns, indexed by line."""
    table = open_delimited(path, columns, progress)
    return table.read(columns.positions(table.head.names, path), columns)


def open_delimited(path: Path, columns: Columns, progress: Progress = no_progress) -> Table:
    lines = first_lines(path)
    words = words_of(lines)
    places = (named_row(words, columns), first_numbers(words))
    telling = next((lines[place] for place in places if place is not None), max(lines, key=len))
    separator = _separator(telling[:_SNIFFED_CHARACTERS])
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    head = find_head(rows, columns, path)
    # R quotes every name and every text, so that there a bare NA can only be a gap.
    by_r = head.has_header and lines[head.line - 1].startswith('"') and '"NA"' not in str(lines)
    return Table(head, _Rows(path, head, separator, by_r, progress).read)


def _separator(line: str) -> str:
    """Given several lines, the sniffer fails on titles and short rows, so it is given one."""
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_SEPARATORS, key=re.sub(r"\d,\d", "", line).count, reverse=True)
    with suppress(csv.Error):  # a table of one column
        return sniffer.sniff(line, _SEPARATORS).delimiter
    return ","


class _Text(io.TextIOWrapper):
    """Counts its lines, and refuses NUL, at which pandas would silently cut a value short."""

    line_ends = 0
    ends_mid_line = False

    def read(self, size: int | None = -1) -> str:
        text = super().read(size)
        if "\0" in text:
            raise ConcordError(
                f"{self.name} is damaged, or not a text table. Save it as 'CSV UTF-8'."
            )
        self.line_ends += text.count("\n")
        self.ends_mid_line = not text.endswith("\n") if text else self.ends_mid_line
        return text


class _Rows:
    """The rows under a header."""

    def __init__(
        self, path: Path, head: Head, separator: str, na_is_blank: bool, progress: Progress
    ) -> None:
        self._path, self._head, self._separator = path, head, separator
        self._blanks = ["", "NA"] if na_is_blank else [""]
        self._progress = progress
        self._rows_span_lines = False

    def read(self, positions: Positions, columns: Columns) -> pd.DataFrame:
        # Semicolons come from the countries where 1.234 can be a thousand and more.
        semicolons = self._separator == ";"
        numbers = NumberReader(self._path, usual_mark=None if semicolons else ".")
        as_text = [p for name, p in positions.items() if semicolons or name not in columns.numbers]
        # Where no value can hold the separator, what follows the wanted columns can be left unread.
        cut = columns.ragged and self._separator == "\t" and any(map(any, self._head.rows))
        try:
            with opening(self._path, MAX_TABLE_BYTES):
                chunks = self._chunks(max(positions.values()) + 1 if cut else None, as_text)
                table = typed_table(chunks, self._head, positions, columns, numbers)
                if self._rows_span_lines:
                    starts = self._starting_lines(positions, columns)
                    table.index = pd.Index(starts[table.index - self._head.line - 1])
        except (pd.errors.ParserError, csv.Error) as error:
            raise self._explained(error) from error
        return table

    def _chunks(self, cut_at: int | None, as_text: list[int]) -> Iterator[pd.DataFrame]:
        """Unless the rows are cut, a spare last column catches those that run over."""
        path, header_line = self._path, self._head.line
        size, next_line = path.stat().st_size, header_line + 1
        width = cut_at or len(self._head.names) + 1
        with path.open("rb") as raw, _Text(raw, encoding="utf-8-sig") as file:
            for _ in range(header_line):
                file.readline()
            reader = pd.read_csv(
                file,
                sep=self._separator,
                header=None,
                names=range(width),
                usecols=range(width) if cut_at else None,
                # Asked for categories outright, pandas would read 007 as 7.
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=self._blanks,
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
                if next_line - header_line - 1 > MAX_ROWS:
                    raise ConcordError(
                        f"{path} has more than {MAX_ROWS:,} rows. Split it by image."
                    )
                for position in as_text:
                    chunk[position] = pd.Categorical.from_codes(*pd.factorize(chunk[position]))
                if not cut_at and (spare := chunk[width - 1]).notna().any():
                    refuse_rows(renamed(spare, tidy).notna(), spare, path, _TOO_MANY)
                self._progress(raw.tell(), size)
                yield chunk
            rows = next_line - header_line - 1
            self._rows_span_lines = file.line_ends + file.ends_mid_line > rows

    def _starting_lines(self, positions: Positions, columns: Columns) -> np.ndarray:
        """Where each row starts. Two stray quotation marks make one row of all between them.

        A note of several lines differs from that, as at most one of its lines is a row by itself.
        """
        needed = [positions[name] for name in columns.required]
        numeric = [positions[name] for name in columns.required if name in columns.numbers]

        def is_row(line: str) -> bool:
            # Quoted values are set aside, and what is left is split as if it had no quotes.
            bare = re.sub(r'"([^"]+)"', lambda quoted: quoted[1].replace(self._separator, ""), line)
            cells = [cell.strip('" \n') for cell in bare.split(self._separator)]
            if numeric and len(cells) > max(needed) and all(is_numeral(cells[p]) for p in numeric):
                return True
            if len(cells) != len(self._head.names):
                return False
            return all(cells[p].upper() in ("", "NA") for p in numeric)

        def taking(file: Iterator[str]) -> Iterator[str]:
            for line in file:
                lines.append(line)
                yield line

        starts, lines = [self._head.line + 1], list[str]()
        with self._path.open(encoding="utf-8-sig") as file:
            for _ in range(self._head.line):
                file.readline()
            for _ in csv.reader(taking(file), delimiter=self._separator, skipinitialspace=True):
                if len(lines) > 1 and sum(map(is_row, lines)) > 1:
                    raise ConcordError(f"{self._path}, line {starts[-1]}: {_UNCLOSED}")
                starts.append(starts[-1] + len(lines))
                lines.clear()
        return np.array(starts)

    def _explained(self, error: Exception) -> ConcordError:
        path, header_line = self._path, self._head.line
        if found := re.search(r"fields in line (\d+)", str(error)):
            return ConcordError(f"{path}, line {header_line + int(found[1])}: {_TOO_MANY}")
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            return ConcordError(f"{path}, line {header_line + int(found[1]) + 1}: {_UNCLOSED}")
        if "field limit" in str(error):
            return ConcordError(f"{path}: a value is very long, or {_UNCLOSED}")
        return ConcordError(f"{path} cannot be read as a table: {str(error).strip()}")
