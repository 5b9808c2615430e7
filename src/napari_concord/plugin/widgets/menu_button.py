"""A button that opens a menu."""

from collections.abc import Callable, Mapping

from qtpy.QtWidgets import QMenu, QPushButton

from napari_concord.plugin.widgets.text import caption


def menu_button(text: str, entries: Mapping[str, Callable[[], object]]) -> QPushButton:
    widget = QPushButton(caption(f"{text} ▾"))
    widget.setStyleSheet("QPushButton::menu-indicator { width: 0 }")
    menu = QMenu(widget)
    for name, call in entries.items():
        menu.addAction(caption(name)).triggered.connect(lambda *_, run=call: run())
    widget.setMenu(menu)
    return widget
