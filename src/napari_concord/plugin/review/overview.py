"""The whole slide, with the study's patches on it coloured by agreement."""

from collections.abc import Mapping
from math import isnan, nan

import numpy as np
from qtpy.QtCore import QPointF, QRectF, QSizeF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from napari_concord.model.entities import Patch
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext

LEGEND = "Pooled F1: red is 0.4 or less, yellow 0.6, turquoise 0.8, blue 1. Grey is unscored."

# Strong all the way, since a pale colour is lost on tissue.
_STOPS = {0.4: (224, 0, 0), 0.6: (255, 196, 0), 0.8: (0, 200, 180), 1.0: (0, 64, 255)}
_UNSCORED = (96, 96, 96)
_WASH = 70  # of 255
_LEAST_PX = 12  # on screen, so that a patch can be seen and hit on a slide of any size


def colour_of(f1: float) -> QColor:
    if isnan(f1):
        return QColor(*_UNSCORED)
    channels = zip(*_STOPS.values(), strict=True)
    return QColor(*(round(np.interp(f1, list(_STOPS), channel)) for channel in channels))


class Overview(QWidget):
    """Painted over the canvas, since a layer can give neither a least size nor legible figures."""

    def __init__(self, context: WindowContext) -> None:
        canvas = napari_private.canvas_widget(context.viewer)
        super().__init__(canvas)
        self._canvas = canvas
        self.patches: list[Patch] = []
        self.colours: list[QColor] = []
        self._view, self._workspace = context.canvas.view, context.workspace
        self._boxes = np.empty((0, 2, 2))
        self._f1: list[float] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.hide()
        self._camera_events = context.viewer.scene.camera.events
        self._view.settled.connect(self._follow)

    def outline(self, f1_by_patch_id: Mapping[int, float]) -> None:
        """Show every patch of the shown patch's image."""
        study, shown = self._workspace.study, self._workspace.patch
        assert study
        assert shown
        self.patches = [p for p in study.patches(image_id=shown.image.id) if p.width and p.height]
        self._boxes = np.array([patch_box(patch) for patch in self.patches]).reshape(-1, 2, 2)
        self._f1 = [f1_by_patch_id.get(patch.id, nan) for patch in self.patches]
        self.colours = list(map(colour_of, self._f1))
        self._camera_events.connect(self._follow)
        self._follow()
        self.show()
        self.lower()  # beneath the banner

    def fit(self) -> None:
        """Zoom out to the slide or, where its size is unknown, to its patches."""
        image = self.patches[0].image if self.patches else None
        if image and image.width and image.height:
            self._view.fit([(0, 0), (image.width, image.height)])
        elif image:
            self._view.fit([self._boxes.min(axis=(0, 1)), self._boxes.max(axis=(0, 1))])

    def clear(self) -> None:
        self.patches = []
        self._camera_events.disconnect(self._follow)
        self.hide()

    def at(self, xy: XY | None) -> Patch | None:
        """The patch that is drawn at a position."""
        if xy is None or not self.patches:
            return None
        offset = np.abs(self._boxes.mean(axis=1) - xy)
        distance = np.where((offset <= self._sizes() / 2).all(axis=1), np.hypot(*offset.T), np.inf)
        return self.patches[distance.argmin()] if np.isfinite(distance).any() else None

    def describe(self, patch: Patch) -> str:
        value = self._f1[self.patches.index(patch)]
        return f"{patch.name}: " + ("not scored" if isnan(value) else f"pooled F1 {value:.3f}")

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, label = QPainter(self), QSizeF(self.fontMetrics().size(0, " 0.00 "))
        origin, unit = (np.array(_pair(self._view.position_of(xy))) for xy in ((0, 0), (1, 1)))
        sizes = self._sizes() * np.abs(unit - origin)
        corners = origin + self._boxes.mean(axis=1) * (unit - origin) - sizes / 2
        boxes = np.hstack([corners, sizes]).tolist()
        for box, colour, value in zip(boxes, self.colours, self._f1, strict=True):
            frame = QRectF(*box)
            painter.setPen(QPen(colour, 1 if isnan(value) else 3))
            painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), _WASH))
            painter.drawRect(frame)
            if not isnan(value) and frame.width() > label.width():
                painter.fillRect(QRectF(frame.topLeft(), label), QColor("black"))
                painter.setPen(QColor("white"))
                painter.drawText(QRectF(frame.topLeft(), label), f" {value:.2f}")
        painter.end()

    def _sizes(self) -> XY:
        return np.maximum(np.ptp(self._boxes, axis=1), _LEAST_PX / self._view.zoom)

    def _follow(self) -> None:
        if self.patches:
            self.resize(self._canvas.size())
            self.update()


def _pair(point: QPointF) -> tuple[float, float]:
    return point.x(), point.y()
