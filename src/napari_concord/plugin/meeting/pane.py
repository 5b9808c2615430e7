"""One rater's points on the shared scene. Qt paints it, since a second vispy canvas is fragile."""

from math import floor, log10

import numpy as np
from numpy.typing import ArrayLike
from qtpy.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import (
    QColor,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.plugin.adjudication.markers import IN_HAND
from napari_concord.plugin.canvas.layers import MOST_DRAWN
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.view import within
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.meeting.scene import Scene

_ENLARGED = 1.5  # a marker's diameter here, in that of an annotator's marker
_RING_PX = 3
_IN_HAND_RING_PX = 7
_SMALLEST_RADIUS_PX = 6
_SIGHTS_SPAN = 1.8, 2.8  # in marker radii from the cell, which leaves it in full view
_AXES = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
_ZOOM_PER_NOTCH = 1.25
_STILL_PX = 5


class Pane(QWidget):
    """Drag pans and the wheel zooms, for all panes at once."""

    clicked = Signal(object, float)  # the pixel, and the µm in a pixel of the screen

    def __init__(self, context: WindowContext, scene: Scene) -> None:
        super().__init__()
        self.points: Points = new_points()
        self.sights: tuple[float, float] | None = None
        self.in_hand: int | None = None  # the row of `points` that marks the cell in the sights
        self._context, self._scene = context, scene
        self._press: tuple[QPointF, XY] | None = None
        self._dragged = False
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        scene.changed.connect(self.update)

    @property
    def um_per_px(self) -> float:
        """Of the screen."""
        return self._scene.span_um / max(1, min(self.width(), self.height()))

    @property
    def radius_px(self) -> float:
        return max(
            _ENLARGED * self._context.canvas.marker_um / 2 / self.um_per_px, _SMALLEST_RADIUS_PX
        )

    def on_screen(self, xy: ArrayLike) -> XY:
        offset = (np.asarray(xy, dtype=float) - self._scene.centre) * self._scene.mpp
        return offset / self.um_per_px + (self.width() / 2, self.height() / 2)

    def at(self, position: QPointF) -> XY:
        offset = np.array([position.x() - self.width() / 2, position.y() - self.height() / 2])
        return self._scene.centre + offset * self.um_per_px / self._scene.mpp

    def resizeEvent(self, event: object) -> None:
        self._scene.set_pane_size(self.width(), self.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press, self._dragged = (event.position(), self.at(event.position())), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press:
            start, held = self._press
            self._dragged |= (event.position() - start).manhattanLength() > _STILL_PX
            if self._dragged:
                self._scene.look(self._scene.centre + held - self.at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press and not self._dragged:
            self.clicked.emit(self._press[1], self.um_per_px)
        self._press = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = event.angleDelta().y() / 120
        self._scene.zoom(_ZOOM_PER_NOTCH**notches, self.at(event.position()))

    def event(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self._scene.zoom(1 + event.value(), self.at(event.position()))
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, hint = QPainter(self), QPainter.RenderHint
        painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
        painter.fillRect(self.rect(), QColor("#202020"))
        if self._scene.tissue:
            image, box = self._scene.tissue
            painter.drawImage(QRectF(*(QPointF(*each) for each in self.on_screen(box))), image)
        if not self._scene.markers_hidden:
            self._paint_markers(painter)
        self._paint_scale(painter)
        painter.end()

    def _paint_markers(self, painter: QPainter) -> None:
        radius, colours = self.radius_px, {c.id: c.colour for c in self._context.workspace.classes}
        places = self.on_screen(xy_of(self.points))
        reach = np.array([(-radius, -radius), (self.width() + radius, self.height() + radius)])
        rows = np.flatnonzero(within(places[:, 0], places[:, 1], reach))
        if len(rows) > MOST_DRAWN:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Zoom in to see the points")
            rows = rows[:0]
        for row in rows.tolist():
            width = min(_IN_HAND_RING_PX if row == self.in_hand else _RING_PX, radius / 4)
            painter.setPen(QPen(QColor(colours.get(self.points["class_id"][row], "white")), width))
            painter.drawEllipse(QPointF(*places[row]), radius, radius)
        if self.sights:
            near, far = (self.on_screen(self.sights) + _AXES * radius * n for n in _SIGHTS_SPAN)
            lines = [QLineF(*start, *end) for start, end in zip(near, far, strict=True)]
            for colour, line_px in (("black", _IN_HAND_RING_PX), (IN_HAND, _RING_PX + 1)):
                painter.setPen(QPen(QColor(colour), line_px))
                for line in lines:
                    painter.drawLine(line)

    def _paint_scale(self, painter: QPainter) -> None:
        most_um = self.width() / 4 * self.um_per_px
        power = 10.0 ** floor(log10(most_um))
        length_um = max(step * power for step in (1, 2, 5) if step * power <= most_um * 1.001)
        text, length = f"{length_um:g} µm", length_um / self.um_per_px
        height = self.fontMetrics().height() + 14
        width = max(length, self.fontMetrics().horizontalAdvance(text)) + 12
        box = QRectF(6, self.height() - height - 6, width, height)
        painter.fillRect(box, QColor(0, 0, 0, 150))
        painter.fillRect(QRectF(box.left() + 6, box.bottom() - 9, length, 4), QColor("white"))
        painter.setPen(QColor("white"))
        painter.drawText(box.adjusted(6, 2, 0, 0), Qt.AlignmentFlag.AlignLeft, text)
