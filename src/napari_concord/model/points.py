"""The points of one reading, as one structured array."""

import secrets
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.void]

POINT_DTYPE = np.dtype(
    [
        ("id", "<i8"),
        ("x", "<f8"),  # full-resolution pixels of the image; (0, 0) is the first pixel's centre
        ("y", "<f8"),
        ("class_id", "<i4"),
        ("origin", "u1"),
        ("model_id", "<i4"),  # the rater that proposed the point, or 0
        ("score", "<f4"),  # that model's confidence, or NaN
    ]
)


class Origin(IntEnum):
    """How a point came to be. The values are stored."""

    PLACED = 0
    ACCEPTED = 1  # a model's proposal, untouched
    CORRECTED = 2  # a model's proposal, moved or reclassified
    IMPORTED = 3


def new_points(
    xy: ArrayLike = (),
    class_id: ArrayLike = 0,
    origin: Origin = Origin.PLACED,
    model_id: int = 0,
    score: ArrayLike = np.nan,
) -> Points:
    """Points at `xy`, shape (n, 2), with fresh ids."""
    positions = np.asarray(xy, dtype=float).reshape(-1, 2)
    points = np.empty(len(positions), POINT_DTYPE)
    # A random start needs no counter, so copies of a reading edited apart never share an id.
    points["id"] = secrets.randbits(62) + np.arange(len(points))
    points["x"], points["y"] = positions.T
    points["class_id"] = class_id
    points["origin"] = origin
    points["model_id"] = model_id
    points["score"] = score
    return points


def xy_of(points: Points) -> NDArray[np.float64]:
    """Positions, shape (n, 2), x first."""
    return np.column_stack([points["x"], points["y"]])
