"""Takes key presses from Qt, ahead of napari's bindings and of whichever dock has the focus."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QDialog,
    QMenu,
    QMenuBar,
    QWidget,
)

from napari_concord.plugin.canvas.keymap import Keymap
from napari_concord.plugin.canvas.modes import Action, Modes

CAPTURES_KEYS = "concord_captures_keys"
"""A Qt property: the widget that has it set receives every key itself."""

_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress, QEvent.Type.KeyRelease)
_MODIFIERS = (
    ("Meta+", Qt.KeyboardModifier.MetaModifier),
    ("Ctrl+", Qt.KeyboardModifier.ControlModifier),
    ("Alt+", Qt.KeyboardModifier.AltModifier),
    ("Shift+", Qt.KeyboardModifier.ShiftModifier),
)
# The top row by position, since AZERTY and others have letters and signs on it.
_ROW_CODES = {"darwin": (18, 19, 20, 21, 23, 22, 26, 28, 25, 29), "win32": range(2, 12)}
_DIGITS = dict(zip(_ROW_CODES.get(sys.platform, range(10, 20)), "1234567890", strict=True))


def key_names(event: QKeyEvent) -> list[str]:
    """What a press may be called, the best name first. The numpad counts as the main keys."""
    held = "".join(name for name, flag in _MODIFIERS if event.modifiers() & flag)
    key = QKeySequence(event.key()).toString()
    key = "Return" if key == "Enter" else key
    code = event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode()
    names = [held + _DIGITS[code]] if code in _DIGITS else []
    names.append(held + key)
    if len(key) == 1 and not key.isalpha():
        names.append(held.replace("Shift+", "") + key)  # some layouts need Shift to type it
    return names


def _is_typing(event: QKeyEvent, widget: QWidget) -> bool:
    if isinstance(widget, QAbstractSpinBox):
        return not event.text().isalpha()
    return bool(
        widget.property(CAPTURES_KEYS)
        or widget.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
        or isinstance(widget.window(), QDialog)
        or isinstance(widget, QMenu | QMenuBar)
        or QApplication.activePopupWidget()
    )


class Keyboard(QObject):
    """Follows the focus around one window, and runs the active modes' actions."""

    def __init__(
        self,
        window: QWidget,
        modes: Modes,
        keymap: Keymap,
        reporting: Callable[[], AbstractContextManager[None]],
    ) -> None:
        super().__init__(window)
        self._modes, self._keymap = modes, keymap
        self._reporting = reporting
        self._held: dict[int, Action] = {}
        window.installEventFilter(self)
        QApplication.instance().focusChanged.connect(self._on_focus_changed)
        self._on_focus_changed(None, QApplication.focusWidget())

    def _on_focus_changed(self, _old: QWidget | None, new: QWidget | None) -> None:
        owner = new
        while owner is not None and owner is not self.parent():
            owner = owner.parentWidget()  # unlike `window()`, this leads out of a floating dock
        if new is not None and owner is not None:
            new.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.WindowDeactivate:
            self._release(*self._held)  # the release would go to another program
        if kind not in _KEY_EVENTS or not isinstance(event, QKeyEvent):
            return False
        if kind == QEvent.Type.KeyRelease:
            was_held = event.key() in self._held
            if was_held and not event.isAutoRepeat():
                self._release(event.key())
            return was_held
        action = self._keymap.find(key_names(event), self._modes.actions())
        focus = QApplication.focusWidget() or watched
        if action is None or (isinstance(focus, QWidget) and _is_typing(event, focus)):
            return False
        event.accept()  # an accepted override keeps the key from napari's menus
        if kind == QEvent.Type.KeyPress and (action.repeats or not event.isAutoRepeat()):
            self._held[event.key()] = action
            with self._reporting():
                action.run()
        return True

    def _release(self, *keys: int) -> None:
        for key in keys:
            if release := self._held.pop(key).release:
                release()
