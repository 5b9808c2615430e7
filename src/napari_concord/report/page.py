"""A page as plain data, and how it is written: one HTML file that needs nothing else."""

import base64
import io
import re
import threading
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from napari_concord.formats.spreadsheet import csv_bytes, write_csv
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.version import __version__

DASH = "–"
FULL_WIDTH_IN = 7.0
HALF = (FULL_WIDTH_IN / 2, 2.3)

_SVG_SETTINGS = threading.Lock()


@dataclass(frozen=True)
class Note:
    """Small print, or with `warning` a box that cannot be overlooked."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Finding:
    """A conclusion, and the evidence for it. `alert` marks one that calls for action."""

    headline: str
    evidence: Sequence[str] = ()
    alert: bool = False


@dataclass(frozen=True)
class Table:
    """A frame without its index. `flagged` holds the positions of rows that stand out."""

    frame: pd.DataFrame
    caption: str = ""
    flagged: Collection[int] = ()


@dataclass(frozen=True)
class Chart:
    """`draw(figure, theme=…)` fills a figure. Two charts of half the width sit side by side."""

    draw: Callable[..., object]
    caption: str
    size_in: tuple[float, float] = (FULL_WIDTH_IN, 2.8)


@dataclass(frozen=True)
class Card:
    """A picture with its heading and lines of text. Without a JPEG it is text alone."""

    jpeg: bytes | None
    heading: str
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Gallery:
    cards: Sequence[Card]
    caption: str = ""


@dataclass(frozen=True)
class Excerpt:
    """A passage as (text, highlighted) pieces, with what is said of it and where it is from."""

    pieces: Sequence[tuple[str, bool]]
    lines: Sequence[str]
    source: str


Part = str | Note | Finding | Table | Chart | Gallery | Excerpt
"""A string is a paragraph. Empty strings, tables and galleries are left out."""


@dataclass(frozen=True)
class Section:
    """`data` holds whole tables by file stem: download links in the page, and CSV exports."""

    title: str
    parts: Sequence[Part]
    data: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every section's `data` that has rows."""
        return {name: t for own in self.sections for name, t in own.data.items() if len(t)}


def check_destination(path: Path) -> None:
    """Refuse early what would fail, or overwrite a study or a table, after all the work."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConcordError(f"{path} is to be a web page. Give it a name that ends in .html.")
    if not path.parent.is_dir():
        raise ConcordError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_page(
    page: Page, path: Path, progress: Progress = no_progress, csv_folder: Path | None = None
) -> None:
    """Write the page, all or nothing, and with `csv_folder` its tables too."""
    check_destination(path)
    template = _environment().get_template("page.html")

    def reached(done: int) -> str:
        progress(done, len(page.sections))
        return ""

    today = date.today().isoformat()
    html = template.render(page=page, version=__version__, today=today, reached=reached)
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
        if csv_folder:
            write_tables(page, csv_folder)


def write_tables(page: Page, folder: Path) -> list[Path]:
    """Write each of the page's tables as a CSV file in this folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    paths = {folder / f"{name}.csv": table for name, table in page.tables.items()}
    for path, table in paths.items():
        write_csv(table, path)
    return list(paths)


def shown(value: object) -> str:
    """A value as a page shows it: two decimals, thousands apart, and a dash for undefined."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return DASH
    if isinstance(value, Integral):
        return f"{value:,}"
    return f"{value:z,.2f}".replace("-", "−") if isinstance(value, Real) else str(value)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"shown": shown, "svg": _svg, "base64": _base64, "csv": csv_bytes}
    environment.filters |= filters | {"kind": lambda part: type(part).__name__, "aligns": _aligns}
    return environment


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _aligns(frame: pd.DataFrame) -> list[str]:
    return [_align([shown(value) for value in column]) for _, column in frame.items()]


def _align(texts: list[str]) -> str:
    """Figures are set flush right. Only a word that would crowd the page may be broken."""
    if all(re.fullmatch(r"[\d\s.,±%<−–+-]*", text) for text in texts):
        return "number"
    return "words long" if any(re.search(r"\S{25}", text) for text in texts) else "words"


def _svg(chart: Chart) -> Markup:
    """Text stays text, so the browser can search it and draws any script with its own fonts."""
    figure, buffer = Figure(chart.size_in), io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.image_inline": True, "text.usetex": False}
    with _SVG_SETTINGS, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        chart.draw(figure)
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=unsigned)
    svg = buffer.getvalue()
    return Markup(svg[svg.index("<svg") :])
