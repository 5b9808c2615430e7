"""Regions from the shapes of a napari Shapes layer, where they lie on the tissue on screen."""

import shapely
from napari import Viewer
from napari.layers import Shapes

from napari_concord.model.errors import ConcordError
from napari_concord.model.outlines import ellipse, with_holes
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted, listed
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.placement import in_world, um_per_unit

_WITH_AREA = {"polygon": with_holes, "rectangle": with_holes, "ellipse": ellipse}


def chosen_layer(viewer: Viewer) -> Shapes:
    """The only Shapes layer, or else the selected one."""
    layers = [each for each in viewer.layers if isinstance(each, Shapes)]
    selected = [each for each in layers if each in viewer.layers.selection]
    if not layers:
        raise ConcordError("No Shapes layer is open.")
    if len(layers) > 1 and len(selected) != 1:
        raise ConcordError(
            f"Select one of {listed(each.name for each in layers)} in napari's layer list, "
            "which the Window menu shows."
        )
    return (selected or layers)[0]


def shapes_of(viewer: Viewer, layer: Shapes, frame: Frame) -> list[shapely.Geometry]:
    """In the frame's pixels. Lines and paths have no inside, and are passed over with a notice."""
    if layer.ndim != 2:
        raise ConcordError(f"'{layer.name}' has {layer.ndim} dimensions, and a region has two.")
    # napari converts between units only while every layer has one.
    unit_um = (viewer.layers.units and um_per_unit(layer)) or 1.0
    shapes = []
    for number, (kind, data) in enumerate(zip(layer.shape_type, layer.data, strict=True), 1):
        if kind in _WITH_AREA:
            try:
                shapes.append(_WITH_AREA[kind](frame.from_world(in_world(layer, data) * unit_um)))
            except ConcordError as error:
                raise ConcordError(f"Shape {number} of '{layer.name}':", error) from error
    if not shapes:
        raise ConcordError(f"'{layer.name}' has no polygon, rectangle or ellipse.")
    if lines := len(layer.data) - len(shapes):
        tell(f"Passed over {counted(lines, 'line')} of '{layer.name}': a line has no inside.")
    return shapes
