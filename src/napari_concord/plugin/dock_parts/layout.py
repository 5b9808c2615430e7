"""How a window's width is shared between the tissue and the docks."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget

from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext

_ANNOTATING_PX = 300, 380
_LEADING_PX = 430, 620
_ANNOTATING_SHARE, _LEADING_SHARE = 0.2, 0.32  # of the window, within the limits above


def give_tissue_the_screen(context: WindowContext) -> None:
    """Only in a window that Concord opened: a user's own napari stays as they arranged it."""
    if context.is_own_window:
        for dock in napari_private.layer_docks(context.viewer):
            dock.hide()
        corner, side = Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea
        context.window.setCorner(corner, side)


def toggle_napari_panels(context: WindowContext) -> None:
    docks = napari_private.layer_docks(context.viewer)
    wanted = not any(dock.isVisible() for dock in docks)
    for dock in docks:
        dock.setVisible(wanted)


def fit_dock(context: WindowContext, dock: QDockWidget, *, annotating: bool) -> None:
    """Give a dock, and those that are tabs beside it, the width that its work needs."""
    least_px, most_px = _ANNOTATING_PX if annotating else _LEADING_PX
    share = _ANNOTATING_SHARE if annotating else _LEADING_SHARE
    width_px = min(max(round(share * context.window.width()), least_px), most_px)
    context.window.resizeDocks([dock], [width_px], Qt.Orientation.Horizontal)
