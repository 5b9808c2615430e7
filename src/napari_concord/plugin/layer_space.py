"""Where the data of a user's own layer lie in napari's world."""

import numpy as np
from napari.layers import Layer
from numpy.typing import ArrayLike, NDArray


def um_per_unit(layer: Layer) -> float | None:
    """The length of the layer's unit, or None if that is no length, as with pixels."""
    unit = layer.units[-1]
    return float((1 * unit).m_as("um")) if unit.is_compatible_with("um") else None


def in_world(layer: Layer, data: ArrayLike) -> NDArray[np.float64]:
    """Data coordinates, shape (n, ndim), after the layer's scale, translation and rotation."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    axes = np.array([layer.data_to_world(step) for step in np.eye(layer.ndim)]) - origin
    return np.asarray(data, float).reshape(-1, layer.ndim) @ axes + origin
