"""Layers that are made once and refilled, and that only the plugin can change."""

from abc import ABC, abstractmethod

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Points, Vectors
from napari.utils.events import Event
from numpy.typing import ArrayLike, NDArray
from qtpy.QtCore import QTimer

from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.view import View, within

MOST_DRAWN = 4_000
"""In one layer. Beyond this, only what is in view is drawn, and nothing if that is too many."""

_SMALLEST_MARKER_PX = 7
_LINE_PX, _RING_PX = 2.0, 2.5  # on screen
_SAME_WIDTH = 0.15  # a smaller change of zoom redraws nothing
_THICKEST_RING = 0.2  # of a small marker's diameter


class OwnedLayer(ABC):
    """A napari layer that joins the viewer when first filled, and comes back if removed."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        self.layer: Layer | None = None
        self.stale = False  # it still shows the patch before this one
        self._viewer, self._view, self._name = viewer, view, name
        self._placed: object = None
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
        layer, self.layer, self._placed = self.layer, None, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def forget(self) -> None:
        """The window is closing, and removes its layers itself."""
        self.layer = None

    def _adopt(self, layer: Layer) -> Layer:
        layer.name, layer.opacity, layer.locked = self._name, self._opacity, True
        layer.units = (self._view.frame.units,) * 2
        self.layer = layer
        self._insert()
        return layer

    def _insert(self) -> None:
        layers = self._viewer.layers
        if self.layer is not None and self.layer not in layers:
            selected = layers.selection.active
            layers.insert(self._position(), self.layer)
            if selected is not None:
                layers.selection.active = selected  # the user may be editing it

    def _position(self) -> int:
        return len(self._viewer.layers)

    def _place(self, layer: Layer, step: ArrayLike = 1.0, first: ArrayLike | None = None) -> None:
        """Data that are `step` image pixels apart, the first of them at pixel `first`."""
        frame: Frame = self._view.frame
        scale = tuple(np.multiply(frame.scale, step)[::-1])
        translate = (0.0, 0.0) if first is None else tuple(frame.to_world(first))
        # Each assignment makes napari measure every layer again.
        if self._placed != (scale, translate, frame.units):
            self._placed = scale, translate, frame.units
            layer.units = (frame.units,) * 2
            if scale != tuple(layer.scale):
                layer.scale = scale
            if translate != tuple(layer.translate):
                layer.translate = translate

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
        layer = self.layer or self._adopt(
            Image(pixels, rgb=True, contrast_limits=(0, 255), interpolation2d="linear")
        )
        corner, far = np.asarray(box, dtype=float)
        step = (far - corner) / pixels.shape[1::-1]
        layer.data = pixels
        self._place(layer, step, corner + step / 2)
        layer.editable = False
        if self._empty:
            layer.visible, self._empty = True, False

    def clear(self) -> None:
        if self.layer is not None and not self._empty:
            self.layer.visible, self._empty = False, True
            self.layer.data = np.zeros((2, 2, self.layer.data.shape[2]), np.uint8)

    def _position(self) -> int:
        layers = self._viewer.layers
        below = [each.layer for each in self._below if each.layer is not None]
        return max((layers.index(each) + 1 for each in below if each in layers), default=0)


class _Marks(OwnedLayer):
    """Things at positions, of which a large number are drawn only where the user looks."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        super().__init__(viewer, view, name)
        self._xy = np.empty((0, 2))
        view.settled.connect(self._on_settled)

    @property
    def xy(self) -> NDArray[np.float64]:
        """Every position, drawn or not."""
        return self._xy

    def clear(self) -> None:
        self._show(np.empty((0, 2)))

    @abstractmethod
    def _fill(self, rows: NDArray[np.intp]) -> None: ...

    def _show(self, xy: ArrayLike) -> None:
        self._xy, self.stale = np.asarray(xy, dtype=float).reshape(-1, 2), False
        if len(self._xy) or (self.layer is not None and len(self.layer.data)):
            self._draw()

    def _draw(self) -> None:
        rows = np.arange(len(self._xy))
        if len(rows) > MOST_DRAWN:
            rows = np.flatnonzero(within(*self._xy.T, self._view.box(grown=1.2)))
        self._fill(rows if len(rows) <= MOST_DRAWN else rows[:0])

    @abstractmethod
    def _on_settled(self) -> None: ...


def _pick(values: ArrayLike, rows: NDArray[np.intp]) -> object:
    """One value for all, or the given rows' own."""
    return values if np.isscalar(values) else np.asarray(values)[rows]


