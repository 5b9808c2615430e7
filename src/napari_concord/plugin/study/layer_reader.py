"""What napari calls to open a file of annotations as Points layers, with no study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.utils.notifications import show_info, show_warning

from napari_concord.formats import ImageInfo, ReadOptions, read_annotations, registry
from napari_concord.formats.source import Source, Syntax
from napari_concord.formats.tools import grand_challenge, masks
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message
from napari_concord.model.words import listed
from napari_concord.plugin.study.pictures import Picture, open_pictures
from napari_concord.store.classes import with_colours_and_keys

ABOUT = "concord"
"""The key of a layer's metadata that holds its `About`."""

MOST_LAYERS = 24  # napari slows with each one
_MARKER_UM, _MARKER_PX = 6.0, 20.0
_NOT_FEATURES = ["x", "y", "image", "mpp", "file", "line"]
_NEEDS_SLIDE = "To give it one, open its slide first, or import it in Concord's Study dock."
_NEEDS_DOCK = "Import it in Concord's Study dock, which asks for what is missing."

LayerData = tuple[np.ndarray, dict[str, Any], str]


@dataclass(frozen=True)
class About:
    """What a layer's points do not say, and a file written from them should."""

    images: dict[str, ImageInfo]  # with several, each is a plane, in this order
    empty: pd.DataFrame  # its raters' readings that found nothing
    regions: pd.DataFrame
    polygons: pd.DataFrame


def annotation_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return _read if isinstance(path, str) and _is_ours(Path(path)) else None


def _is_ours(path: Path) -> bool:
    """By content: most CSV, JSON and XML files hold no points, and are another reader's."""
    source = Source(path, ReadOptions())
    if path.suffix.lower() in (".qpproj", ".qpdata", ".geojson"):
        return True  # ours to explain, if not to read
    try:
        if source.syntax is Syntax.JSON and grand_challenge.recognises(source):
            return True
        found = registry.for_reading(source)
        if found.name == "label-mask":
            return masks.is_small_mask(source)
        if found is registry.TABLE:
            return bool(source.header_with("x", "y"))
        return not (found.name == "napari" and source.header_with("shape-type"))
    except (ConcordError, LookupError, TypeError, ValueError, AttributeError):
        return False


def _read(path: str) -> list[LayerData]:
    """The points go on the open image that the file names or, if it has only one, the topmost."""
    pictures = open_pictures()
    found = _annotations(path, pictures)
    images = sorted(found.points["image"].unique())
    matches = [(name, each) for each in pictures for name in images if each.is_called(name)]
    notices = []
    if matches or (pictures and len(images) == 1):
        image, picture = matches[0] if matches else (images[0], pictures[0])
        if not matches and image != Path(path).stem:
            notices.append(f"The file is about '{image}', but is shown on '{picture.name}'.")
            picture = replace(picture, name=image)
        notices += [f"Only the points on '{image}' are shown."] * (len(images) > 1)
        found.points, found.regions, found.polygons = (
            rows[rows["image"] == image].assign(image=picture.name)
            for rows in (found.points, found.regions, found.polygons)
        )
        planes = [picture]
    else:
        found = _annotations(path, []) if pictures else found  # without their size and bounds
        planes = _stated(found.points, images)
        notices += [f"Each image is a plane: {listed(images)}."] * (len(images) > 1)
    notices += [Message(each).cause for each in found.notices]
    layers = _layers(found, planes, notices)
    if notices:
        show = show_warning if found.caveats else show_info
        show(" ".join([f"{Path(path).name}:", *notices]))
    return layers


