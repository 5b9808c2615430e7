"""Layers that are made once and refilled, and that only the plugin can change."""

from abc import ABC, abstractmethod

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer
from napari.utils.events import Event
from numpy.typing import ArrayLike, NDArray
from qtpy.QtCore import QTimer

from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas import visuals
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.view import View


class OwnedLayer(ABC):
    """A napari layer that joins the viewer when first filled, and comes back if removed."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        self.layer: Layer | None = None
        self.stale = False  # it still shows the patch before this one
        self._viewer, self._view, self._name = viewer, view, name
        self._units = ""
        self._opacity = 1.0
        viewer.layers.events.removed.connect(self._on_removed)

    @abstractmethod
    def clear(self) -> None: ...

    def rename(self, name: str) -> None:
        self._name = name
        if self.layer is not None:
            self.layer.name = name

    def set_hidden(self, hidden: bool) -> None:
        """Leaves `visible` alone, which is the user's."""
        self._opacity = float(not hidden)
        if self.layer is not None:
            self.layer.opacity = self._opacity

    def remove(self) -> None:
        """Take the layer out of the viewer, until it is filled again."""
        layer, self.layer = self.layer, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def forget(self) -> None:
        """The window is closing, and removes its layers itself."""
        self.layer = None

    def _adopt(self, layer: Layer) -> Layer:
        layer.name, layer.opacity, layer.locked = self._name, self._opacity, True
        self._units, layer.units = self._view.frame.units, (self._view.frame.units,) * 2
        visuals.skip_view_updates(layer)
        self.layer = layer
        self._insert()
        return layer

    def _insert(self) -> None:
        layers = self._viewer.layers
        if self.layer is not None and self.layer not in layers:
            selected = layers.selection.active
            layers.insert(self._position(), self.layer)
            self.layer.help = self._viewer.help = ""  # napari's hint names keys that are ours now
            if selected is not None:
                layers.selection.active = selected  # the user may be editing it

    def _position(self) -> int:
        return len(self._viewer.layers)

    def _place(self, layer: Layer, step: ArrayLike = 1.0, first: ArrayLike | None = None) -> None:
        """Data that are `step` image pixels apart, the first of them at pixel `first`."""
        frame: Frame = self._view.frame
        scale = tuple(np.multiply(frame.scale, step)[::-1])
        translate = (0.0, 0.0) if first is None else tuple(frame.to_world(first))
        if self._units != frame.units:
            self._units, layer.units = frame.units, (frame.units,) * 2
        if (scale, translate) != (tuple(layer.scale), tuple(layer.translate)):
            visuals.move(self._viewer, layer, scale, translate)

    def _on_removed(self, event: Event) -> None:
        if event.value is self.layer:
            QTimer.singleShot(0, self._insert)


class Picture(OwnedLayer):
    """RGB or RGBA pixels, beneath every marker. It lies on the pictures in `below`."""

    def __init__(self, viewer: Viewer, view: View, name: str, below: list["Picture"]) -> None:
        super().__init__(viewer, view, name)
        self._below = below
        self._empty = True

    def show(self, pixels: NDArray[np.uint8], box: ArrayLike) -> None:
        """Stretch the pixels over a box, given by its outer corners."""
        self.stale = False
        layer = self.layer or self._adopt(
            Image(pixels, rgb=True, contrast_limits=(0, 255), interpolation2d="linear")
        )
        corner, far = np.asarray(box, dtype=float)
        step = (far - corner) / pixels.shape[1::-1]
        with napari_private.unrefreshed(layer, silent=True):
            layer.data, layer.editable = pixels, False
        self._place(layer, step, corner + step / 2)
        if self._empty:
            self._empty = False
            visuals.set_visible(self._viewer, layer, True)
        visuals.redraw(self._viewer, layer)

    def clear(self) -> None:
        if self.layer is not None and not self._empty:
            self._empty = True
            visuals.set_visible(self._viewer, self.layer, False)
            with napari_private.unrefreshed(self.layer, silent=True):
                self.layer.data = np.zeros((2, 2, self.layer.data.shape[2]), np.uint8)

    def _position(self) -> int:
        layers = self._viewer.layers
        below = [each.layer for each in self._below if each.layer is not None]
        return max((layers.index(each) + 1 for each in below if each in layers), default=0)
