"""The magnification and the other ways of looking at the tissue, beneath it and for every role."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts import layout
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.dock_parts.minimap import Minimap
from napari_concord.plugin.widgets.text import button, tooltip

_MAGNIFICATIONS = 10, 20, 40
_TIP = "At 40×, a pixel of the screen covers 0.25 µm."


class ViewBar(QWidget):
    """It sits in napari's status bar, where it covers no cell and takes no room from the tissue."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._view = context, context.canvas.view
        self._keyed: dict[QPushButton, Action] = {}
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(4, 0, 8, 0)
        self._layout.setSpacing(3)
        self.minimap = Minimap(context)
        self.magnification = QLabel(toolTip=tooltip(_TIP))
        self.magnification.setStyleSheet("font-weight: bold")
        self.magnification.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.magnification.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.00×") + 12)
        self._layout.addWidget(self.magnification)
        self.jumps: dict[int, QPushButton] = {}
        for each in _MAGNIFICATIONS:
            keys, at_cursor = (f"Ctrl+{each // 10}",), partial(self._magnify_at_cursor, each)
            action = Action(f"view.{each}x", f"Go to {each}×", keys, at_cursor)
            self.jumps[each] = self._add(f"{each}×", action, partial(self._view.magnify, each))
        whole = next(each for each in context.modes.always.actions if each.name == "view.fit")
        self._keyed[self._button("Whole", whole.run)] = whole
        toggle = Action("view.minimap", "Minimap, on or off", ("Shift+M",), self._toggle_minimap)
        self.map_button = self._add("Map", toggle, self._follow_map_button)
        self.map_button.setCheckable(True)
        self.map_button.setChecked(True)
        switch = partial(layout.toggle_napari_panels, context)
        panels = Action("view.panels", "napari's layer panels, on or off", ("F9",), switch)
        self.panels_button = self._add("Layers", panels, switch)
        if context.is_own_window:
            context.modes.idle.actions.append(panels)
        context.window.statusBar().insertWidget(0, self)
        self._view.settled.connect(self._show_magnification)
        context.keymap.changed.connect(self._show_keys)
        context.workspace.patch_shown.connect(self._on_patch_shown)
        self._show_keys()
        self._on_patch_shown()

    @classmethod
    def of(cls, context: WindowContext) -> "ViewBar":
        """The window's own, made on first use."""
        return context.window.statusBar().findChild(cls) or cls(context)

    def add_keys(self, *actions: Action) -> None:
        """They work in every mode."""
        self._context.modes.always.actions += actions
        self._context.keymap.changed.emit()  # so that the lists of keys show them

    def add_popup(self, title: str, content: QWidget) -> QPushButton:
        """A button that shows `content` above itself, until a click elsewhere or Escape."""
        popup = QFrame(self, Qt.WindowType.Popup)
        popup.setFrameShape(QFrame.Shape.StyledPanel)
        popup.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)  # the click must not mark a cell
        QVBoxLayout(popup).addWidget(content)

        def show() -> None:
            popup.adjustSize()
            popup.move(opener.mapToGlobal(QPoint(0, -popup.height() - 4)))
            popup.show()

        opener = self._button(f"{title} ▴", show)
        return opener

    def _add(self, text: str, action: Action, on_click: Callable[[], object]) -> QPushButton:
        self.add_keys(action)
        widget = self._button(text, on_click)
        self._keyed[widget] = action
        return widget

    def _button(self, text: str, on_click: Callable[[], object]) -> QPushButton:
        widget = button(text, self._context.guarded(on_click))
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        widget.setStyleSheet("padding: 1px 7px")
        self._layout.addWidget(widget)
        return widget

    def _magnify_at_cursor(self, magnification: int) -> None:
        self._view.magnify(magnification, self._context.mouse.xy)

    def _toggle_minimap(self) -> None:
        self.map_button.click()

    def _follow_map_button(self) -> None:
        self.minimap.set_wanted(self.map_button.isChecked())

    def _on_patch_shown(self) -> None:
        self.setVisible(self._context.workspace.patch is not None)

    def _show_keys(self) -> None:
        for widget, action in self._keyed.items():
            widget.setToolTip(tooltip(f"{action.label}  ({key_text(self._context, action)})"))

    def _show_magnification(self) -> None:
        times = self._view.magnification
        self.magnification.setText(f"{times:.0f}×" if times >= 9.95 else f"{times:.2g}×")
