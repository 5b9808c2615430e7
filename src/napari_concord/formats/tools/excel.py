"""An Excel workbook with one sheet laid out as the points table."""

import warnings
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from napari_concord.formats import points_table
from napari_concord.formats.columns import NumberReader
from napari_concord.formats.delimited import HEADER_LINES, MAX_COLUMNS, typed_table
from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, opening
from napari_concord.formats.points_table import COLUMNS
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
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
    try:
        raw = _raw_table(source.path)
    except ConcordError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise ConcordError(
            f"{source.path} is not a sound Excel workbook. Save it again, or as 'CSV UTF-8'."
        ) from error
    positions = {name: place for place, name in enumerate(raw.columns)}
    table = typed_table([raw], positions, COLUMNS, NumberReader(source.path))
    return points_table.checked(table, source)


def _raw_table(path: Path) -> pd.DataFrame:
    from openpyxl import load_workbook

    with opening(path, MAX_DOCUMENT_BYTES), path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_DOCUMENT_BYTES:
            raise ConcordError(
                f"{path} unpacks to more than {MAX_DOCUMENT_BYTES // 2**20:,} MB. Save it as CSV."
            )
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        found = [(sheet, *_header(sheet)) for sheet in sheets]
        tables = [
            s.title for s, _, header in found if COLUMNS.fit(header)[0] == len(COLUMNS.required)
        ]
        if len(tables) > 1:
            raise ConcordError(
                f"{path} has points on the sheets {listed(tables)}. "
                "Put them on one sheet, or save each as a file of its own."
            )
        sheet, line, header = max(found, key=lambda candidate: COLUMNS.fit(candidate[2]))
        positions = COLUMNS.positions(header, path)
        rows = sheet.iter_rows(min_row=line + 1, max_col=len(header), values_only=True)
        cells = [
            [row[place] for place in positions.values()] for row in islice(rows, _MAX_ROWS + 1)
        ]
    if len(cells) > _MAX_ROWS:
        raise ConcordError(f"{path} has more than {_MAX_ROWS:,} rows. Save it as CSV.")
    lines = range(line + 1, line + 1 + len(cells))
    return pd.DataFrame(cells, index=lines, columns=list(positions), dtype=object)


def _header(sheet: Any) -> tuple[int, list[str]]:
    """The line and cells of the row that looks most like the header."""
    sheet.reset_dimensions()  # some programs record a wrong extent
    rows = [
        ["" if cell is None else str(cell) for cell in row[:MAX_COLUMNS]]
        for row in islice(sheet.iter_rows(values_only=True), HEADER_LINES)
    ]
    return max(enumerate(rows, start=1), key=lambda row: COLUMNS.fit(row[1]), default=(1, []))
