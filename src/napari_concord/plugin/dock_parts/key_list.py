"""The keys of a mode, listed on screen and changed by clicking them."""

from functools import partial

from qtpy.QtCore import QEvent, Qt, Signal
from qtpy.QtGui import QKeyEvent, QKeySequence, QShowEvent
from qtpy.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from napari_concord.plugin.canvas.keyboard import CAPTURES_KEYS, key_names
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.text import button, caption, clear_layout, label, tooltip

_MODIFIER_KEYS = {
    key.value
    for key in (
        Qt.Key.Key_Shift,
        Qt.Key.Key_Control,
        Qt.Key.Key_Alt,
        Qt.Key.Key_AltGr,
        Qt.Key.Key_Meta,
    )
}


def key_text(context: WindowContext, action: Action) -> str:
    """An action's first key, as this computer's keyboard shows it."""
    keys = context.keymap.keys(action)
    return QKeySequence(keys[0]).toString(QKeySequence.SequenceFormat.NativeText) if keys else ""


class _KeyButton(QPushButton):
    """After a click it takes the next key. Escape, or a click elsewhere, gives up."""

    captured = Signal(str)

    def __init__(self, key: str) -> None:
        super().__init__(caption(key), toolTip=tooltip("Click, then press the new key."))
        self._key = key
        self.setCheckable(True)
        self.setStyleSheet("padding: 1px 4px")
        self.toggled.connect(self._on_toggled)

    def _on_toggled(self, waiting: bool) -> None:
        self.setProperty(CAPTURES_KEYS, waiting)
        self.setText("Press a key" if waiting else caption(self._key))
        if waiting:
            self.setFocus()

    def event(self, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.FocusOut:
            self.setChecked(False)
        elif kind == QEvent.Type.ShortcutOverride and self.isChecked():
            event.accept()
            return True
        elif kind == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and self.isChecked():
            if event.key() not in _MODIFIER_KEYS:
                self.setChecked(False)
                if event.key() != Qt.Key.Key_Escape:
                    self.captured.emit(key_names(event)[0])
            return True
        return super().event(event)


class KeyList(QWidget):
    """`mouse` maps gestures to what they do, and is listed first."""

    def __init__(
        self, context: WindowContext, mode: Mode, mouse: dict[str, str] | None = None
    ) -> None:
        super().__init__()
        self._context, self._mode, self._mouse = context, mode, mouse or {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        context.keymap.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Call this after changing the mode's actions."""
        self._is_stale = True
        if self.isVisible():
            self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        """It is mostly folded away, and its many buttons are slow to make."""
        if self._is_stale:
            self._fill()

    def _fill(self) -> None:
        self._is_stale = False
        clear_layout(self._grid)
        rows: list[tuple[QWidget, str]] = [(QLabel(how), what) for how, what in self._mouse.items()]
        for action in self._actions():
            key = _KeyButton(key_text(self._context, action))
            key.captured.connect(partial(self._rebind, action))
            rows.append((key, action.label))
        for position, (widget, text) in enumerate(rows):
            self._grid.addWidget(widget, position, 0)
            self._grid.addWidget(label(text), position, 1)
        reset = button(
            "Restore the default keys", self._context.guarded(self._context.keymap.reset)
        )
        self._grid.addWidget(reset, len(rows), 0, 1, 2)
        for position in range(self._grid.count()):  # Qt would wait for the event loop
            if (item := self._grid.itemAt(position)) and (made := item.widget()):
                made.show()

    def _actions(self) -> list[Action]:
        return [*self._mode.actions, *self._context.modes.always.actions]

    def _rebind(self, action: Action, key: str) -> None:
        with self._context.workspace.reporting():
            self._context.keymap.rebind(action, key, self._actions())
