"""A few lines on the canvas, beside the cell that they are about."""

from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QLabel, QWidget

_GAP_PX = 12
_WIDEST_PX = 340


class Callout(QLabel):
    """Unlike a tooltip it outlasts a key press, and never takes a click."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._canvas = canvas
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("color: white; background: #33404d; padding: 4px 6px")
        self.hide()

    def point_at(self, cell: QPoint, clear_px: float, text: str) -> None:
        """Keep `clear_px` from the cell, on whichever side has the room."""
        room = self._canvas.rect()
        self.setText(text)
        self.ensurePolished()
        longest = max(map(self.fontMetrics().horizontalAdvance, text.splitlines()))
        width = min(longest + 2 * _GAP_PX, _WIDEST_PX)
        height, gap = self.heightForWidth(width), round(clear_px) + _GAP_PX
        left = cell.x() + gap if cell.x() + gap + width < room.right() else cell.x() - gap - width
        top = cell.y() + gap if cell.y() + gap + height < room.bottom() else cell.y() - gap - height
        self.setGeometry(max(left, 0), max(top, 0), width, height)
        self.setVisible(room.contains(cell))
