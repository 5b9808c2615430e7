"""The whole patch in a corner of the canvas, with the view, the regions and what was seen."""

from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPolygonF,
)
from qtpy.QtWidgets import QWidget

from napari_concord.model.entities import Patch
from napari_concord.model.progress import Progress
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.seen_area import COUNTING_MAGNIFICATION, SeenArea
from napari_concord.plugin.widgets.text import tooltip
from napari_concord.slides.looks import Look
from napari_concord.slides.opening import open_slide

COUNT_IN, LEAVE_OUT = "#00b341", "#e8112d"
"""The outlines of regions, here and on the tissue."""

_SIDE_LIMITS_PX = 140, 260
_SIDE_SHARE = 0.22  # of the canvas's height
_MARGIN_PX = 6
_SMALLEST_VIEW_PX = 7  # on a whole slide, a field would be less than a pixel
_VIEW, _UNSEEN = "#ffd400", QColor(20, 20, 30, 120)
_TIP = (
    "Click or drag to go there. Yellow is the view. While you annotate, whatever has not been on "
    f"screen at {COUNTING_MAGNIFICATION}× or more is dark."
)


class Minimap(QWidget):
    """It covers tissue, so it shows only when it tells something that the view does not."""

    def __init__(self, context: WindowContext) -> None:
        self._canvas = napari_private.canvas_widget(context.viewer)
        super().__init__(self._canvas, toolTip=tooltip(_TIP))
        self.picture: QImage | None = None
        self._wanted = True
        self._workspace, self._view = context.workspace, context.canvas.view
        self._tissue = context.canvas.tissue
        self._seen, self._job = SeenArea.of(context), context.job(report=False)
        self._edges: XY | None = None
        self._look: Look | None = None  # that the picture was asked for in
        self._paths: list[tuple[QPainterPath, str]] | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)  # or a click would mark a cell
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        self._view.moved.connect(self._on_moved)
        self._view.settled.connect(self._place)
        self._tissue.look_changed.connect(self._view.settle_again)
        self._seen.changed.connect(self._redraw)
        self._workspace.patch_shown.connect(self._on_patch_shown)
        self._workspace.editor_changed.connect(self._redraw)
        self._workspace.regions_changed.connect(self._redraw)
        self._on_patch_shown()

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self._place()

    def position_of(self, xy: XY) -> XY:
        """Where pixels of the image lie in this widget."""
        assert self._edges is not None
        return (xy - self._edges[0]) / np.ptp(self._edges, axis=0) * (self.width(), self.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._edges is not None:
            at = np.divide((event.position().x(), event.position().y()), self._size()).clip(0, 1)
            self._view.centre_on(self._edges[0] + at * np.ptp(self._edges, axis=0))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._edges is None:
            return
        painter = QPainter(self)
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.fillRect(self.rect(), QColor("#d8d8d8"))
        if self.picture:
            painter.drawImage(self.rect(), self.picture)
        if self._paths is None:
            self._paths = self._trace()
        for path, colour in self._paths:
            if colour:
                painter.strokePath(path, QPen(QColor(colour), 1.5))
            else:
                painter.fillPath(path, _UNSEEN)
        corners = self.position_of(self._view.box().clip(*self._edges))
        size = np.maximum(np.ptp(corners, axis=0), _SMALLEST_VIEW_PX)
        view = QRectF(*(corners.mean(axis=0) - size / 2), *size)
        for colour, width_px in (("black", 4), (_VIEW, 2)):
            painter.setPen(QPen(QColor(colour), width_px))
            painter.drawRect(view)
        painter.setPen(QPen(QColor("#808890"), 2))
        painter.drawRect(self.rect())
        painter.end()

    def _trace(self) -> list[tuple[QPainterPath, str]]:
        """What is unseen, which has no colour, and then the regions."""
        assert self._edges is not None
        area, whole = self._workspace.area, shapely.box(*self._edges.ravel())
        shapes = [(whole.difference(self._seen.shape), "")] if self._is_tracking() else []
        for region in area.regions if area else ():
            shapes.append((region.shape, LEAVE_OUT if region.leave_out else COUNT_IN))
        tolerance_px = np.ptp(self._edges[:, 0]) / self.width() / 4
        paths = []
        for shape, colour in shapes:
            path = QPainterPath()
            for ring in shapely.get_rings(shapely.get_parts(shape)):
                line = ring.simplify(tolerance_px, preserve_topology=False) if colour else ring
                corners = self.position_of(shapely.get_coordinates(line))
                path.addPolygon(QPolygonF([QPointF(*each) for each in corners.tolist()]))
            paths.append((path, colour))
        return paths

    def _is_tracking(self) -> bool:
        return self._seen.unseen_share() > 0

    def _size(self) -> XY:
        return np.array([self.width(), self.height()], dtype=float)

    def _on_patch_shown(self) -> None:
        patch = self._workspace.patch
        self._job.cancel()
        self.picture = self._look = self._paths = None
        self._edges, self._seen.covered = patch_box(patch) if patch else None, None
        self.hide()

    def _on_moved(self) -> None:
        if self.isVisible():
            self.update()

    def _redraw(self) -> None:
        self._paths = None
        self._on_moved()

    def _place(self) -> None:
        edges, view, patch = self._edges, self._view.box(), self._workspace.patch
        if edges is None or patch is None or self._tissue.slide is None:
            return
        is_whole = bool((view[0] <= edges[0]).all() and (edges[1] <= view[1]).all())
        is_far = round(self._view.magnification) < COUNTING_MAGNIFICATION
        tells = not is_whole or (is_far and not self._seen.shape.is_empty and self._is_tracking())
        self.setVisible(self._wanted and tells)
        self._seen.covered = None
        if self.isHidden():
            return
        side_px = np.clip(_SIDE_SHARE * self._canvas.height(), *_SIDE_LIMITS_PX)
        extent = np.ptp(edges, axis=0) * self._view.frame.scale
        width, height = np.maximum(extent / extent.max() * side_px, 24).round().astype(int).tolist()
        if (width, height) != (self.width(), self.height()):
            self._paths = None
        self.setGeometry(_MARGIN_PX, self._canvas.height() - height - _MARGIN_PX, width, height)
        ends = QRectF(self.geometry()).topLeft(), QRectF(self.geometry()).bottomRight()
        self._seen.covered = np.sort([self._view.at(each) for each in ends], axis=0)
        if self._look != self._tissue.look:
            self._look = look = self._tissue.look
            self._job.start(partial(_overview, self._tissue.slide.path, patch, look), self._on_read)

    def _on_read(self, pixels: NDArray[np.uint8]) -> None:
        height, width = pixels.shape[:2]
        rgb = QImage.Format.Format_RGB888
        self.picture = QImage(pixels.tobytes(), width, height, 3 * width, rgb).copy()
        self.update()


def _overview(path: Path, patch: Patch, look: Look, _progress: Progress) -> NDArray[np.uint8]:
    """From a slide of its own, since the canvas closes its slide whenever the patch changes."""
    assert patch.width
    assert patch.height
    most_px = 2 * _SIDE_LIMITS_PX[1]
    with open_slide(path) as slide:
        source = look.source(slide)  # a control's own colours could give it away
        if (patch.width, patch.height) == (slide.width, slide.height):
            return look.toned(source.thumbnail(most_px), slide)
        shrink = max(1, patch.width / most_px, patch.height / most_px)
        size = max(1, round(patch.width / shrink)), max(1, round(patch.height / shrink))
        return look.toned(
            source.read_scaled(patch.x, patch.y, patch.width, patch.height, size), slide
        )
