"""A user's own Points layers as a points table. Nothing here needs a window."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Image, Layer, Points

from napari_concord.agreement.crowd import Floats
from napari_concord.model.annotations import UNCLASSIFIED
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import MAX_MPP, MIN_MPP, checked_mpp
from napari_concord.model.words import counted, listed
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.placement import in_frame, in_world, um_per_unit
from napari_concord.slides import is_image, open_slide

_SEPARATOR = re.compile(r"\s+[·|/–-]\s+|:\s+")


class Role(NamedTuple):
    """Whose points a layer holds, and of what class. Without a rater it is left out."""

    rater: str
    cell_class: str

    @classmethod
    def guess(cls, layer_name: str) -> "Role":
        """A name such as "rater_1 · tumor" gives both; any other is the rater's."""
        rater, *rest = _SEPARATOR.split(layer_name, maxsplit=1)
        return cls(rater, rest[0] if rest else UNCLASSIFIED)


@dataclass(frozen=True)
class Choice:
    """A feature column, in the layers that have it, goes before their role."""

    layers: Sequence[tuple[Points, Role]]
    rater_column: str | None = None
    class_column: str | None = None
    joins_planes: bool = False  # a stack is scored as seen from above


class Marked(NamedTuple):
    """`table` is a points table. Each plane of a stack is one of its images."""

    table: pd.DataFrame
    planes: dict[str, Floats]  # by image: where it lies on the axes before y and x
    first_rater: str  # that of the lowest layer
    is_stack: bool
    notices: list[str]


def finest(layers: Sequence[Layer]) -> Layer:
    """The layer that says what a pixel is: the image, or failing one the finest points."""
    images = [each for each in layers if isinstance(each, Image)]
    return min(images or layers, key=lambda each: abs(each.scale[-1]) * (um_per_unit(each) or 1))


def needs_pixel_size(layers: Sequence[Layer]) -> bool:
    """napari itself ignores units unless every layer has them."""
    return any(um_per_unit(each) is None for each in layers)


def stated_mpp(layer: Layer) -> float | None:
    """The pixel size of an image, from its units or else from its file."""
    if not isinstance(layer, Image):
        return None
    if unit_um := um_per_unit(layer):
        return abs(float(layer.scale[-1])) * unit_um
    return _file_mpp(layer.source.path, int(layer.level_shapes[0][layer.ndim - 1]))


@lru_cache(16)
def _file_mpp(path: str | None, width_px: int) -> float | None:
    if path and is_image(path):
        with suppress(ConcordError), open_slide(path) as slide:
            if slide.mpp and slide.width == width_px and math.isclose(*slide.mpp, rel_tol=0.01):
                return checked_mpp(slide.mpp[0], path)
    return None


def frame_of(layers: Sequence[Layer], mpp: float | None) -> Frame:
    """Square pixels laid over the layers' world. `mpp` is used only if they have no units."""
    reference = finest(layers)
    pixel, units = abs(float(reference.scale[-1])), str(reference.units[-1])
    unit_um = None if needs_pixel_size(layers) else um_per_unit(reference)
    if unit_um is not None:
        pixel = pixel if MIN_MPP <= pixel * unit_um <= MAX_MPP else 1 / unit_um
        return Frame((pixel, pixel), units=units, um_per_unit=unit_um)
    if mpp is None or not MIN_MPP <= mpp <= MAX_MPP:
        raise ConcordError(
            f"Enter the pixel size of '{reference.name}', from {MIN_MPP:g} to {MAX_MPP:g} µm. "
            "The layers do not state it, and the match radius depends on it."
        )
    return Frame((pixel, pixel), units="pixel", um_per_unit=mpp / pixel)


def read_layers(choice: Choice, frame: Frame, image: str) -> Marked:
    """Every rater is taken to have read every plane on which anyone marked a cell."""
    used = [(layer, role) for layer, role in choice.layers if role.rater]
    if not used:
        raise ConcordError(
            "Name the rater of at least one layer in the list."
            if choice.layers
            else "Press “Add a rater”, and click on the cells. Then do the same for a second rater."
        )
    if len({layer.ndim for layer, _ in used}) > 1:
        raise ConcordError(
            "Some Points layers have more dimensions than others. Leave some out by clearing "
            "their rater."
        )
    worlds = [in_world(layer, layer.data) for layer, _ in used]
    parts = [
        _rows(layer, role, choice, in_frame(layer, world, frame))
        for (layer, role), world in zip(used, worlds, strict=True)
    ]
    points = pd.concat(parts, ignore_index=True)
    leading = np.concatenate(worlds)[:, :-2]
    points["image"], planes = _planes(leading[:, :0] if choice.joins_planes else leading, image)
    named = [role.rater for layer, role in used if choice.rater_column not in layer.features]
    raters = list(dict.fromkeys([*named, *points["rater"].unique()]))
    if not raters:
        raise ConcordError("The layers have no points yet.")
    read = pd.MultiIndex.from_product([raters, planes])
    empty = read.difference(pd.MultiIndex.from_frame(points[["rater", "image"]]))
    table = pd.concat([points, empty.to_frame(False, ["rater", "image"])], ignore_index=True)
    table = table.assign(mpp=frame.um_per_px)
    return Marked(table, planes, raters[0], bool(leading.size), _notices(choice, leading))


def _notices(choice: Choice, leading: Floats) -> list[str]:
    """What the layers hold that the scores do not show."""
    notices = []
    if leading.size and (planes := len(np.unique(leading.round(6), axis=0))) > 1:
        notices.append(
            f"Depth is ignored, so points on any of the {planes:,} planes can match."
            if choice.joins_planes
            else f"The {planes:,} planes with points are scored one by one, so a cell that raters "
            "marked on different planes counts as missed and extra. For a z-stack, set “Planes” "
            "to “All as one”."
        )
    features = {str(name) for layer, role in choice.layers if role.rater for name in layer.features}
    if unused := sorted(features - {choice.rater_column, choice.class_column, "index", "score"}):
        notices.append(
            f"Features that are not used: {listed(unused)}. If one holds the class, "
            "choose it under “Class from”."
        )
    return notices


def _rows(layer: Points, role: Role, choice: Choice, xy: Floats) -> pd.DataFrame:
    raters = _column(layer, choice.rater_column, role.rater)
    if (raters == "").any():
        raise ConcordError(
            f"In '{layer.name}', {counted((raters == '').sum(), 'point has', 'points have')} no "
            f"'{choice.rater_column}'. Give each its rater, or choose another column."
        )
    classes = _column(layer, choice.class_column, role.cell_class)
    classes = np.where(classes == "", UNCLASSIFIED, classes)
    return pd.DataFrame({"rater": raters, "x": xy[:, 0], "y": xy[:, 1], "class": classes})


def _column(layer: Points, name: str | None, otherwise: str) -> np.ndarray:
    if name not in layer.features:
        return np.full(len(layer.data), otherwise, object)
    codes, values = pd.factorize(layer.features[name])
    # napari turns a column of whole numbers into floats once one is missing.
    names = [f"{each:.15g}" if isinstance(each, float) else str(each).strip() for each in values]
    return np.array([*names, ""], object)[codes]


def _planes(leading: Floats, image: str) -> tuple[np.ndarray, dict[str, Floats]]:
    if not leading.size:
        return np.full(len(leading), image, object), {image: np.empty(0)}
    places, codes = np.unique(leading.round(6), axis=0, return_inverse=True)
    names = ["plane " + ", ".join(f"{each:.12g}" for each in place) for place in places]
    return np.array(names, object)[codes], dict(zip(names, places, strict=True))
