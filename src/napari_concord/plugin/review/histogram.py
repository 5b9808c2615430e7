"""A histogram that is cheap enough to follow every click."""

import numpy as np
from numpy.typing import ArrayLike
from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QSizePolicy, QWidget

_BIN = 0.05
_BAR, _MARK = QColor("#4c8fd6"), QColor("#ff8000")
_ALIGN = Qt.AlignmentFlag


class Histogram(QWidget):
    """Of figures up to 1. Qt merges the repaints of quick changes, and skips them when hidden."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.values = np.empty(0)
        self._title, self._marked = title, np.nan
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def sizeHint(self) -> QSize:
        return QSize(120, 4 * self.fontMetrics().height() + 4)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def set_values(self, values: ArrayLike, marked: float = np.nan) -> None:
        """Undefined values are left out. A line shows where `marked` lies."""
        values = np.asarray(values, float)
        self.values, self._marked = values[~np.isnan(values)], marked
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, line = QPainter(self), self.fontMetrics().height()
        whole = QRectF(self.rect()).adjusted(3, 0, -3, 0)
        plot = whole.adjusted(line, line + 1, -line / 2, -line)
        median = f"median {np.median(self.values):.2f}" if len(self.values) else "none defined"
        painter.drawText(whole, _ALIGN.AlignTop | _ALIGN.AlignLeft, f"{self._title}, {median}")
        low = np.floor(self.values.min(initial=0) * 2) / 2
        bins = round((1 - low) / _BIN)
        for tick in np.arange(low, 1.1, 0.5):
            middle = plot.left() + plot.width() * (tick - low) / (1 - low)
            below = QRectF(middle - 2 * line, plot.bottom(), 4 * line, line)
            painter.drawText(below, _ALIGN.AlignCenter, f"{tick + 0:g}")
        painter.drawLine(plot.bottomLeft(), plot.bottomRight())
        counts, width = np.histogram(self.values, bins, (low, 1))[0], plot.width() / bins
        for position in np.flatnonzero(counts):
            height = max(2, plot.height() * counts[position] / counts.max())
            left = plot.left() + position * width
            painter.fillRect(QRectF(left, plot.bottom() - height, width - 1, height), _BAR)
        if not np.isnan(self._marked):
            x = plot.left() + plot.width() * (self._marked - low) / (1 - low)
            painter.setPen(QPen(_MARK, 2))
            painter.drawLine(QPointF(x, plot.top()), QPointF(x, plot.bottom()))
        painter.end()
