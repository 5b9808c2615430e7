"""The TSV that QuPath's counting tool saves and loads."""

from collections.abc import Sequence
from pathlib import Path

from napari_concord.formats import points_table
from napari_concord.formats.delimited import read_delimited
from napari_concord.formats.drawing import DEPTH_DROPPED, Drawing
from napari_concord.formats.geometry import QUPATH
from napari_concord.formats.pages import Page
from napari_concord.formats.source import Source
from napari_concord.formats.spreadsheet import unguarded
from napari_concord.formats.tables import Columns
from napari_concord.model.annotations import UNCLASSIFIED, Annotations
from napari_concord.model.errors import ConcordError

_PLANE = ("z", "t")
_COLUMNS = Columns(("x", "y"), (*_PLANE, "c", "class", "name", "color"), ("x", "y", "c", *_PLANE))


def recognises(source: Source) -> bool:
    """A header of just x, y and class is a points table's, unless it ends with QuPath's tab."""
    header = source.header_with("x", "y")
    if not header or set(header).intersection(points_table.COLUMNS.optional) - {"class"}:
        return False
    by_qupath = "\t" in "".join(source.lines) and (header[-1] == "" or header == ["x", "y"])
    return by_qupath or "color" in header


def read(source: Source) -> Annotations:
    table = read_delimited(source.path, _COLUMNS, source.progress)
    points_table.check_positions(table, source.path)
    source.counts[DEPTH_DROPPED] += int((table.filter([*_PLANE, "c"]) > 0).any(axis=1).sum())
    known = (*_COLUMNS.required, *_COLUMNS.optional)
    source.leave_unused(name for name in source.header_with("x", "y") if name not in known)
    unnamed = table.filter(["class", "name"]).isna().all(axis=1)
    if "color" in table and table["color"][unnamed].nunique() > 1:
        source.leave_unused(["color"])
    if source.class_field in table:
        table = table.assign(**{"class": table[source.class_field]}).drop(
            columns="name", errors="ignore"
        )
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
        name = "" if label == UNCLASSIFIED else unguarded(label)
        colour = int.from_bytes([255, *page.rgb(label)], signed=True)
        lines += [f"{x}\t{y}\t{name}\t{colour}" for x, y in xy.tolist()]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return []
