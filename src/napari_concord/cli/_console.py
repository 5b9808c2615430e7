"""Results go to standard output; progress and notices go to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import Progress as RichProgress
from rich.table import Table
from rich.text import Text

from napari_concord.api.reporting import reporting
from napari_concord.model.progress import Progress

_PIPE_WIDTH = 400  # rich would fold piped tables at 80 columns


def notice(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def print_json(value: object) -> None:
    """Undefined figures must already be None: NaN is not JSON."""
    print(json.dumps(value, indent=1, allow_nan=False))


def cell(value: object) -> str:
    """A value as a table shows it; undefined is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Names are wrapped in `Text`, so that rich never reads them as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(header):
        table.add_column(Text(name), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    if title:
        print(f"\n{title}")
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar that shows only on a terminal, and is gone afterwards."""
    console = Console(stderr=True)
    with RichProgress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)

        def progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        with reporting(progress, notice):
            yield progress
