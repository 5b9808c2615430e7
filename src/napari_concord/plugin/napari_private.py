"""The parts of a viewer and its layers to which napari has only private routes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from napari import Viewer
from napari.layers import Layer, Points
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget


def unwrapped(viewer: Viewer) -> Viewer:
    """The viewer behind the proxy that docks receive, which is slow and breaks `is`."""
    return getattr(viewer, "__wrapped__", viewer)


def main_window(viewer: Viewer) -> QMainWindow:
    return viewer.window._qt_window


def canvas_widget(viewer: Viewer) -> QWidget:
    return viewer.window._qt_viewer.canvas.native


@contextmanager
def unrefreshed(layer: Layer, *, silent: bool = False) -> Iterator[None]:
    """Hold back the redraw and the thumbnail that each assignment to a layer costs.

    Call `refresh` afterwards. With `silent`, nothing hears of the assignments either.
    """
    with layer._block_refresh(), ExitStack() as stack:
        if silent:
            parts = (layer._border, layer._face, layer.text) if isinstance(layer, Points) else ()
            for part in (layer, *parts):
                stack.enter_context(part.events.blocker_all())
        yield


def keep_saved_layout(viewer: Viewer) -> None:
    """Closing this window will leave the geometry and panels that napari remembers as they are."""
    viewer.window._qt_window._save_current_window_settings = lambda: None


def layer_docks(viewer: Viewer) -> list[QDockWidget]:
    """napari's own layer controls and layer list."""
    return [viewer.window._qt_viewer.dockLayerControls, viewer.window._qt_viewer.dockLayerList]


def show_welcome(viewer: Viewer, shown: bool) -> None:
    """Whether an empty canvas shows napari's logo and tips."""
    viewer.window._qt_viewer.show_welcome_screen = shown