class Markers(_Marks):
    """Hollow markers, whose rings keep their width on screen so that the nucleus shows."""

    def __init__(self, viewer: Viewer, view: View, name: str, diameter_um: float) -> None:
        super().__init__(viewer, view, name)
        self._diameter_um = diameter_um
        self._style: tuple[ArrayLike, ArrayLike, ArrayLike] = ("white", "disc", 1.0)
        self._text: ArrayLike | None = None
        self._uniform: object = None
        self._ring_zoom = 1.0  # the zoom that the rings were measured for

    def show(
        self,
        xy: ArrayLike,
        colour: ArrayLike,
        symbol: ArrayLike = "disc",
        size: ArrayLike = 1.0,
        text: ArrayLike | None = None,
    ) -> None:
        """Each style is one value or one per point. `size` multiplies the user's marker size.

        A colour is a name or "#rrggbb", or a row of an (n, 4) array. Symbols are napari's.
        `text` is a few characters for each point, written beside it.
        """
        self._style, self._text = (colour, symbol, size), text
        self._show(xy)

    def ensure(self) -> Points:
        """The layer, made now if it has not been needed yet."""
        if self.layer is None:
            layer = Points(
                ndim=2,
                face_color="transparent",
                canvas_size_limits=(_SMALLEST_MARKER_PX, 10_000),
                text={"color": "black", "size": 9, "anchor": "lower_left", "visible": False},
            )
            layer.editable, self._uniform = False, None
            layer.events.data.connect(self._on_tampered)
            layer.selected_data.events.items_changed.connect(self._on_selected)
            self._place(self._adopt(layer))
        return self.layer

    def resize(self, diameter_um: float) -> None:
        self._diameter_um = diameter_um
        self._show(self._xy)

    def _fill(self, rows: NDArray[np.intp]) -> None:
        layer = self.ensure()
        self._place(layer)
        colour, symbol, size = (_pick(values, rows) for values in self._style)
        size = np.multiply(size, self._diameter_um / self._view.frame.um_per_px)
        if self._rings_are_off():
            self._ring_zoom = self._view.zoom
        ring = np.minimum(_RING_PX / (size * self._ring_zoom), _THICKEST_RING)
        uniform = (colour, symbol, size, ring) if all(map(np.isscalar, self._style)) else None
        # Unblocked, every step would redraw the layer and have napari measure all the others.
        with layer.events.blocker_all():
            layer.data = self._view.frame.to_data(self._xy[rows])
            if not layer.visible:
                layer.set_view_slice()  # napari skips this, yet draws by it when colours change
            if len(rows) and (uniform is None or uniform != self._uniform):
                self._uniform = uniform
                layer.size, layer.symbol, layer.border_color = size, symbol, colour
                layer.border_width = ring
                if uniform:  # what later points inherit
                    layer.current_border_color, layer.current_symbol = colour, symbol
                    layer.current_size, layer.current_border_width = float(size), float(ring)
            layer.editable = False
        self._write(layer, rows)
        layer.refresh(thumbnail=False, highlight=False)

    def _rings_are_off(self) -> bool:
        return abs(self._view.zoom / self._ring_zoom - 1) > _SAME_WIDTH

    def _on_settled(self) -> None:
        if len(self._xy) > MOST_DRAWN or (len(self._xy) and self._rings_are_off()):
            self._draw()

    def _write(self, layer: Points, rows: NDArray[np.intp]) -> None:
        written = self._text is not None and len(rows) > 0
        with layer.text.events.blocker_all():
            if written:
                layer.text.string = {"array": np.asarray(self._text, dtype=str)[rows]}
                offset_px = self._diameter_um / self._view.frame.um_per_px / 2
                layer.text.translation = (-offset_px, offset_px)
            if written != layer.text.visible:
                layer.text.visible = written

    def _on_selected(self) -> None:
        """With nothing ever selected, napari's Delete, copy and paste have nothing to act on."""
        if self.layer is not None and self.layer.selected_data:
            self.layer.selected_data.clear()

    def _on_tampered(self) -> None:
        QTimer.singleShot(0, lambda: self.layer is not None and self._draw())


class Lines(_Marks):
    """Straight lines that keep their width on screen."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        super().__init__(viewer, view, name)
        self._ends = np.empty((0, 2))
        self._colour: ArrayLike = "white"

    def show(self, starts: ArrayLike, ends: ArrayLike, colour: ArrayLike) -> None:
        """`starts` and `ends` have shape (n, 2). The colour is one, or one per line."""
        self._ends, self._colour = np.asarray(ends, dtype=float).reshape(-1, 2), colour
        self._show(starts)

    def _fill(self, rows: NDArray[np.intp]) -> None:
        layer = self.layer or self._adopt(Vectors(ndim=2, vector_style="line"))
        self._place(layer)
        starts, ends = (self._view.frame.to_data(xy[rows]) for xy in (self._xy, self._ends))
        with layer.events.blocker_all():
            layer.data = np.stack([starts, ends - starts], axis=1)
            if not layer.visible:
                layer.set_view_slice()
            if len(rows):
                layer.edge_color = _pick(self._colour, rows)
            layer.editable = False
        self._keep_width()
        layer.refresh(thumbnail=False)

    def _on_settled(self) -> None:
        if len(self._xy) > MOST_DRAWN:
            self._draw()
        self._keep_width()

    def _keep_width(self) -> None:
        width = _LINE_PX / self._view.zoom
        if self.layer is not None and not np.isclose(
            self.layer.edge_width, width, rtol=_SAME_WIDTH
        ):
            self.layer.edge_width = width
