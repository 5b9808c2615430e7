"""The gallery's dock, under the tissue: tabs, the grid, and the keys that act on a selection."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QDockWidget, QMenu, QPushButton, QSizePolicy, QTabBar, QWidget
from superqt.utils import signals_blocked

from napari_concord.agreement.crowd import Ints
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.gallery.grid import GAP_PX, SELECTED, SIDE_PX, TileGrid
from napari_concord.plugin.gallery.source import GallerySource, Tiles
from napari_concord.plugin.widgets.text import (
    button,
    caption,
    line_label,
    ring,
    row,
    stack_in,
    tooltip,
)

_CLOSE_UP_UM, _WIDEST_KEPT_UM = 70.0, 120.0
_HOW = "Click a cell to see it on the tissue. Drag, or hold Ctrl or Shift, to select many."


class GalleryDock(QDockWidget):
    """One for each window, made when first asked for.

    A click in the grid gives it the keys, and a click on the tissue gives them back.
    """

    def __init__(self, context: WindowContext) -> None:
        super().__init__("Gallery", context.window, objectName="Gallery (Concord)")
        self._context, self._workspace = context, context.workspace
        self.source: GallerySource | None = None
        self._mode = Mode("Gallery")
        self._beneath: Mode | None = None  # whose keys go on working
        self._marked = False  # a cell is ringed on the tissue
        self.grid = TileGrid(context)
        self.tabs = QTabBar(expanding=False, drawBase=False, focusPolicy=Qt.FocusPolicy.NoFocus)
        self.tabs.setElideMode(Qt.TextElideMode.ElideNone)
        self.note = line_label(bold=False)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.classes = QPushButton("Class", toolTip=tooltip("Give the selected cells a class."))
        self.classes.setMenu(menu := QMenu(self.classes))
        menu.aboutToShow.connect(partial(self._list_classes, menu))
        self.remove = button("", context.guarded(lambda: self._removal().run()))
        self.leave = button("Close", self.dismiss)
        for widget in (self.classes, self.remove, self.leave):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._heading = row(self.tabs, self.leave)
        self._heading.layout().setStretch(0, 1)
        self._footing = row(self.note, self.classes, self.remove)
        self._footing.layout().setStretch(0, 1)
        content = QWidget()
        layout = stack_in(content, self._heading, self.grid, self._footing)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.setSpacing(1)
        self.setWidget(content)
        self.setTitleBarWidget(QWidget())  # a laptop has no height to spare for one
        self.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self.tabs.currentChanged.connect(lambda _: self._fill(afresh=True))
        self.grid.pressed.connect(self._take_keys)
        self.grid.chosen.connect(context.guarded(self._go_to))
        self.grid.selection_changed.connect(self._on_selection_changed)
        context.modes.changed.connect(self._on_modes_changed)
        napari_private.canvas_widget(context.viewer).installEventFilter(self)
        self._workspace.closing.connect(self.dismiss)  # the next may be an annotator's window
        context.window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self)
        self.hide()

    @classmethod
    def of(cls, context: WindowContext) -> "GalleryDock":
        return context.window.findChild(cls) or cls(context)

    @classmethod
    def toggle(cls, context: WindowContext, source: GallerySource) -> None:
        if source.shown:
            cls.of(context).dismiss()
        else:
            cls.of(context).present(source)

    @classmethod
    def withdraw(cls, context: WindowContext, source: GallerySource) -> None:
        """Close the gallery if it shows this source."""
        if source.shown:
            cls.of(context).dismiss()

    def present(self, source: GallerySource) -> None:
        self._let_go()
        self.source = source
        if source.options:
            self._heading.layout().insertWidget(1, source.options)
            source.options.show()
        source.changed.connect(self._on_changed)
        if self.isHidden():
            self.show()
            lines = 2 if self._context.window.height() < 1000 else 3
            bars_px = self._heading.sizeHint().height() + self._footing.sizeHint().height() + 6
            height_px = lines * (SIDE_PX + GAP_PX) + bars_px
            self._context.window.resizeDocks([self], [height_px], Qt.Orientation.Vertical)
        source.set_shown(True)

    def dismiss(self) -> None:
        self._let_go()
        self.grid.thumbnails.forget()
        if self.grid.hasFocus():
            napari_private.canvas_widget(self._context.viewer).setFocus()
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:
            self._give_keys_back()
        return False

    def _let_go(self) -> None:
        source, self.source = self.source, None
        self._give_keys_back()
        self._unmark()
        if source:
            source.changed.disconnect(self._on_changed)
            source.set_shown(False)
            if source.options:
                self._heading.layout().removeWidget(source.options)
                source.options.hide()
        self._on_changed()

    def _on_changed(self) -> None:
        tiles = self.source.tiles if self.source else Tiles()
        afresh = tiles.subject != self.grid.tiles.subject or self.tabs.count() != len(tiles.groups)
        with signals_blocked(self.tabs):
            while self.tabs.count() > len(tiles.groups):
                self.tabs.removeTab(self.tabs.count() - 1)
            for at, group in enumerate(tiles.groups):
                if at == self.tabs.count():
                    self.tabs.addTab("")
                self.tabs.setTabText(at, caption(f"{group.name}: {group.size:,}"))
                self.tabs.setTabIcon(at, ring(group.colour) if group.colour else QIcon())
            if afresh and tiles.groups and not tiles.groups[self.tabs.currentIndex()].size:
                filled = (at for at, group in enumerate(tiles.groups) if group.size)
                self.tabs.setCurrentIndex(next(filled, 0))
        self._fill(afresh=afresh)

    def _fill(self, *, afresh: bool) -> None:
        tiles = self.source.tiles if self.source else Tiles()
        rows = tiles.groups[self.tabs.currentIndex()].rows() if tiles.groups else np.empty(0, int)
        self.grid.show_tiles(tiles, rows, afresh=afresh)

    def _on_selection_changed(self) -> None:
        count, tiles = int(self.grid.selected.sum()), self.grid.tiles
        told = f"{count:,} selected. A class's key gives them that class." if count else tiles.note
        self.note.setText((told or _HOW) * bool(tiles.groups))
        self.note.setToolTip(tooltip(f"{tiles.note}\n{_HOW}".strip()))
        self.classes.setEnabled(count > 0)
        self.remove.setEnabled(count > 0)
        if count != 1:
            self._unmark()
        if self.source:
            action = self._removal()
            self.remove.setText(caption(f"{action.label} ({key_text(self._context, action)})"))
            self._offer_keys()

    def _go_to(self, row: int) -> None:
        assert self.source
        if (xy := self.source.go_to(row)) is None:
            return
        canvas = self._context.canvas
        width_um = np.ptp(canvas.view.box(), axis=0).min() * canvas.view.frame.um_per_px
        canvas.view.centre_on(xy, _CLOSE_UP_UM if width_um > _WIDEST_KEPT_UM else None)
        canvas.markers("gallery").show(np.array([xy]), SELECTED, size=2.6)
        self._marked = True

    def _unmark(self) -> None:
        if self._marked and not self._context.closed:
            self._context.canvas.markers("gallery").clear()
        self._marked = False

    def _apply(self, edit: Callable[[Ints], object]) -> None:
        if len(rows := self.grid.selected_rows()):
            edit(rows)
            self.grid.select_all(False)

    def _removal(self) -> Action:
        assert self.source
        keys = "X", "Del", "Backspace"
        return Action(*self.source.removal, keys, partial(self._apply, self.source.remove))

    def _class_actions(self) -> list[Action]:
        """Named as in Annotate, so a key that is changed there works here."""
        assert self.source
        return [
            Action(
                f"class.{each.name}",
                each.name,
                (each.key.upper(),) if each.key else (),
                partial(self._apply, partial(self.source.set_class, class_id=each.id)),
            )
            for each in self._workspace.classes
        ]

    def _list_classes(self, menu: QMenu) -> None:
        menu.clear()
        for each, action in zip(self._workspace.classes, self._class_actions(), strict=True):
            text = f"{caption(each.name)}\t{key_text(self._context, action)}"
            run = self._context.guarded(action.run)
            menu.addAction(ring(each.colour), text).triggered.connect(lambda *_, run=run: run())

    def _take_keys(self) -> None:
        modes = self._context.modes
        if not modes.is_active(self._mode):
            self._beneath = modes.top
            self._mode.background = modes.top is None or modes.top.background
            modes.set_active(self._mode)
        self._offer_keys()

    def _offer_keys(self) -> None:
        if not (self.source and self._context.modes.is_active(self._mode)):
            return
        grid, deciding = self.grid, []
        if grid.selected.any():
            deciding = [*self._class_actions(), self._removal()]

        def arrow(key: str, by: Callable[[], int]) -> list[Action]:
            return [
                Action(f"gallery.{key}", key, (key,), lambda: grid.step(by()), True),
                Action(
                    f"gallery.Shift+{key}",
                    key,
                    (f"Shift+{key}",),
                    lambda: grid.step(by(), extend=True),
                    True,
                ),
            ]

        self._mode.actions = [
            *deciding,
            *self.source.actions(grid.selected_rows),
            *arrow("Right", lambda: 1),
            *arrow("Left", lambda: -1),
            *arrow("Down", lambda: grid.across),
            *arrow("Up", lambda: -grid.across),
            Action("gallery.all", "Select all", ("Ctrl+A",), grid.select_all),
            Action("gallery.none", "Select none", ("Esc",), self._drop_selection),
            *(self._beneath.actions if self._beneath else ()),
        ]

    def _drop_selection(self) -> None:
        self.grid.select_all(False)
        self._give_keys_back()

    def _give_keys_back(self) -> None:
        self._context.modes.set_active(self._mode, False)

    def _on_modes_changed(self) -> None:
        modes = self._context.modes
        if modes.is_active(self._mode):
            left = self._beneath is not None and not modes.is_active(self._beneath)
            if modes.top is not self._mode or left:
                self._give_keys_back()
        if self.grid.has_keys != modes.is_active(self._mode):
            self.grid.has_keys = not self.grid.has_keys
            self.grid.viewport().update()
