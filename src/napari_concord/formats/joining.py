"""Joining what several files hold, without counting a point twice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_concord.formats.columns import constant, renamed, stacked
from napari_concord.formats.image_sizes import check_same_size
from napari_concord.formats.names import mapped, spellings, unified
from napari_concord.formats.options import ReadOptions
from napari_concord.model.annotations import OPTIONAL_COLUMNS, POINT_COLUMNS, Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.model.words import listed

_DEFAULTS = {
    "mpp": np.nan,
    "score": np.nan,
    "area_mm2": np.nan,
    "round": np.int32(1),
    "repeat": np.int32(0),
    "assisted": False,
    "line": np.int32(0),
}
_READING = ("rater", "image", "patch", "round", "repeat", "assisted")


def joined(
    contents: Sequence[Annotations], options: ReadOptions, notices: list[str]
) -> Annotations:
    """All the files' contents as one, with one spelling for each rater and class."""
    present = {name for content in contents for name in content.points.columns}
    columns = [n for n in (*POINT_COLUMNS, *OPTIONAL_COLUMNS, "file", "line") if n in present]
    points = stacked([_with_columns(content.points, columns) for content in contents])
    points = points.reset_index(drop=True)
    points["class"] = unified(mapped(points["class"], options.class_map, notices), notices)
    points["rater"] = unified(points["rater"], notices)
    for group in spellings(points["image"].cat.categories):
        notices.append(
            f"The images {listed(group)} differ only in case or spacing, and stay apart."
        )
    if options.mpp is not None:
        if "mpp" in points and (points["mpp"].dropna() != options.mpp).any():
            notices.append(
                f"The pixel size given, {options.mpp:g} µm, replaced those in the table."
            )
        points["mpp"] = options.mpp
    if len(contents) > 1:
        _check_shared_readings(points, notices)
    _note_doubles(points, notices)
    result = Annotations(points, notices=notices)
    raters = {folded(name): name for name in points["rater"].cat.categories}
    if drawn := [content.regions for content in contents if len(content.regions)]:
        result.regions = _shapes(drawn, raters).drop_duplicates(ignore_index=True)
    if drawn := [content.polygons for content in contents if len(content.polygons)]:
        result.polygons = _shapes(drawn, raters)
    for content in contents:
        result.mappings += [each for each in content.mappings if each not in result.mappings]
        for image, size in content.image_sizes.items():
            check_same_size(image, result.image_sizes.setdefault(image, size), size)
    return result


def _shapes(frames: list[pd.DataFrame], raters: dict[str, str]) -> pd.DataFrame:
    shapes = pd.concat(frames, ignore_index=True)
    if "round" in shapes:
        shapes["round"] = shapes["round"].fillna(1).astype(int)
    shapes["rater"] = renamed(shapes["rater"], lambda name: raters.get(folded(name), name))
    return shapes


def _with_columns(points: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    missing = {
        name: _DEFAULTS[name] if name in _DEFAULTS else constant(None, len(points))
        for name in columns
        if name not in points
    }
    return points if list(points) == columns else points.assign(**missing)[columns]


def _note_doubles(points: pd.DataFrame, notices: list[str]) -> None:
    """Rows that were pasted twice would halve a rater's precision."""
    keys = [name for name in (*_READING, "x", "y") if name in points]
    hashes = pd.util.hash_pandas_object(points[keys], index=False).to_numpy()
    marked = np.sort(hashes[points["x"].notna()])
    if len(doubles := marked[1:][marked[1:] == marked[:-1]]):
        one = points.iloc[np.argmax(hashes == doubles[0])]
        notices.append(
            f"Points exactly on another point of their reading were kept: {len(doubles):,}. "
            f"One is by '{one['rater']}' on '{one['image']}', at {one['x']:g}, {one['y']:g}."
        )


def _check_shared_readings(points: pd.DataFrame, notices: list[str]) -> None:
    """A reading may be spread over files, one for each class, but two copies would double it."""
    keys = [name for name in _READING if name in points]
    reading = points.groupby(keys, observed=True, dropna=False, sort=False).ngroup()
    files = points["file"].cat.codes.groupby(reading)
    shared = points[files.transform("min") != files.transform("max")]
    if shared.empty:
        return
    marked = shared.dropna(subset="x").drop_duplicates([*keys, "x", "y", "file"])
    copies = marked[marked.duplicated([*keys, "x", "y"], keep=False)]
    if len(copies):
        first = copies.iloc[0]
        same = copies[(copies["rater"] == first["rater"]) & (copies["image"] == first["image"])]
        raise ConcordError(
            f"{listed(same['file'].unique())} hold the same points of '{first['rater']}' on "
            f"'{first['image']}'. Leave out the copy, or give each file its own rater or round."
        )
    notices.append(
        f"Points of one rater on one image were joined from {listed(shared['file'].unique())}."
    )
