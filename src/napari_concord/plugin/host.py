"""The Qt widgets behind a viewer, to which napari has only private routes."""

from napari import Viewer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget


def unwrapped(viewer: Viewer) -> Viewer:
    """The viewer behind the proxy that docks receive, which is slow and breaks `is`."""
    return getattr(viewer, "__wrapped__", viewer)


def main_window(viewer: Viewer) -> QMainWindow:
    return viewer.window._qt_window


def canvas_widget(viewer: Viewer) -> QWidget:
    return viewer.window._qt_viewer.canvas.native


def layer_docks(viewer: Viewer) -> list[QDockWidget]:
    """napari's own layer controls and layer list."""
    return [viewer.window._qt_viewer.dockLayerControls, viewer.window._qt_viewer.dockLayerList]
