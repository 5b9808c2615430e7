"""Annotation files of any known format, as DataFrames and back."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from napari_concord.api.arguments import Paths, path_list
from napari_concord.formats import (
    ImageInfo,
    ReadOptions,
    WriteOptions,
    check_table,
    read_annotations,
    registry,
    write_annotations,
)
from napari_concord.formats.options import ImageLookup
from napari_concord.formats.summary import summary
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.units import MAX_MPP, MIN_MPP


def read_points(
    paths: Paths,
    *,
    rater: str | None = None,
    image: str | None = None,
    mpp: float | None = None,
    pattern: str | None = None,
    class_map: Mapping[str, str] | None = None,
    format: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    cell_class: str | None = None,
    units: str | None = None,
    sheet: str | None = None,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Read files or folders into a points table: rater, image, x, y, class and any extras.

    `rater`, `image`, `mpp` and `cell_class` supply what a file lacks. A `pattern` such as
    "{rater}/{image}.geojson" takes names from the path. `columns` gives a table's own headers, as
    in {"x": "Centroid X", "votes": "Observer *"}, and `units` is "px", "um" or "mm".
    """
    options = ReadOptions(
        rater=rater,
        image=image,
        mpp=mpp,
        pattern=pattern,
        class_map=class_map or {},
        format=format,
        columns=columns or {},
        cell_class=cell_class,
        units=units,
        sheet=sheet,
        allow_empty=allow_empty,
    )
    annotations = read_annotations(path_list(paths), options, current_progress())
    tell(*annotations.notices)
    return editable_table(annotations.points)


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


def convert_points(
    paths: Paths,
    output: str | os.PathLike[str] | None,
    *,
    format: str | None = None,
    source_format: str | None = None,
    image: str | None = None,
    dry_run: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Write files' points and regions in another format, and count them by rater and class.

    `reading` takes the other options of `read_points`. `image` may be the image's file, whose
    header then gives its size, pixel size and offset. A rater that nothing names is named after
    the file. With a `dry_run`, or no `output`, nothing is written.
    """
    files = path_list(paths)
    if output:
        registry.for_writing(Path(output), format)
        check_output(output, files, registry.SUFFIXES)
    image, image_info = _image_and_lookup(image)
    options = ReadOptions(
        image=image,
        image_info=image_info,
        format=source_format,
        rater_from_file_name=True,
        **{name: value for name, value in reading.items() if value is not None},
    )
    annotations = read_annotations(files, options, current_progress())
    tell(*annotations.notices)
    if output and not dry_run:
        written = WriteOptions(format=format, mpp=options.mpp, image_info=image_info)
        tell(*write_annotations(annotations, os.fspath(output), written))
    header, rows = summary(annotations)
    return pd.DataFrame(rows, columns=header)


def editable_table(points: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that only serve error messages, and with names that can be edited."""
    table = points.drop(columns=["file", "line"], errors="ignore")
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object)).infer_objects()


def _image_and_lookup(image: str | None) -> tuple[str | None, ImageLookup | None]:
    """Where the image is a file, its header supplies what a study otherwise would."""
    from napari_concord.slides import is_image, open_slide

    if not image or not is_image(path := Path(image)) or not path.exists():
        return image, None
    with open_slide(path) as slide:
        believable = slide.mpp and all(MIN_MPP <= size <= MAX_MPP for size in slide.mpp)
        mpp_x, mpp_y = slide.mpp if slide.mpp and believable else (None, None)
        info = ImageInfo(slide.width, slide.height, mpp_x, mpp_y, slide.bounds_offset, path)
    return path.name, {path.name: info}.get
