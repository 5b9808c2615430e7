"""Regions' shapes from outlines as a hand, or another program, draws them."""

import math
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_concord.model.errors import ConcordError
from napari_concord.model.regions import checked_shape, polygon

_STRAY_SHARE = 0.1  # loops that add up to less of the main one are a slip of the hand
_ELLIPSE_VERTICES = 256


def freehand(outline: ArrayLike) -> shapely.Polygon:
    """Like `polygon`, but it forgives the small loops of a line that overshoots its start."""
    try:
        return polygon(outline)
    except ConcordError:
        corners = np.asarray(outline, float)
        if len(corners) < 4 or not np.isfinite(corners).all():
            raise
        faces = shapely.get_parts(shapely.polygonize([shapely.node(shapely.LinearRing(corners))]))
        areas = shapely.area(faces)
        if not len(faces) or areas.sum() > (1 + _STRAY_SHARE) * areas.max():
            raise
    joined = shapely.get_parts(shapely.union_all(faces))
    return checked_shape(shapely.Polygon(joined[shapely.area(joined).argmax()].exterior))


def with_holes(outline: ArrayLike) -> shapely.Geometry:
    """From one ring that may go to a hole and back along the same edge, as napari's do."""
    corners = list(map(tuple, np.asarray(outline, float).tolist()))
    edges = {edge for edge in pairwise(corners + corners[:1]) if edge[0] != edge[1]}
    once = [edge for edge in edges if edge[::-1] not in edges]
    if len(once) in (0, len(edges)) or not np.isfinite(corners).all():
        return freehand(outline)
    lines = shapely.MultiLineString(once)
    if not lines.is_simple:
        return polygon(outline)  # which says where it crosses itself
    return checked_shape(shapely.build_area(lines))


def ellipse(box: ArrayLike) -> shapely.Polygon:
    """The one that fits a parallelogram, given by its four corners in turn, with its exact area."""
    corners = np.asarray(box, float)
    step = math.tau / _ELLIPSE_VERTICES
    angles = step * np.arange(_ELLIPSE_VERTICES)
    unit = math.sqrt(step / math.sin(step)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return polygon(corners.mean(axis=0) + unit @ (corners[[1, 3]] - corners[0]) / 2)
