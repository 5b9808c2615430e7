"""Where a user's own layer lies, after its scale, translation, rotation and units."""

import numpy as np
from napari.layers import Layer

from napari_concord.agreement.crowd import Floats
from napari_concord.plugin.canvas.frame import Frame


def um_per_unit(layer: Layer) -> float | None:
    """The length of the layer's unit, or None if that is no length, as with pixels."""
    unit = layer.units[-1]
    return float((1 * unit).m_as("um")) if unit.is_compatible_with("um") else None


def in_world(layer: Layer, data: Floats) -> Floats:
    """Data coordinates, shape (n, ndim), after the layer's scale, translation and rotation."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    axes = np.array([layer.data_to_world(step) for step in np.eye(layer.ndim)]) - origin
    return np.asarray(data, float).reshape(-1, layer.ndim) @ axes + origin


def in_frame(layer: Layer, world: Floats, frame: Frame) -> Floats:
    """A layer's world coordinates as the frame's pixels, x first."""
    own_um = None if frame.units == "pixel" else um_per_unit(layer)
    return frame.from_world(world[:, -2:] * (own_um / frame.um_per_unit if own_um else 1))
