"""The grid of thumbnails. It paints what is in view, where a list would lay out every cell."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from napari_concord.agreement.crowd import Ints
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.gallery.source import Tile, Tiles
from napari_concord.plugin.gallery.thumbnails import Thumbnails
from napari_concord.plugin.widgets.text import tooltip

SIDE_PX, GAP_PX = 84, 4
SELECTED = "#ffd400"

_PITCH_PX = SIDE_PX + GAP_PX
_TICK_PX = 9
_KEYS = Qt.KeyboardModifier


class TileGrid(QAbstractScrollArea):
    """A position counts the shown tiles in reading order, and `rows` gives each one's row."""

    pressed = Signal()
    chosen = Signal(int)  # the row of a tile that was clicked or stepped to
    selection_changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.tiles, self.rows = Tiles(), np.empty(0, np.int64)
        self.selected = np.zeros(0, bool)  # by position
        self.has_keys = False  # the selection is drawn faintly while keys would not act on it
        self._anchor = self._current = -1
        self._before_drag: np.ndarray | None = None
        self._dragged = False
        self.thumbnails = Thumbnails(context, self)
        self.thumbnails.arrived.connect(self._follow)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(_PITCH_PX // 3 + 1)  # a notch of the wheel is a row
        self.setMinimumHeight(_PITCH_PX)

    @property
    def across(self) -> int:
        return max(1, self.viewport().width() // _PITCH_PX)

    @property
    def touched(self) -> bool:
        """Whether another order would move tiles from under the user's hand."""
        return bool(self.verticalScrollBar().value() or self._current >= 0)

    def selected_rows(self) -> Ints:
        return self.rows[self.selected]

    def show_tiles(self, tiles: Tiles, rows: Ints, *, afresh: bool) -> None:
        """Unless `afresh`, the place stays, and so does the selection of cells that remain."""
        keys = self.tiles.keys[self.selected_rows()][: 0 if afresh else None]
        self.tiles, self.rows, self._before_drag = tiles, rows, None
        self.selected = np.isin(tiles.keys[rows], keys) if len(keys) else np.zeros(len(rows), bool)
        if afresh:
            self._anchor = self._current = -1
            self.verticalScrollBar().setValue(0)
        self._anchor = min(self._anchor, len(rows) - 1)
        self._fit()
        self.selection_changed.emit()

    def select_all(self, selected: bool = True) -> None:
        self.selected[:] = selected
        self._on_selected()

    def step(self, by: int, *, extend: bool = False) -> None:
        """After an edit has taken the current tile away, the next has moved into its place."""
        if not len(self.rows):
            return
        stays = self._current < 0 or (by == 1 and not self.selected.any())
        position = int(np.clip(self._current + by * (not stays), 0, len(self.rows) - 1))
        self._select(position, extend=extend)
        top, bar = position // self.across * _PITCH_PX, self.verticalScrollBar()
        bar.setValue(min(max(bar.value(), top + _PITCH_PX - self.viewport().height()), top))
        self.chosen.emit(int(self.rows[position]))

    def in_view(self) -> range:
        top = self.verticalScrollBar().value()
        first, last = top // _PITCH_PX, (top + self.viewport().height() - 1) // _PITCH_PX
        return range(first * self.across, min((last + 1) * self.across, len(self.rows)))

    def tile_at(self, position: int) -> Tile:
        return self.tiles.tile(int(self.rows[position]))

    def box_of(self, position: int) -> QRect:
        line, column = divmod(position, self.across)
        top = line * _PITCH_PX - self.verticalScrollBar().value()
        return QRect(column * _PITCH_PX + GAP_PX // 2, top + GAP_PX // 2, SIDE_PX, SIDE_PX)

    def sizeHint(self) -> QSize:
        return QSize(4 * _PITCH_PX, 2 * _PITCH_PX)

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def scrollContentsBy(self, across: int, down: int) -> None:
        self._follow()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        self.pressed.emit()
        position, keys = self._position_at(event.position().toPoint()), event.modifiers()
        self._before_drag, self._dragged = None, bool(keys)
        if position is None:
            self.select_all(False)
        elif keys & _KEYS.ControlModifier:
            self._before_drag = self.selected.copy()
            self.selected[position] ^= True
            self._anchor = self._current = position
            self._on_selected()
        else:
            self._before_drag = np.zeros_like(self.selected)
            self._select(position, extend=bool(keys & _KEYS.ShiftModifier))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = self._position_at(event.position().toPoint())
        if self._before_drag is not None and position is not None and position != self._current:
            self._dragged = True
            self._select(position, extend=True, besides=self._before_drag)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked, self._before_drag = self._before_drag is not None and not self._dragged, None
        if clicked:
            self.chosen.emit(int(self.rows[self._current]))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            position = self._position_at(event.pos())
            text = "" if position is None else self.tile_at(position).tip
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self.viewport())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if not len(self.rows):
            flags = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value
            text = "No cells here." if self.tiles.groups else self.tiles.note
            painter.drawText(self.viewport().rect(), flags, text)
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        for position in self.in_view():
            self._paint_tile(painter, position)
        painter.end()

    def _paint_tile(self, painter: QPainter, position: int) -> None:
        tile, box, metrics = self.tile_at(position), self.box_of(position), painter.fontMetrics()
        picture, centred = self.thumbnails.get(tile), Qt.AlignmentFlag.AlignCenter
        painter.fillRect(box, QColor(128, 128, 128, 60))
        if picture is not None and picture.isNull():
            painter.setPen(QColor("gray"))
            painter.drawText(box, centred, "no picture")
        elif picture is not None:
            painter.drawImage(box, picture)
            x, y = box.center().x(), box.center().y()
            for colour, width in (("white", 3), ("black", 1)):  # ticks leave the cell uncovered
                painter.setPen(QPen(QColor(colour), width))
                painter.drawLine(x, box.top() + 2, x, box.top() + _TICK_PX)
                painter.drawLine(box.left() + 2, y, box.left() + _TICK_PX, y)
                painter.drawLine(box.right() - _TICK_PX, y, box.right() - 2, y)
        band = box.adjusted(0, SIDE_PX - metrics.height() - 2, 0, 0)
        lit = bool(self.selected[position])
        painter.fillRect(band, QColor(SELECTED) if lit and self.has_keys else QColor(0, 0, 0, 170))
        painter.fillRect(QRect(band.topLeft(), QSize(8, band.height())), QColor(tile.colour))
        painter.setPen(QColor("black" if lit and self.has_keys else "white"))
        room = band.adjusted(9, 0, -1, 0)
        text = metrics.elidedText(tile.caption, Qt.TextElideMode.ElideRight, room.width())
        painter.drawText(room, centred, text)
        if lit:
            painter.setPen(QPen(QColor(SELECTED if self.has_keys else "gray"), 4))
            painter.drawRect(box)

    def _position_at(self, point: QPoint) -> int | None:
        line = (point.y() + self.verticalScrollBar().value()) // _PITCH_PX
        position = line * self.across + (column := point.x() // _PITCH_PX)
        return position if 0 <= column < self.across and 0 <= position < len(self.rows) else None

    def _select(self, position: int, *, extend: bool, besides: np.ndarray | None = None) -> None:
        if not extend or self._anchor < 0:
            self._anchor = position
        self._current = position
        self.selected[:] = False if besides is None else besides
        self.selected[min(position, self._anchor) : max(position, self._anchor) + 1] = True
        self._on_selected()

    def _on_selected(self) -> None:
        self.viewport().update()
        self.selection_changed.emit()

    def _fit(self) -> None:
        lines, bar = -(-len(self.rows) // self.across), self.verticalScrollBar()
        bar.setRange(0, max(0, lines * _PITCH_PX - self.viewport().height()))
        bar.setPageStep(self.viewport().height())
        self._follow()

    def _follow(self) -> None:
        self.viewport().update()
        if self.isVisible():
            side_px = round(SIDE_PX * self.devicePixelRatioF())
            self.thumbnails.want([self.tile_at(each) for each in self.in_view()], side_px)
