"""A document as one HTML file that needs nothing else, or as a fragment for a notebook."""

import base64
import io
import re
import threading
import warnings
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from napari_concord.analyses.base.result import Chart, Document
from napari_concord.analyses.base.words import shown
from napari_concord.formats.spreadsheet import csv_bytes
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.outputs import check_writable
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.version import __version__
from napari_concord.render.csv import write_tables

_SVG_SETTINGS = threading.Lock()


def check_destination(path: Path, folder_to_come: Path | None = None) -> None:
    """Refuse early what would fail, or overwrite a study or a table, after all the work."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConcordError(f"{path} is to be a web page. Give it a name that ends in .html.")
    if path.parent != folder_to_come:
        check_writable(path)


def write_html(
    document: Document, path: Path, progress: Progress = no_progress, csv_folder: Path | None = None
) -> None:
    """Write the page, all or nothing, and with `csv_folder` its tables too."""
    check_destination(path)
    template = _environment().get_template("page.html")

    def reached(done: int) -> str:
        progress(done, len(document.sections))
        return ""

    today = date.today().isoformat()
    html = template.render(page=document, version=__version__, today=today, reached=reached)
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
        if csv_folder:
            write_tables(document, csv_folder)


def html_fragment(document: Document) -> str:
    """With no style sheet, which would restyle the notebook around it."""
    return _environment().get_template("fragment.html").render(page=document)


def figure_of(chart: Chart) -> Figure:
    figure = Figure(chart.size_in)
    chart.draw(figure)
    return figure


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
    buffer = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.image_inline": True, "text.usetex": False}
    with _SVG_SETTINGS, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure_of(chart).savefig(buffer, format="svg", metadata=unsigned)
    svg = buffer.getvalue()
    return Markup(svg[svg.index("<svg") :])
