"""The part of the image that the canvas shows."""

import numpy as np
from napari import Viewer
from numpy.typing import ArrayLike, NDArray
from psygnal import Signal
from qtpy.QtCore import QPointF, QTimer

from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas import visuals
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.modes import XY

_SETTLE_MS = 80
_FIT = 0.97
_UM_PER_PX_AT_1X = 10.0  # on screen, as scanners have it: 0.25 µm at 40×


def within(x: NDArray[np.float64], y: NDArray[np.float64], box: XY) -> NDArray[np.bool_]:
    """Which points lie in a box, given as its two corners."""
    (left, top), (right, bottom) = box
    return (x >= left) & (x <= right) & (y >= top) & (y <= bottom)


class View:
    """The camera, in the pixels of the shown image. A box is [[left, top], [right, bottom]]."""

    moved = Signal()
    settled = Signal()  # the camera has come to rest

    def __init__(self, viewer: Viewer) -> None:
        self.frame = Frame()
        self._viewer = viewer
        self._camera = viewer.scene.camera
        self._widget = napari_private.canvas_widget(viewer)
        self._timer = QTimer(self._widget, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._on_settled)
        self._fitted: tuple[XY, XY] | None = None  # a box that fills the view, and the canvas size
        self._events = (
            self._camera.events.center,
            self._camera.events.zoom,
            viewer.canvas.events.size,
        )
        for event in self._events:
            event.connect(self._on_moved)

    @property
    def zoom(self) -> float:
        """Screen pixels per image pixel."""
        return self._camera.zoom * self.frame.scale[0]

    @property
    def magnification(self) -> float:
        """As of a microscope's objective."""
        return _UM_PER_PX_AT_1X * self._camera.zoom / self.frame.um_per_unit

    @property
    def moving(self) -> bool:
        """Whether `settled` is still to come."""
        return self._timer.isActive()

    def box(self, grown: float = 1.0) -> XY:
        half = self._size() / 2 / self._camera.zoom / self.frame.scale * grown
        centre = self.frame.from_world(self._camera.center[-2:])
        return np.array([centre - half, centre + half])

    def at(self, position: QPointF) -> XY:
        """The pixel under a position in the canvas widget."""
        offset = ((position.x(), position.y()) - self._size() / 2) * self._signs()
        return self.frame.from_world(self._camera.center[-2:] + offset[::-1] / self._camera.zoom)

    def position_of(self, xy: ArrayLike) -> QPointF:
        """Where a pixel is in the canvas widget."""
        offset = (self.frame.to_world(xy) - self._camera.center[-2:])[::-1] * self._camera.zoom
        return QPointF(*(offset * self._signs() + self._size() / 2))

    def centre_on(self, xy: ArrayLike, width_um: float | None = None) -> None:
        """Put a pixel in the middle, and zoom so that the shorter side spans `width_um`."""
        self._fitted = None
        zoom = self._size().min() / width_um * self.frame.um_per_unit if width_um else None
        self._move(xy, zoom or self._camera.zoom)

    def magnify(self, magnification: float, about: XY | None = None) -> None:
        """Zoom while the pixel `about`, or else the middle, keeps its place on screen."""
        self._fitted = None
        factor, middle = magnification / self.magnification, self.box().mean(axis=0)
        centre = middle if about is None else about + (middle - about) / factor
        self._move(centre, self._camera.zoom * factor)

    def fit(self, box: ArrayLike) -> None:
        corners = np.asarray(box, dtype=float)
        self._move(corners.mean(axis=0), self._zoom_for(corners))
        self._fitted = corners, self._size()

    def pan(self, start: QPointF, end: QPointF) -> None:
        """Carry the pixel under `start` to `end`."""
        self.centre_on(self.box().mean(axis=0) + self.at(start) - self.at(end))

    def settle_again(self) -> None:
        """Send `settled` shortly, whether or not the camera moves."""
        self._timer.start()

    def close(self) -> None:
        self._timer.stop()
        for event in self._events:
            event.disconnect(self._on_moved)

    def _move(self, xy: ArrayLike, zoom: float) -> None:
        centre = (0, *self.frame.to_world(xy))
        if (centre, zoom) != (tuple(self._camera.center), self._camera.zoom):
            with visuals.one_camera_move(self._viewer):
                self._camera.center, self._camera.zoom = centre, zoom

    def _on_moved(self) -> None:
        self.moved.emit()
        self._timer.start()

    def _on_settled(self) -> None:
        """What filled the view goes on filling it when docks or the window change its size."""
        if self._fitted:
            box, size = self._fitted
            if (size != self._size()).any():
                self.fit(box)
            elif not np.isclose(self._camera.zoom, self._zoom_for(box), rtol=0.01):
                self._fitted = None
        self.settled.emit()

    def _zoom_for(self, box: XY) -> float:
        return _FIT * (self._size() / np.maximum(box[1] - box[0], 1) / self.frame.scale).min()

    def _size(self) -> XY:
        return np.array([self._widget.width(), self._widget.height()], dtype=float)

    def _signs(self) -> XY:
        """napari lets the user flip either axis."""
        vertical, horizontal = self._camera.orientation2d
        return np.array(
            [1.0 if horizontal == "right" else -1.0, 1.0 if vertical == "down" else -1.0]
        )
