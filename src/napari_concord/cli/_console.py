"""Results go to standard output; progress and notices go to standard error."""

import io
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress as RichProgress

from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.render.columns import WIDE, table_text

if TYPE_CHECKING:
    from napari_concord.analyses.base.result import Document


def write_any_letter() -> None:
    """Windows gives redirected output its ANSI code page, which cannot hold most names."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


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
    if title:
        print(f"\n{title}")
    print(table_text(header, ([cell(value) for value in row] for row in rows), _width()))


def print_document(document: "Document") -> None:
    from napari_concord.render.terminal import document_text  # loads pandas

    print(document_text(document, _width()))


def _width() -> int:
    return Console().width if sys.stdout.isatty() else WIDE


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
