"""The TSV that QuPath's counting tool saves and loads."""

from collections.abc import Sequence
from pathlib import Path

from napari_concord.formats import points_table
from napari_concord.formats.delimited import Columns, read_delimited
from napari_concord.formats.drawing import DEPTH_DROPPED, Drawing
from napari_concord.formats.geometry import QUPATH
from napari_concord.formats.pages import Page
from napari_concord.formats.source import Source
from napari_concord.formats.spreadsheet import neutralised
from napari_concord.model.annotations import UNCLASSIFIED, Annotations
from napari_concord.model.errors import ConcordError

_COLUMNS = Columns(required=("x", "y"), optional=("z", "t", "class"), numbers=("x", "y", "z", "t"))


def recognises(source: Source) -> bool:
    """A header of just x, y and class is a points table's, unless it ends with QuPath's tab."""
    header = source.header_with("x", "y")
    if not header or set(header).intersection(points_table.COLUMNS.optional):
        return False
    by_qupath = "\t" in source.head and (header[-1] == "" or header == ["x", "y"])
    return by_qupath or "color" in header


def read(source: Source) -> Annotations:
    table = read_delimited(source.path, _COLUMNS, source.progress)
    points_table.check_positions(table, source.path)
    source.counts[DEPTH_DROPPED] += int((table.filter(["z", "t"]) > 0).any(axis=1).sum())
    drawing = Drawing(source, QUPATH)
    drawing.add_table(table)
    return drawing.annotations()


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """QuPath splits lines at tabs, and knows neither quoting nor a byte-order mark."""
    (page,) = pages
    lines = ["x\ty\tclass\tcolor\t"]
    for label, xy in page.by_class():
        if label.startswith('"'):
            raise ConcordError(
                f"QuPath's TSV cannot hold the class {label}. Write GeoJSON instead."
            )
        name = "" if label == UNCLASSIFIED else neutralised(label)
        colour = int.from_bytes([255, *page.rgb(label)], signed=True)
        lines += [f"{x}\t{y}\t{name}\t{colour}" for x, y in xy.tolist()]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return []
