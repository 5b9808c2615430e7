"""The buttons of the overlay's legend."""

from qtpy.QtCore import QPointF, QRectF, QSize
from qtpy.QtGui import QColor, QIcon, QPainter, QPainterPath, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QPushButton, QSizePolicy

from napari_concord.plugin.review.cell_markers import Style

_CORNERS = {
    "diamond": [(16, 2), (30, 16), (16, 30), (2, 16)],
    "square": [(5, 5), (27, 5), (27, 27), (5, 27)],
    "triangle_up": [(16, 4), (29, 27), (3, 27)],
}


def legend_button(style: Style) -> QPushButton:
    """Checked while its markers are shown."""
    widget = QPushButton(_icon(style), "", checkable=True, checked=True)
    widget.setIconSize(QSize(14, 14))
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    widget.setStyleSheet("padding: 3px 1px")
    return widget


def _icon(style: Style) -> QIcon:
    """The marker on a scrap of eosin, so that it looks the same in either theme."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(QColor("#f3dcea"))
    outline = QPainterPath()
    if style.symbol in _CORNERS:
        outline.addPolygon(QPolygonF([QPointF(*corner) for corner in _CORNERS[style.symbol]]))
        outline.closeSubpath()
    else:
        outline.addEllipse(QRectF(5, 5, 22, 22))
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.strokePath(outline, QPen(QColor(style.colour), 5))
    painter.end()
    return QIcon(pixmap)
