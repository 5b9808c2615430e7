"""Proposals that another tool made, as points or as a label image, stored as a model's readings."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from napari_concord.model.entities import Kind, Patch, Rater, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Origin, Points, new_points
from napari_concord.store import Study, history

MAX_LABEL_PX = 2**31
_PX_AT_ONCE = 2**22


def centroids(labels: ArrayLike) -> NDArray[np.float64]:
    """The x and y of each label but 0, in the order of their numbers. It may be a lazy array."""
    image = labels if hasattr(labels, "dtype") else np.asarray(labels)
    shape, dtype = image.shape, image.dtype  # type: ignore[union-attr]
    if len(shape) != 2 or dtype.kind not in "iu":
        raise ConcordError(
            "A label image has two axes and a whole number for each cell, but this one has the "
            f"shape {shape} and holds {dtype}."
        )
    if shape[0] * shape[1] > MAX_LABEL_PX:
        raise ConcordError(f"The label image has over {MAX_LABEL_PX:,} pixels. Use a piece of it.")
    step, sums = max(_PX_AT_ONCE // max(shape[1], 1), 1), [np.empty((0, 3))]
    numbers = [np.empty(0, dtype)]
    for top in range(0, shape[0], step):
        strip = np.asarray(image[top : top + step])  # type: ignore[index]
        y, x = strip.nonzero()
        own, total = _summed(strip[y, x], np.column_stack([x, y + top, np.ones_like(x)]))
        numbers.append(own)
        sums.append(total)
    found, total = _summed(np.concatenate(numbers), np.concatenate(sums))
    if len(found) and found[0] < 0:
        raise ConcordError("The label image has negative numbers. Only 0 is the background.")
    return total[:, :2] / total[:, 2:]


def read_labels(path: Path, patch: Patch) -> tuple[NDArray, tuple[int, int]]:
    """A label image of a patch or of its whole image, and where its first pixel lies."""
    corners = {(patch.image.height, patch.image.width): (0, 0)}
    corners[patch.height, patch.width] = patch.x, patch.y

    def corner_of(shape: tuple[int, ...]) -> tuple[int, int]:
        if shape not in corners or math.prod(shape) > MAX_LABEL_PX:
            raise ConcordError(
                f"{path} has the shape {shape}, but a label image of '{patch.name}' has "
                f"{patch.height} rows, {patch.width} columns and one channel."
            )
        return corners[shape[0], shape[1]]

    try:
        if path.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(path) as file:
                corner = corner_of(tuple(n for n in file.series[0].shape if n > 1))
                return file.series[0].asarray().squeeze(), corner
        with Image.open(path, formats=["PNG"]) as image:
            corner = corner_of(image.size[::-1])
            return np.asarray(image), corner
    except ConcordError:
        raise
    except Exception as error:  # a damaged file can raise anything in these libraries
        raise ConcordError(f"Cannot read {path} as a TIFF or PNG label image: {error}") from error


def _summed(numbers: NDArray, rows: NDArray) -> tuple[NDArray, NDArray]:
    found, which = np.unique(numbers, return_inverse=True)
    return found, np.column_stack([np.bincount(which, own, len(found)) for own in rows.T])


def checked_points(study: Study, xy: ArrayLike, classes: ArrayLike, scores: ArrayLike) -> Points:
    """`classes` and `scores` are one for all, or one for each point."""
    try:
        positions = np.asarray(xy, float)
        positions = positions if positions.size else positions.reshape(0, 2)
        names = np.broadcast_to(np.asarray(classes, str), len(positions))
        confidence = np.broadcast_to(np.asarray(scores, float), len(positions))
        if positions.shape[1:] != (2,) or not np.isfinite(positions).all():
            raise ValueError
    except (ValueError, TypeError):
        raise ConcordError(
            "Proposals need a number for x and y, and one class and score for all or for each."
        ) from None
    if ((confidence < 0) | (confidence > 1)).any():
        raise ConcordError("A proposal's score must be from 0 to 1.")
    distinct, which = np.unique(names, return_inverse=True)
    class_ids = np.array([study.cell_class(name).id for name in distinct.tolist()], int)
    return new_points(positions, class_ids[which], Origin.ACCEPTED, 0, confidence)


def store_proposals(study: Study, name: str, points: Sequence[tuple[Patch, Points]]) -> Rater:
    """As the model `name`'s reading of each patch, in place of any that it had."""
    with study.transaction():
        model = study.ensure_rater(name, Kind.MODEL)
        if model.id == study.settings.anchor_id:
            raise ConcordError(f"'{model.name}' is the study's anchor, so it cannot pre-fill.")
        saves = []
        for patch, own in points:
            own = own.copy()
            own["model_id"] = model.id
            reading = study.reading(patch.id, model.id)
            saves.append(history.replacement(reading, own, study.actor, State.FINISHED))
        history.store(study, saves)
    return model
