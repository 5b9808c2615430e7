"""A small line chart that costs nothing to keep up to date."""

from collections.abc import Sequence

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_LINE = QColor("#4c8fd6")
_DOT_PX = 2.5
_ALIGN = Qt.AlignmentFlag


class Curve(QWidget):
    """From 0 up to a dashed line at 1, or beyond it. It takes no room until it has a point."""

    def __init__(self, title: str, one: str = "1") -> None:
        """`one` is written beside the dashed line."""
        super().__init__()
        self.points: list[tuple[float, float]] = []
        self._title, self._one = title, one
        self.setFixedHeight(6 * self.fontMetrics().height())
        self.hide()

    def set_points(self, points: Sequence[tuple[float, float]]) -> None:
        self.points = sorted(points)
        self.setVisible(bool(points))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.points:
            return
        painter, metrics = QPainter(self), self.fontMetrics()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        line, gutter = metrics.height(), metrics.horizontalAdvance(self._one) + 8
        whole = QRectF(self.rect()).adjusted(1, 0, -4, 0)
        plot = whole.adjusted(gutter, 1.6 * line, 0, -line)
        (first, _), (last, latest) = self.points[0], self.points[-1]
        top = max(1.0, *(y for _, y in self.points))

        def place(x: float, y: float) -> QPointF:
            across = (x - first) / (last - first) if last > first else 0.0
            up = y / top * plot.height()
            return QPointF(plot.left() + across * plot.width(), plot.bottom() - up)

        painter.drawText(whole, _ALIGN.AlignTop, f"{self._title}: {latest:.2f}")
        below = QRectF(plot.left(), plot.bottom(), plot.width(), line)
        painter.drawText(below, _ALIGN.AlignLeft, f"{first:,.0f}")
        painter.drawText(below, _ALIGN.AlignRight, f"{last:,.0f}" * (last > first))
        ink = painter.pen().color()
        levels = (0, "0", Qt.PenStyle.SolidLine), (1, self._one, Qt.PenStyle.DashLine)
        for level, text, style in levels:
            y = place(first, level).y()
            painter.setPen(QPen(ink, 0.6, style))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            beside = QRectF(0, y - line / 2, gutter - 4, line)
            painter.drawText(beside, _ALIGN.AlignRight | _ALIGN.AlignVCenter, text)
        places = [place(*point) for point in self.points]
        painter.setPen(QPen(_LINE, 1.5))
        painter.drawPolyline(QPolygonF(places))
        painter.setBrush(_LINE)
        for each in places:
            painter.drawEllipse(each, _DOT_PX, _DOT_PX)
        painter.end()
