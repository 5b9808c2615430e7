"""The report's charts as pictures, drawn in a worker to fit the dock and napari's theme."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel, QScrollArea, QSizePolicy

from napari_concord.analyses.base import charts
from napari_concord.analyses.base.result import Chart
from napari_concord.model.progress import Progress, tracked
from napari_concord.plugin.context import WindowContext

_PX_PER_IN = 96
_MARGIN_PX = 8
_NARROWEST_PX = 300
_RESIZED_MS = 150


class ChartView(QLabel):
    """Blank until its `Charts` has drawn it."""

    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart = chart
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)


class Charts(QObject):
    """Keeps the charts in a scroll area as wide as it is, so a wider dock shows more."""

    def __init__(self, context: WindowContext, area: QScrollArea) -> None:
        super().__init__(area)
        self._context, self._area = context, area
        self._views: Sequence[ChartView] = []
        self._drawn: object = None
        self._job = context.job()
        self._timer = QTimer(self, singleShot=True, interval=_RESIZED_MS)
        self._timer.timeout.connect(self._draw)
        area.installEventFilter(self)

    def follow(self, views: Sequence[ChartView]) -> None:
        self._job.cancel()
        self._views, self._drawn = views, None
        self._draw()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.StyleChange):
            self._timer.start()
        return False

    def _draw(self) -> None:
        if not (self._views and self._area.isVisible()):
            return
        width_px = max(self._area.viewport().width() - _MARGIN_PX, _NARROWEST_PX)
        look = width_px, self._area.devicePixelRatioF(), _theme(self._context.viewer.theme)
        if look != self._drawn:
            self._drawn = look
            for view in self._views:
                view.setFixedHeight(_height_px(view.chart, width_px))
            self._job.start(partial(_pictures, [v.chart for v in self._views], *look), self._show)

    def _show(self, pictures: list[QImage]) -> None:
        for view, picture in zip(self._views, pictures, strict=True):
            view.setPixmap(QPixmap.fromImage(picture))


def _theme(name: str) -> charts.Theme:
    paper = get_theme(name).background.as_rgb_tuple()[:3]
    base = charts.DARK if np.mean(paper) < 128 else charts.LIGHT
    return replace(base, paper="#" + bytes(paper).hex())


def _height_px(chart: Chart, width_px: int) -> int:
    return round(min(chart.size_in[1] * _PX_PER_IN, width_px))


def _pictures(
    wanted: Sequence[Chart], width_px: int, ratio: float, theme: charts.Theme, progress: Progress
) -> list[QImage]:
    pictures = []
    for chart in tracked(wanted, progress):
        size_in = width_px / _PX_PER_IN, _height_px(chart, width_px) / _PX_PER_IN
        canvas = FigureCanvasAgg(Figure(size_in, dpi=_PX_PER_IN * ratio))
        with warnings.catch_warnings(action="ignore"):  # napari would pop up each missing glyph
            chart.draw(canvas.figure, theme=theme)
            canvas.draw()
        pixels = bytes(canvas.buffer_rgba())
        size = canvas.get_width_height(physical=True)
        pictures.append(QImage(pixels, *size, QImage.Format.Format_RGBA8888).copy())
        pictures[-1].setDevicePixelRatio(ratio)
    return pictures
