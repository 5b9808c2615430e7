"""Writing annotations as one file, or as a folder where a format cannot hold them all."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_concord.formats import points_table, registry
from napari_concord.formats.manifest import write_manifest
from napari_concord.formats.options import WriteOptions
from napari_concord.formats.pages import Area, Page
from napari_concord.formats.registry import Format, Writer
from napari_concord.model.annotations import DOUBT_COLUMNS, Annotations
from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.files import file_names, new_folder, replacing
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import listed

_PALETTE = ("#e6194b", "#4363d8", "#3cb44b", "#f58231", "#911eb4", "#42d4f4", "#f032e6", "#9a6324")
_NO_RATER = "(outlines)"
_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Key(NamedTuple):
    round: int
    rater: str  # "" for outlines that are nobody's yet
    image: str


def write_annotations(
    annotations: Annotations, path: str | Path, options: WriteOptions | None = None
) -> list[str]:
    """Write everything or nothing, and say what the format could not hold."""
    path, options = Path(path), options or WriteOptions()
    entry = registry.for_writing(path, options.format)
    writer = entry.writer
    holds_regions = writer is not None and writer.holds_regions
    if entry.extra:
        require_extra(entry.extra, f"Writing {entry.label}")
    if annotations.points.empty and not (holds_regions and len(annotations.regions)):
        raise ConcordError(f"There are no readings to write to {path}.")
    if not path.name or path.name == "..":
        raise ConcordError(f"Cannot write to '{path}'. Name a new file or folder.")
    notices = []
    names_patches = writer is None and "patch" in annotations.points
    if len(annotations.regions) and not holds_regions and not names_patches:
        notices.append(f"Rectangles were left out, since the format '{entry.name}' holds none.")
    areas = _areas(annotations.polygons)
    if len(areas) and not (writer and writer.holds_areas):
        notices.append(f"Outlines of regions were left out, since '{entry.name}' holds none.")
        areas = areas.iloc[:0]
    if writer is None:
        points_table.write(annotations.points, path)
        return notices
    points = _first_readings(annotations.points, entry, notices)
    if writer.holds_notes and "patch_comment" in points:
        notices.append(f"{entry.label} holds no comments on patches. A points table does.")
    elif not writer.holds_notes and not set(DOUBT_COLUMNS).isdisjoint(points.columns):
        notices.append(f"{entry.label} holds no unsure marks or comments. A points table does.")
    pages = _pages(points, annotations.regions if holds_regions else None, writer, options)
    _add_areas(pages, areas, writer)
    pattern = _pattern(list(pages), writer) + entry.suffixes[0]
    files = defaultdict(list)
    raters = file_names(key.rater or _NO_RATER for key in pages)
    images = file_names(key.image for key in pages)
    for key, page in pages.items():
        rater, image = raters[key.rater or _NO_RATER], images[key.image]
        files[pattern.format(round=key.round or 1, rater=rater, image=image)].append(page)
    if len(files) == 1 and not os.path.isdir(path):  # noqa: PTH112 (pathlib's can raise)
        if _is_empty_reading(list(pages.values())) and not writer.holds_many_images:
            needs = Remedy("--allow-empty.", "“Empty files count”.", "allow_empty")
            notices.append(Message("The reading is empty, so importing the file will need", needs))
        with replacing(path) as draft:
            return notices + writer.write(list(pages.values()), draft)
    notices += _write_folder(files, pattern, path, writer)
    return [*notices, f"{path} is a folder of {len(files):,} files, named {pattern}."]


def _first_readings(points: pd.DataFrame, entry: Format, notices: list[str]) -> pd.DataFrame:
    """Repeats would be mixed with the first reading, in a format that knows neither."""
    if "repeat" in points and points["repeat"].any():
        notices.append(f"{entry.label} holds no repeated readings, so they were left out.")
        points = points[points["repeat"] == 0]
    if points.empty and notices:
        raise ConcordError(f"{entry.label} cannot hold repeated readings. Write a points table.")
    if "assisted" in points and points["assisted"].any():
        _check_one_kind(points, entry)
        notices.append(f"{entry.label} does not record that a reading was assisted.")
    if "kind" in points and points["kind"].isin(["model", "reference"]).any():
        notices.append(f"{entry.label} does not record that a rater is a model or a reference.")
    return points


def _check_one_kind(points: pd.DataFrame, entry: Format) -> None:
    """A rater's assisted and unassisted readings of one patch would become one, doubled."""
    reading = [name for name in ("round", "rater", "image", "patch") if name in points]
    kinds = points.drop_duplicates([*reading, "assisted"])
    if len(both := kinds[kinds.duplicated(reading)]):
        raise ConcordError(
            f"'{both['rater'].iloc[0]}' read '{both['image'].iloc[0]}' both assisted and "
            f"unassisted in one round, which {entry.label} cannot tell apart. "
            "Write each kind by itself, or write a points table."
        )


def _groups(frame: pd.DataFrame) -> dict[_Key, np.ndarray]:
    """The row positions of each round, rater and image. A missing round is 0."""
    if frame.empty:
        return {}
    rounds = frame["round"].fillna(0) if "round" in frame else np.zeros(len(frame), dtype=int)
    keys = [rounds, frame["rater"], frame["image"]]
    groups = frame.groupby(keys, observed=True, dropna=False).indices
    return {
        _Key(int(number), "" if pd.isna(rater) else str(rater), str(image)): rows
        for (number, rater, image), rows in groups.items()
    }


