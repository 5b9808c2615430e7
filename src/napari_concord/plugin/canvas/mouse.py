"""Turns Qt's mouse events into clicks, drags, lassos and panning, with no change of tool."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import hypot

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, QPointF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_concord.plugin.canvas.modes import XY, Drag, Mode, Modes
from napari_concord.plugin.canvas.view import View

# A hand that is already on its way to the next cell slides during a click. So a short press is
# a click even if it slides some way, and a long one only if it keeps still.
_QUICK_MS = 220
_QUICK_SLIDE_PX = 40
_STILL_PX = 5

_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
_LEFT, _RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


@dataclass
class _Press:
    mode: Mode
    button: Qt.MouseButton
    time_ms: int
    xy: XY
    path: list[QPointF]
    second: bool  # of a double click
    lasso: bool
    held: Drag | None
    dragging: bool = False

    def becomes_drag(self, event: QMouseEvent) -> bool:
        slid = event.position() - self.path[0]
        quick = event.timestamp() - self.time_ms < _QUICK_MS and not (self.held or self.lasso)
        return hypot(slid.x(), slid.y()) > (_QUICK_SLIDE_PX if quick else _STILL_PX)


class Mouse(QObject):
    """Takes the buttons while a mode is active. The wheel and pinching stay with napari."""

    hovered = Signal(object)  # the pixel under the cursor, or None when it leaves

    def __init__(
        self,
        widget: QWidget,
        view: View,
        modes: Modes,
        reporting: Callable[[], AbstractContextManager[None]],
    ) -> None:
        super().__init__(widget)
        self._view, self._modes, self._reporting = view, modes, reporting
        self._position: QPointF | None = None
        self._press: _Press | None = None
        self._outline = _Outline(widget)
        widget.installEventFilter(self)

    @property
    def xy(self) -> XY | None:
        """The pixel under the cursor, if that is on the canvas."""
        return None if self._position is None else self._view.at(self._position)

    def let_go(self) -> None:
        """Forget a press, because what it began on is no longer shown."""
        self._press = None
        self._outline.trace([])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Leave:
            self._hover(None)
        elif not isinstance(event, QMouseEvent):
            return False
        elif kind in _PRESSES and self._modes.top:
            self._on_press(event, self._modes.top)
            return True
        elif kind == QEvent.Type.MouseMove and self._press and event.buttons():
            self._on_drag(event, self._press)
            return True
        elif kind == QEvent.Type.MouseMove:
            self._hover(event.position())
        elif kind == QEvent.Type.MouseButtonRelease and self._press:
            if event.button() == self._press.button:
                with self._reporting():
                    self._on_release(event, self._press)
            return True
        return False

    def _hover(self, position: QPointF | None) -> None:
        self._position = position
        self.hovered.emit(self.xy)

    def _on_press(self, event: QMouseEvent, mode: Mode) -> None:
        if self._press and event.buttons() != event.button():
            return  # a second button, during a drag
        self._position = event.position()
        xy, left = self._view.at(event.position()), event.button() == _LEFT
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        lasso = left and shift and mode.on_lasso is not None
        held = mode.on_grab(xy) if left and not lasso and mode.on_grab else None
        second = event.type() == QEvent.Type.MouseButtonDblClick
        path = [event.position()]
        self._press = _Press(mode, event.button(), event.timestamp(), xy, path, second, lasso, held)

    def _on_drag(self, event: QMouseEvent, press: _Press) -> None:
        self._position = event.position()
        press.dragging = press.dragging or press.becomes_drag(event)
        if not press.dragging:
            return
        press.path.append(event.position())
        if press.lasso:
            self._outline.trace(press.path)
        elif press.held:
            press.held.move(self._view.at(event.position()))
        else:
            self._view.pan(*press.path[-2:])

    def _on_release(self, event: QMouseEvent, press: _Press) -> None:
        self.let_go()
        mode = press.mode
        if not press.dragging:
            handler = {_LEFT: mode.on_click, _RIGHT: mode.on_right_click}.get(press.button)
            if handler and not press.second:
                handler(press.xy)
        elif press.lasso and mode.on_lasso:
            mode.on_lasso(np.array([self._view.at(position) for position in press.path]))
        elif press.held:
            press.held.drop(self._view.at(event.position()))


class _Outline(QWidget):
    """The lasso while it is being drawn."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._canvas = parent
        self._path: list[QPointF] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.hide()

    def trace(self, path: list[QPointF]) -> None:
        self._path = path
        self.resize(self._canvas.size())
        self.setVisible(bool(path))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("black"), 2))
        painter.setBrush(QColor(255, 255, 0, 50))
        painter.drawPolygon(QPolygonF(self._path))
        painter.end()
