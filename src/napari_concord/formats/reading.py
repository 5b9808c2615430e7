"""Reading files, folders and DataFrames of annotations, all or nothing."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats import points_table
from napari_concord.formats.columns import NumberReader, constant
from napari_concord.formats.delimited import typed_table
from napari_concord.formats.joining import joined
from napari_concord.formats.options import ReadOptions
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress


def read_annotations(
    paths: Iterable[str | Path],
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> Annotations:
    options = options or ReadOptions()
    sources = [Source(Path(path), options, progress=progress) for path in paths]
    parts = [_labelled(points_table.read(source), source) for source in sources]
    return joined(parts, options, [n for source in sources for n in source.notices])


def check_table(table: pd.DataFrame, options: ReadOptions | None = None) -> Annotations:
    """Check a DataFrame laid out as the points table. Messages count its rows from 0."""
    source = Source(Path("The DataFrame"), options or ReadOptions())
    positions = points_table.COLUMNS.positions(list(map(str, table.columns)), source.path)
    rows = [table.reset_index(drop=True)]
    typed = typed_table(rows, positions, points_table.COLUMNS, NumberReader(source.path))
    part = _labelled(points_table.checked(typed, source), source)
    return joined([part], source.options, source.notices)


def _labelled(part: Annotations, source: Source) -> Annotations:
    points = part.points
    if points.empty:
        raise ConcordError(f"{source.path} holds no points.")
    own = [str(number) for number in points["round"].unique()] if "round" in points else []
    if given := source.replacement("round", own):
        points["round"] = np.int32(given)
    points["file"] = constant(str(source.path), len(points))
    return part
