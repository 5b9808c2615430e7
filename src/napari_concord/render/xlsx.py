"""Tables as the sheets of a workbook, in which text stays text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress, no_progress

_MOST_ROWS = 1_048_575
_REPORT_EVERY = 500


def write_xlsx(
    sheets: Mapping[str, pd.DataFrame], path: Path, progress: Progress = no_progress
) -> None:
    """All or nothing. An undefined figure is an empty cell."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if max(map(len, sheets.values())) > _MOST_ROWS:
        raise ConcordError(f"A sheet holds at most {_MOST_ROWS:,} rows. Write a .csv file.")

    def cell(sheet: Any, value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"  # openpyxl would store "=…" as a formula, and "#N/A" as an error
        return text

    book, done, total = Workbook(write_only=True), 0, sum(map(len, sheets.values()))
    with replacing(path) as draft:
        try:
            for title, table in sheets.items():
                sheet = book.create_sheet(title)
                sheet.freeze_panes = "A2"
                for column, name in enumerate(table, 1):
                    sheet.column_dimensions[get_column_letter(column)].width = max(
                        12, len(name) + 2
                    )
                sheet.append([cell(sheet, name) for name in table])
                for row in table.itertuples(index=False, name=None):
                    sheet.append([cell(sheet, value) for value in row])
                    done += 1
                    if done % _REPORT_EVERY == 0:
                        progress(done, total)
        finally:
            book.save(draft)  # also after a Cancel, since only this removes its temporary files