def _annotations(path: str, pictures: Sequence[Picture]) -> Annotations:
    def info_of(image: str) -> ImageInfo | None:
        # Another image's size is no reason to refuse a file that says which it is about.
        named = (each.info for each in pictures if each.is_called(image))
        others = (each.info._replace(width=None, height=None) for each in pictures)
        return next(chain(named, others), None)

    try:
        return read_annotations(path, ReadOptions(image_info=info_of, rater_from_file_name=True))
    except ConcordError as error:
        # napari's Open has no fields, so a remedy that names one is no use here.
        if not error.remedies:
            raise
        needs_slide = any(remedy.about == "mpp" for remedy in error.remedies)
        raise ConcordError(error.cause, _NEEDS_SLIDE if needs_slide else _NEEDS_DOCK) from None


def _stated(points: pd.DataFrame, images: Sequence[str]) -> list[Picture]:
    sizes = (
        points.groupby("image", observed=True)["mpp"].first().dropna() if "mpp" in points else {}
    )
    return [
        Picture.sized(name, ImageInfo(mpp_x=sizes.get(name), mpp_y=sizes.get(name)))
        for name in images
    ]


def _layers(found: Annotations, planes: Sequence[Picture], notices: list[str]) -> list[LayerData]:
    points, images = found.points, {each.name: each.info for each in planes}
    classes = [CellClass(name) for name in sorted(points["class"].dropna().unique())]
    colours = {each.name: each.colour for each in with_colours_and_keys(classes)}
    placement = _placement(planes, notices)
    mpp = planes[0].info.mpp_x if placement else None
    layers = []
    for name, rows in _grouped(points, notices):
        marked = rows[rows["x"].notna()]
        plane = [pd.Index(list(images)).get_indexer(marked["image"])] * (len(planes) > 1)
        empty = points[points["x"].isna() & points["rater"].isin(rows["rater"].unique())]
        features = marked.drop(columns=_NOT_FEATURES, errors="ignore").reset_index(drop=True)
        options = {
            "name": name,
            "ndim": len(plane) + 2,
            "features": features.astype(dict.fromkeys(features.select_dtypes("category"), object)),
            "metadata": {ABOUT: About(images, empty, found.regions, found.polygons)},
            "size": _MARKER_UM / mpp if mpp else _MARKER_PX,
            "face_color": "transparent",
            "border_color": _border(marked["class"], colours),
            "border_width": 0.15,
            "canvas_size_limits": (5, 10_000),
        }
        data = np.column_stack([*plane, marked["y"], marked["x"]]).astype(float)
        layers.append((data, options | placement, "points"))
    return layers


def _placement(planes: Sequence[Picture], notices: list[str]) -> dict[str, Any]:
    first = dict(planes[0].placement)
    if any(each.info.mpp_x != planes[0].info.mpp_x for each in planes):
        notices.append("The images differ in pixel size, so the layers are in pixels.")
        return {}
    if not first:
        notices.append("The pixel size is unknown, so the layers are in pixels.")
    elif len(planes) > 1:
        return {"scale": (1, *first["scale"]), "units": ("pixel", *first["units"])}
    return first


def _grouped(points: pd.DataFrame, notices: list[str]) -> list[tuple[str, pd.DataFrame]]:
    """A layer for each rater and class or, where those are too many, for each rater, or one."""
    has_points = points.groupby("rater", observed=True)["x"].transform("count") > 0
    points = points[points["x"].notna() | ~has_points]
    for extra in ("round", "repeat"):
        if extra in points and points[extra].nunique() > 1:
            notices.append(f"The layers hold several {extra}s, told apart by a feature.")
    for keys in (["rater", "class"], ["rater"]):
        groups = points.groupby(keys, observed=True, dropna=False)
        if groups.ngroups <= MOST_LAYERS:
            return [(" · ".join(k for k in key if pd.notna(k)), rows) for key, rows in groups]
        notices.append(f"Over {MOST_LAYERS} layers would be slow, so the {keys[-1]} is a feature.")
    return [("all raters", points)]


def _border(classes: pd.Series, colours: dict[str, str]) -> str | list[str]:
    """One colour where there is one class, since new points inherit only that."""
    if classes.nunique() > 1:
        return classes.astype(object).map(colours).tolist()
    return colours[classes.iloc[0]] if len(classes) else "white"
