"""The CSV of a napari Points layer: y comes before x."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from napari_concord.formats.delimited import read_delimited
from napari_concord.formats.drawing import DEPTH_DROPPED, Drawing
from napari_concord.formats.geometry import CENTRE
from napari_concord.formats.pages import Page
from napari_concord.formats.points_table import check_positions
from napari_concord.formats.source import Source
from napari_concord.formats.spreadsheet import unguarded
from napari_concord.formats.tables import Columns
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError

_CLASS_FEATURES = ("class", "label", "cell_type", "type")


def recognises(source: Source) -> bool:
    return bool(source.header_with("axis-0", "axis-1"))


def read(source: Source) -> Annotations:
    header = source.header_with("axis-0", "axis-1") or ["axis-0", "axis-1"]
    if "shape-type" in header:
        raise ConcordError(f"{source.path} holds a Shapes layer. Save a Points layer instead.")
    *depth, y, x = sorted({name for name in header if re.fullmatch(r"axis-\d", name)})
    label = source.class_field or next((n for n in _CLASS_FEATURES if n in header), "class")
    # The index is read only so that a row of totals is refused.
    optional, numbers = ("index", label, "rater", "image", "score"), ("index", y, x, "score")
    columns = Columns((y, x, label) if source.class_field else (y, x), optional, numbers)
    source.leave_unused(name for name in header if name not in (*depth, y, x, *optional))
    table = read_delimited(source.path, columns, source.progress)
    table = table.rename(columns={x: "x", y: "y", label: "class"})
    check_positions(table, source.path)
    source.counts[DEPTH_DROPPED] += len(table) if depth else 0
    drawing = Drawing(source, CENTRE)
    drawing.add_table(table)
    return drawing.annotations()


def write(pages: Sequence[Page], path: Path) -> list[str]:
    (page,) = pages
    x, y = page.xy.T
    labels = list(map(unguarded, page.labels))
    table = pd.DataFrame({"index": range(len(x)), "axis-0": y, "axis-1": x, "class": labels})
    table.to_csv(path, index=False)
    return []
