"""Splits a points table into the frames and arrays of a `ReadingSet`."""

from collections import Counter
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.model.annotations import POINT_COLUMNS, UNCLASSIFIED
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import GIVE_TRUE_MPP, checked_mpp
from napari_concord.model.words import listed

Codes = NDArray[np.intp]

_READING_DEFAULTS = {"round": 1, "repeat": 0, "assisted": False}
# Tables written by different programs round one pixel size differently.
_MPP_TOLERANCE = 1e-3


def split_table(points: pd.DataFrame, mpp: float | None, sized: bool = True) -> tuple[Any, ...]:
    """The fields of a `ReadingSet`, in order. Names are sorted, so row order leaves no trace."""
    missing = [name for name in POINT_COLUMNS if name not in points]
    if missing:
        raise ConcordError(f"The points table lacks {listed(missing)}. Add a column for each.")
    rater, rater_names = _coded(points["rater"])
    patch, patches = _patches(points, mpp, sized)
    reading, readings = _readings(points, rater, patch)

    rows = np.flatnonzero(points["x"].notna())
    rows = rows[np.argsort(reading[rows], kind="stable")]
    labels, class_names = _coded(points["class"].iloc[rows], blank=UNCLASSIFIED)
    sizes = np.bincount(reading[rows], minlength=len(readings))
    return (
        pd.DataFrame({"name": class_names, "colour": "", "scored": True}),
        pd.DataFrame({"name": rater_names, "kind": _kinds(points, rater, rater_names)}),
        patches,
        readings,
        np.concatenate([[0], np.cumsum(sizes)]),
        np.column_stack([points[axis].to_numpy(float)[rows] for axis in "xy"]),
        labels.astype(np.int32),
    )


def _coded(column: pd.Series, blank: str = "") -> tuple[Codes, list[str]]:
    """Each row's position among the sorted names in use."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return _recoded(codes, [blank if pd.isna(value) else str(value) for value in values])


def _recoded(codes: Codes, names: list[str]) -> tuple[Codes, list[str]]:
    position = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array([position[name] for name in names], np.intp)[codes], list(position)


def _image_names(paths: list[str]) -> list[str]:
    """File names, except where two folders hold the same one."""
    parsed = [PureWindowsPath(path) for path in paths]  # which splits at either kind of slash
    in_folders = Counter(
        name for name, _ in {(p.name, p.as_posix()) for p in parsed if p.parent.parts}
    )
    return [
        file.name if file.name and in_folders[file.name] <= 1 else path
        for path, file in zip(paths, parsed, strict=True)
    ]


def _patches(points: pd.DataFrame, mpp: float | None, sized: bool) -> tuple[Codes, pd.DataFrame]:
    image, paths = _coded(points["image"])
    image, images = _recoded(image, _image_names(paths))
    patch, names = image, images
    if "patch" in points:
        part, parts = _coded(points["patch"])
        patch, keys = pd.factorize(image * len(parts) + part)
        pairs = [(images[key // len(parts)], parts[key % len(parts)]) for key in keys]
        uses = Counter(own or whole for whole, own in pairs)
        patch, names = _recoded(
            patch,
            [f"{whole} {own}" if own and uses[own] > 1 else own or whole for whole, own in pairs],
        )
    sizes_um = np.full(len(names), np.nan)
    if sized:
        sizes_um[patch] = _pixel_sizes(points, image, images, mpp)[image]
    on_image = np.empty(len(names), np.intp)
    on_image[patch] = image
    unknown = dict.fromkeys(("x", "y", "width", "height"), np.nan)
    return patch, pd.DataFrame(
        {
            "name": names,
            "set": "",
            "mpp_x": sizes_um,
            "mpp_y": sizes_um,
            **unknown,
            "image": [images[each] for each in on_image],
            "slide": _stated(points, "slide", image, images)[on_image],
            "patient": _stated(points, "patient", image, images)[on_image],
            "area_mm2": _areas(_stated(points, "area_mm2", patch, names), names),
        }
    )


def _stated(points: pd.DataFrame, column: str, owner: Codes, names: list[str]) -> NDArray[Any]:
    """The one value that an optional column has for each image or patch, or None."""
    found = np.full(len(names), None, object)
    if column in points:
        code, texts = _coded(points[column])
        for key in pd.unique(owner * len(texts) + code):
            whose, text = key // len(texts), texts[key % len(texts)]
            if text and found[whose] not in (None, text):
                raise ConcordError(
                    f"'{names[whose]}' has both '{found[whose]}' and '{text}' in the {column} "
                    "column. Give it one value."
                )
            found[whose] = text or found[whose]
    return found


def _areas(texts: NDArray[Any], names: list[str]) -> NDArray[np.float64]:
    areas = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float)
    for wrong in np.flatnonzero(pd.notna(texts) & ~((areas >= 0) & (areas < np.inf)))[:1]:
        raise ConcordError(f"The area_mm2 of '{names[wrong]}' is '{texts[wrong]}', not an area.")
    return areas


def _pixel_sizes(
    points: pd.DataFrame, image: Codes, images: list[str], mpp: float | None
) -> NDArray[np.float64]:
    if mpp is not None or "mpp" not in points:
        return np.full(len(images), checked_mpp(mpp, "The table"))
    spans = points["mpp"].astype(float).groupby(image).agg(["min", "max"]).to_numpy()
    for name, (low, high) in zip(images, spans, strict=True):
        checked_mpp(low, f"The image '{name}'")
        if high > low * (1 + _MPP_TOLERANCE):
            raise ConcordError(
                f"The image '{name}' has two pixel sizes, {low:g} and {high:g} µm.",
                GIVE_TRUE_MPP,
            )
    return spans[:, 0]


def _kinds(points: pd.DataFrame, rater: Codes, names: list[str]) -> list[str]:
    stated: dict[int, str] = {}
    if "kind" in points:
        kind, kinds = _coded(points["kind"])
        for key in np.unique(rater * len(kinds) + kind):
            who, what = int(key // len(kinds)), kinds[key % len(kinds)]
            if what and stated.setdefault(who, what) != what:
                raise ConcordError(
                    f"The rater '{names[who]}' is both a {stated[who]} and a {what}. "
                    "Give each rater one value in the kind column."
                )
    return [stated.get(who, Kind.PERSON.value) for who in range(len(names))]


def _readings(points: pd.DataFrame, rater: Codes, patch: Codes) -> tuple[Codes, pd.DataFrame]:
    keys = pd.DataFrame({"rater": rater, "patch": patch})
    for name, default in _READING_DEFAULTS.items():
        given = name in points
        keys[name] = points[name].fillna(default).to_numpy(type(default)) if given else default
    # One assisted point makes the whole reading assisted: its rater has seen the proposals.
    groups = keys.groupby(["patch", "rater", "round", "repeat"])
    readings = groups["assisted"].any().reset_index()
    return groups.ngroup().to_numpy(), readings.assign(
        assisted_by=-1,
        finished_at=pd.Series(pd.NaT, readings.index, "datetime64[us, UTC]"),
        active_s=0.0,
        voters=pd.Series([()] * len(readings), dtype=object),
    )
