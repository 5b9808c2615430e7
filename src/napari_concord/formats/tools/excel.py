"""A sheet of an Excel workbook, read as any table."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from napari_concord.formats import any_table
from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, opening
from napari_concord.formats.numbers import NumberReader
from napari_concord.formats.source import Source
from napari_concord.formats.tables import (
    HEADER_LINES,
    MAX_COLUMNS,
    Columns,
    Head,
    Positions,
    Table,
    as_text,
    find_head,
    first_numbers,
    header_key,
    typed_table,
)
from napari_concord.model.annotations import Annotations, Caveat
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.model.words import listed

_MAX_ROWS = 2**20  # Excel's own limit


def recognises(source: Source) -> bool:
    # A ZIP's directory is at its end, so a truncated workbook is known only by its name.
    try:
        with ZipFile(source.path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (BadZipFile, NotImplementedError, OSError):
        return source.path.suffix.lower() == ".xlsx"


def read(source: Source) -> Annotations:
    table = open_table(source)
    head = table.head
    if not source.options.sheet and (others := [s for s in head.sheets if s != head.sheet]):
        unread = f"Only the sheet '{head.sheet}' was read, and not {listed(others)}."
        source.notices.append(Caveat(unread))
    return any_table.read(source, table)


def open_table(source: Source, must_be_clear: bool = True) -> Table:
    """The sheet that was named, or else the one whose header fits best."""
    path, columns = source.path, any_table.wanted_columns(source)
    with _workbook(path) as sheets:
        tops = {sheet.title: _first_rows(sheet) for sheet in sheets}
    filled = [title for title, rows in tops.items() if first_numbers(rows) is not None]

    def fit(title: str) -> tuple[bool, bool, bool]:
        rows = tops[title]
        named = [row for row in rows if columns.are_in(row)]
        return bool(named), any("class" in map(header_key, r) for r in named), title in filled

    if wanted := source.options.sheet:
        fitting = [title for title in tops if folded(title) == folded(wanted)]
        if not fitting:
            raise ConcordError(f"{path} has no sheet '{wanted}'. It has {listed(tops, most=20)}.")
    else:
        best = max(map(fit, tops))
        fitting = [title for title in tops if fit(title) == best]
        if must_be_clear and len(fitting) > 1 and (best[0] or source.options.columns):
            raise ConcordError(
                f"{path} has points on the sheets {listed(fitting, most=20)}.",
                Remedy(f'Choose one, as in --sheet "{fitting[0]}".', "Choose a “Sheet”.", "sheet"),
            )
    head = find_head(tops[fitting[0]], columns, path)
    head = replace(head, sheet=fitting[0], sheets=filled)
    return Table(head, partial(_read_rows, path, head))


@contextmanager
def _workbook(path: Path) -> Iterator[list[Any]]:
    from openpyxl import load_workbook

    try:
        with opening(path, MAX_DOCUMENT_BYTES), path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_DOCUMENT_BYTES:
                raise ConcordError(
                    f"{path} unpacks to more than {MAX_DOCUMENT_BYTES // 2**20:,} MB. "
                    "Save it as CSV."
                )
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs record a wrong extent
            yield sheets
    except ConcordError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise ConcordError(
            f"{path} is not a sound Excel workbook. Save it again, or as 'CSV UTF-8'."
        ) from error


def _first_rows(sheet: Any) -> list[list[str]]:
    rows = islice(sheet.iter_rows(values_only=True), HEADER_LINES)
    return as_text(row[:MAX_COLUMNS] for row in rows)


def _read_rows(path: Path, head: Head, positions: Positions, columns: Columns) -> pd.DataFrame:
    wanted = list(positions.values())
    with _workbook(path) as sheets:
        (sheet,) = (each for each in sheets if each.title == head.sheet)
        rows = sheet.iter_rows(min_row=head.line + 1, max_col=len(head.names), values_only=True)
        cells = [[row[place] for place in wanted] for row in islice(rows, _MAX_ROWS + 1)]
    if len(cells) > _MAX_ROWS:
        raise ConcordError(f"{path} has more than {_MAX_ROWS:,} rows. Save it as CSV.")
    lines = range(head.line + 1, head.line + 1 + len(cells))
    raw = pd.DataFrame(cells, index=lines, columns=wanted, dtype=object)
    return typed_table([raw], head, positions, columns, NumberReader(path))