def _pages(
    points: pd.DataFrame, regions: pd.DataFrame | None, writer: Writer, options: WriteOptions
) -> dict[_Key, Page]:
    readings, outlines = _groups(points), _groups(regions) if regions is not None else {}
    xy, labels = points[["x", "y"]].to_numpy(float), points["class"].to_numpy(object)
    scores, stated_mpp = points.reindex(columns=["score", "mpp"]).to_numpy(float).T
    colours, notes = _colours(points, options), _notes(points)
    boxes = (
        [] if regions is None else regions[["name", "x", "y", "width", "height"]].to_numpy(object)
    )
    covered = {wider for key in readings for wider in _widenings(key)}
    pages = {}
    for key in sorted([*readings, *(outlines.keys() - covered)]):
        info, rows = options.info(key.image), readings.get(key, np.zeros(0, dtype=int))
        if info.mpp_x is None and len(rows) and (mpp := np.fmax.reduce(stated_mpp[rows])) > 0:
            info = info._replace(mpp_x=mpp, mpp_y=mpp)
        rows = rows[~np.isnan(xy[rows, 0])]
        rectangles = []
        for row in sorted(row for wider in _widenings(key) for row in outlines.get(wider, ())):
            name, x, y, width, height = boxes[row]
            corners = np.add([(0, 0), (width, 0), (width, height), (0, height)], (x - 0.5, y - 0.5))
            name = "" if pd.isna(name) else name
            rectangles.append((name, writer.axes.from_pixels(corners, info).tolist()))
        _check_names([key.image, *(name for name, _ in rectangles)])
        positions = writer.axes.from_pixels(xy[rows], info)
        finished = key in readings
        pages[key] = Page(
            *(
                key.image,
                info,
                positions,
                labels[rows],
                scores[rows],
                rectangles,
                colours,
                finished,
            ),
            codes=options.codes,
            notes={at: notes[row] for at, row in enumerate(rows) if row in notes} if notes else {},
        )
    return pages


def _notes(points: pd.DataFrame) -> dict[int, str]:
    """By row position, for the cells that are unsure or have a comment."""
    notes: dict[int, str] = {}
    if "unsure" in points:
        notes = dict.fromkeys(np.flatnonzero(points["unsure"]).tolist(), "unsure")
    if "comment" in points:
        for row in np.flatnonzero(points["comment"].notna()).tolist():
            notes[row] = ": ".join(filter(None, [notes.get(row), points["comment"].iloc[row]]))
    return notes


def _areas(polygons: pd.DataFrame) -> pd.DataFrame:
    """Those that are not among the regions, as upright rectangles."""
    return polygons.loc[[not each.equals(each.envelope) for each in polygons["polygon"]]]


def _add_areas(pages: dict[_Key, Page], areas: pd.DataFrame, writer: Writer) -> None:
    drawn = _groups(areas)
    for key, page in pages.items() if drawn else ():
        own = []
        for row in sorted(row for wider in _widenings(key) for row in drawn.get(wider, ())):
            name, label, shape = areas[["name", "class", "polygon"]].iloc[row]
            rings = [(each.exterior, *each.interiors) for each in getattr(shape, "geoms", [shape])]
            polygons = [
                [writer.axes.from_pixels(ring.coords, page.info).tolist() for ring in polygon]
                for polygon in rings
            ]
            own.append(Area(name, label, polygons))
        pages[key] = replace(page, areas=own)


def _widenings(key: _Key) -> set[_Key]:
    """A region with no rater or no round goes with every one."""
    return {
        _Key(number, rater, key.image) for number in (key.round, 0) for rater in (key.rater, "")
    }


def _colours(points: pd.DataFrame, options: WriteOptions) -> dict[str, str]:
    classes = list(dict.fromkeys([*options.colours, *sorted(points["class"].dropna().unique())]))
    _check_names(classes)
    return {
        name: options.colours.get(name) or spare for name, spare in zip(classes, cycle(_PALETTE))
    }


def _check_names(names: list[str]) -> None:
    if wrong := [ascii(name)[1:-1] for name in names if _UNWRITABLE.search(name)]:
        raise ConcordError(
            f"The name {listed(wrong)} holds a control character, which other tools cannot read. "
            "Rename it, or write a points table."
        )


def _is_empty_reading(pages: list[Page]) -> bool:
    return all(page.finished and not len(page.xy) for page in pages)


def _pattern(keys: list[_Key], writer: Writer) -> str:
    parts = ["round-{round}"] if any(key.round > 1 for key in keys) else []
    if any(key.rater for key in keys):
        parts.append("{rater}")
    if not writer.holds_many_images or not parts:
        parts.append("{image}")
    return "/".join(parts)


def _write_folder(
    files: dict[str, list[Page]], pattern: str, path: Path, writer: Writer
) -> list[str]:
    notices: dict[str, None] = {}
    with new_folder(path) as draft:
        for name, pages in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            notices |= dict.fromkeys(writer.write(pages, draft / name))
        empty = [name for name, pages in files.items() if _is_empty_reading(pages)]
        write_manifest(draft, pattern, empty)
    return list(notices)
