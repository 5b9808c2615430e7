"""Markers and lines on the tissue."""

from abc import abstractmethod
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Points, Vectors
from numpy.typing import ArrayLike, NDArray
from qtpy.QtCore import QTimer

from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas import visuals
from napari_concord.plugin.canvas.owned import OwnedLayer
from napari_concord.plugin.canvas.view import View, within

MOST_DRAWN = 4_000
"""In one layer. Beyond this, only what is in view is drawn, and nothing if that is too many."""

_SMALLEST_MARKER_PX = 7
_MANY, _SMALLEST_OF_MANY_PX = 500, 2  # or from afar they would bury the tissue
_LINE_PX, _RING_PX = 2.0, 2.5  # on screen
_SAME_WIDTH = 0.15  # a smaller change of zoom redraws nothing
_THICKEST_RING = 0.2  # of a small marker's diameter


class _Marks(OwnedLayer):
    """Things at positions, of which a large number are drawn only where the user looks."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        super().__init__(viewer, view, name)
        self._xy = np.empty((0, 2))
        self._shown: list[NDArray[Any]] = []
        view.settled.connect(self._on_settled)

    @property
    def xy(self) -> NDArray[np.float64]:
        """Every position, drawn or not."""
        return self._xy

    def clear(self) -> None:
        self._show(np.empty((0, 2)))

    @abstractmethod
    def _fill(self, rows: NDArray[np.intp]) -> None: ...

    def _show(self, xy: ArrayLike, *looks: Any) -> None:
        """`looks` is all else that decides the drawing, which is left alone if nothing changed."""
        self._xy, self.stale = np.asarray(xy, dtype=float).reshape(-1, 2), False
        before, self._shown = (
            self._shown,
            [np.array(x) for x in (self._xy, self._view.frame, *looks)],
        )
        same = len(before) == len(self._shown) and all(map(np.array_equal, before, self._shown))
        drawn = self.layer is not None and len(self.layer.data) > 0
        if (drawn and not same) or (len(self._xy) and not drawn):
            self._draw()

    def _draw(self) -> None:
        rows = np.arange(len(self._xy))
        if len(rows) > MOST_DRAWN:
            rows = np.flatnonzero(within(self._xy[:, 0], self._xy[:, 1], self._view.box(grown=1.2)))
        self._fill(rows if len(rows) <= MOST_DRAWN else rows[:0])

    @abstractmethod
    def _on_settled(self) -> None: ...


def _pick(values: ArrayLike, rows: NDArray[np.intp]) -> Any:
    """One value for all, or the given rows' own."""
    return values if np.isscalar(values) else np.asarray(values)[rows]


class Markers(_Marks):
    """Hollow markers, whose rings keep their width on screen so that the nucleus shows."""

    def __init__(self, viewer: Viewer, view: View, name: str, diameter_um: float) -> None:
        super().__init__(viewer, view, name)
        self._diameter_um = diameter_um
        self._style: tuple[ArrayLike, ArrayLike, ArrayLike] = ("white", "disc", 1.0)
        self._text: ArrayLike | None = None
        self.on_dark = False  # whether the tissue is, so that text must be white
        self._written_on_dark = False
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
        self._show(xy, colour, symbol, size, text, self.on_dark)

    def ensure(self) -> Points:
        """The layer, made now if it has not been needed yet."""
        if self.layer is None:
            layer = Points(
                ndim=2,
                face_color="transparent",
                text={"color": "black", "size": 9, "anchor": "lower_left", "visible": False},
            )
            layer.editable, self._written_on_dark = False, False
            layer.events.data.connect(self._on_tampered)
            layer.selected_data.events.items_changed.connect(self._on_selected)
            self._place(self._adopt(layer))
            visuals.redraw(self._viewer, layer)
        return self.layer

    def resize(self, diameter_um: float) -> None:
        self._diameter_um = diameter_um
        if len(self._xy):
            self._draw()

    def _fill(self, rows: NDArray[np.intp]) -> None:
        layer = self.ensure()
        self._place(layer)
        colour, symbol, size = (_pick(values, rows) for values in self._style)
        size = np.multiply(size, self._diameter_um / self._view.frame.um_per_px)
        if self._rings_are_off():
            self._ring_zoom = self._view.zoom
        ring = np.minimum(_RING_PX / (size * self._ring_zoom), _THICKEST_RING)
        data = self._view.frame.to_data(self._xy[rows])
        with napari_private.unrefreshed(layer, silent=True):
            visuals.set_points(layer, data, colour, symbol, size, ring)
            smallest_px = _SMALLEST_OF_MANY_PX if len(rows) > _MANY else _SMALLEST_MARKER_PX
            layer.canvas_size_limits = smallest_px, 10_000
            if layer.editable:
                layer.editable = False
            self._write(layer, rows)
        visuals.redraw(self._viewer, layer)

    def _rings_are_off(self) -> bool:
        return abs(self._view.zoom / self._ring_zoom - 1) > _SAME_WIDTH

    def _on_settled(self) -> None:
        if len(self._xy) > MOST_DRAWN or (len(self._xy) and self._rings_are_off()):
            self._draw()

    def _write(self, layer: Points, rows: NDArray[np.intp]) -> None:
        written = self._text is not None and len(rows) > 0
        if written:
            layer.text.string = {"array": np.asarray(self._text, dtype=str)[rows]}
            offset_px = self._diameter_um / self._view.frame.um_per_px / 2
            layer.text.translation = (-offset_px, offset_px)
            if self.on_dark != self._written_on_dark:
                self._written_on_dark = self.on_dark
                layer.text.color = "white" if self.on_dark else "black"
        if written != layer.text.visible:
            layer.text.visible = written

    def _on_selected(self) -> None:
        """With nothing ever selected, napari's Delete, copy and paste have nothing to act on."""
        if self.layer is not None and self.layer.selected_data:
            self.layer.selected_data.clear()

    def _on_tampered(self) -> None:
        QTimer.singleShot(0, self._restore)

    def _restore(self) -> None:
        if self.layer is not None:
            self._draw()


class Lines(_Marks):
    """Straight lines that keep their width on screen."""

    def __init__(self, viewer: Viewer, view: View, name: str) -> None:
        super().__init__(viewer, view, name)
        self._ends = np.empty((0, 2))
        self._colour: ArrayLike = "white"

    def show(self, starts: ArrayLike, ends: ArrayLike, colour: ArrayLike) -> None:
        """`starts` and `ends` have shape (n, 2). The colour is one, or one per line."""
        self._ends, self._colour = np.asarray(ends, dtype=float).reshape(-1, 2), colour
        self._show(starts, self._ends, colour)

    def _fill(self, rows: NDArray[np.intp]) -> None:
        layer = self.layer or self._adopt(Vectors(ndim=2, vector_style="line"))
        self._place(layer)
        starts, ends = (self._view.frame.to_data(xy[rows]) for xy in (self._xy, self._ends))
        with napari_private.unrefreshed(layer, silent=True):
            layer.data = np.stack([starts, ends - starts], axis=1)
            if len(rows):
                layer.edge_color = _pick(self._colour, rows)
            layer.editable = False
            self._keep_width()
        visuals.redraw(self._viewer, layer)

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
