"""Rows of text, lined up in columns for a terminal."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

WIDE = 400  # for a pipe or a file, where a folded table would be harder to search
_LONGEST_WHOLE = 24


def table_text(header: Sequence[str], rows: Iterable[Sequence[str]], width: int = WIDE) -> str:
    """Names are wrapped in `Text`, so that rich never reads them as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    rows = list(rows)
    for position, name in enumerate(header):
        # Headings and notes fold first, so that names and figures stay whole.
        cells = [row[position] for row in rows if position < len(row)]
        whole = len(name) <= max(map(len, cells), default=0) <= _LONGEST_WHOLE
        whole &= not any(" " in cell for cell in cells)
        justify: Any = "right" if position else "left"
        table.add_column(Text(name), justify=justify, overflow="fold", no_wrap=whole)
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
