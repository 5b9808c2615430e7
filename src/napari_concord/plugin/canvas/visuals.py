"""Refilling the plugin's own layers by napari's private routes, which skip what they never need.

For each assignment napari slices every layer again, resets the visual and links shaders anew.
A test holds these shortcuts to the very pixels that napari draws unaided.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Layer, Points, Vectors
from napari.utils.colormaps.standardize_color import transform_color
from numpy.typing import ArrayLike, NDArray
from vispy.visuals.markers import symbol_shader_values, symbol_shaders
from vispy.visuals.shaders import Function

from napari_concord.plugin.napari_private import unrefreshed


def set_points(
    layer: Points,
    data: NDArray[np.float64],
    colour: ArrayLike,
    symbol: ArrayLike,
    size: ArrayLike,
    ring: ArrayLike,
) -> None:
    """Hollow markers with no features, which `layer.data` would pad or cut one table at a time."""
    count = len(data)
    if not count:
        colour, symbol = "white", "disc"
    layer._data, layer._shown = data, np.ones(count, bool)
    layer._feature_table._values = pd.DataFrame(index=pd.RangeIndex(count))
    layer.size, layer.symbol, layer.border_width = size, symbol, ring
    layer._border.colors = np.broadcast_to(transform_color(colour), (count, 4)).copy()
    layer._face.colors = np.zeros((count, 4), np.float32)
    layer.text.apply(layer.features)


def move(viewer: Viewer, layer: Layer, scale: ArrayLike, translate: ArrayLike) -> None:
    with unrefreshed(layer, silent=True):
        layer.scale, layer.translate = scale, translate
    viewer.layers._clean_cache()
    if visual := _visual(viewer, layer):
        visual._on_matrix_change()


def set_visible(viewer: Viewer, layer: Layer, visible: bool) -> None:
    with unrefreshed(layer, silent=True):
        layer.visible = visible
    if visual := _visual(viewer, layer):
        visual.node.visible = visible


def redraw(viewer: Viewer, layer: Layer) -> None:
    """Draw the data and styles that were assigned during `unrefreshed`."""
    layer.set_view_slice()
    for cached in ("extent", "_extent_augmented"):
        vars(layer).pop(cached, None)
    viewer.layers._clean_cache()
    visual = _visual(viewer, layer)
    if visual is None:  # the user removed the layer, and it is not back yet
        return
    visual.reset = visual._on_matrix_change = lambda: None
    try:
        visual._on_data_change()
    finally:
        del visual.reset, visual._on_matrix_change
    if isinstance(layer, Points):
        _draw_only_markers(layer, visual)
        _draw_only_symbols(visual.node.points_markers, set(layer.symbol))
    elif isinstance(layer, Vectors):
        _keep_shader(visual.node)


def skip_view_updates(layer: Layer) -> None:
    """In each frame napari finds which part of a layer is in view, for its levels and selection."""
    layer._update_draw = lambda **_: None


@contextmanager
def one_camera_move(viewer: Viewer) -> Iterator[None]:
    """Tell every shader of the camera's new place once, and not twice for each assignment."""
    camera = viewer.window._qt_viewer.canvas.view.camera
    camera._resetting = True
    try:
        yield
    finally:
        camera._resetting = False
        camera.view_changed()


def _visual(viewer: Viewer, layer: Layer) -> Any:
    return viewer.window._qt_viewer.canvas.layer_to_visual.get(layer)


def _draw_only_markers(layer: Points, visual: Any) -> None:
    """The selection, its box and the text each run a shader in every frame, even when empty."""
    node = visual.node
    if node.text.visible or layer.text.visible:
        visual._update_text()
    if tuple(node.points_markers.canvas_size_limits) != tuple(layer.canvas_size_limits):
        visual._on_canvas_size_limits_change()  # they are zero while a layer is empty
    node.text.visible, node.points_markers.visible = layer.text.visible, len(layer.data) > 0
    node.selection_markers.visible = node.highlight_lines.visible = False


def _draw_only_symbols(markers: Any, symbols: set[object]) -> None:
    """Without a graphics card, each pixel of a marker pays for all fifteen of vispy's shapes.

    Shapes are only ever added, since each change compiles a shader.
    """
    known: frozenset[str] = getattr(markers._symbol_func, "shapes", frozenset())
    shapes = known | set(map(str, symbols))
    if shapes == known:
        return
    branches = [
        f"if (symbol == {symbol_shader_values[name]}) {{ {symbol_shaders[name]} }}"
        for name in sorted(shapes)
    ]
    body = "\n".join([*branches, "return 1e10;"])
    function = Function(f"float symbol(vec2 pointcoord, float size, int symbol) {{\n{body}\n}}")
    function["v_size"], function.shapes = markers._v_size_var, shapes
    markers.shared_program.frag["marker"] = markers._symbol_func = function


def _keep_shader(mesh: Any) -> None:
    """vispy takes each new copy of the same colour function for new code, and compiles it."""
    if "_build_color_transform" not in vars(mesh):
        unchanged = mesh._build_color_transform(np.empty((0, 4)))
        mesh._build_color_transform = lambda _colours: unchanged
