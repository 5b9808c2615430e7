"""Annotation files of any known format, as DataFrames and back."""

import os
from collections.abc import Mapping

import pandas as pd

from napari_concord.api.arguments import Paths, path_list
from napari_concord.api.reporting import tell
from napari_concord.formats import (
    ReadOptions,
    WriteOptions,
    check_table,
    read_annotations,
    write_annotations,
)


def read_points(
    paths: Paths,
    *,
    rater: str | None = None,
    image: str | None = None,
    mpp: float | None = None,
    pattern: str | None = None,
    class_map: Mapping[str, str] | None = None,
    format: str | None = None,
) -> pd.DataFrame:
    """Read files or folders into a points table: rater, image, x, y, class and any extras.

    `rater`, `image` and `mpp` supply what a file lacks. A `pattern` such as
    "{rater}/{image}.geojson" takes them from the path.
    """
    options = ReadOptions(
        rater=rater, image=image, mpp=mpp, pattern=pattern, class_map=class_map or {}, format=format
    )
    annotations = read_annotations(path_list(paths), options)
    tell(*annotations.notices)
    return plain_table(annotations.points)


def write_points(
    points: pd.DataFrame,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    mpp: float | None = None,
) -> None:
    """Write a points table, in the format that the file's suffix or `format` names."""
    options = WriteOptions(format=format, mpp=mpp)
    tell(*write_annotations(check_table(points), os.fspath(path), options))


def plain_table(points: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that only serve error messages, and with names that can be edited."""
    table = points.drop(columns=["file", "line"], errors="ignore")
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object)).infer_objects()
