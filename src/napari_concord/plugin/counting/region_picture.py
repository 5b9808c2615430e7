"""The shown patch's regions on the tissue, with what is not counted hatched over."""

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from napari_concord.model.regions import CountedArea
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.minimap import COUNT_IN, LEAVE_OUT

_CLEAR, _VEIL, _HATCH, _COUNT_IN, _LEAVE_OUT = range(5)
_PALETTE = np.array(
    [list(bytes.fromhex(each)) for each in ("28282800", "28282850", "28282890")]
    + [[*bytes.fromhex(each[1:]), 255] for each in (COUNT_IN, LEAVE_OUT)],
    np.uint8,
)
_HATCH_PX, _LINE_PX = 14, 3  # on screen
_AHEAD = 1.6  # times the view, so that a short pan finds the picture ready
_SAME_ZOOM = 0.15


class RegionPicture:
    """One picture at the screen's resolution, so a frame costs the same for any outline.

    It is painted again when the regions change or the view has left it, and never on a click.
    """

    def __init__(self, context: WindowContext) -> None:
        self._workspace, self._view = context.workspace, context.canvas.view
        self._picture = context.canvas.picture("regions")
        self._painted: tuple[XY, float] | None = None  # its box, and the zoom
        self._workspace.patch_shown.connect(self._paint)
        self._workspace.regions_changed.connect(self._paint)
        self._view.settled.connect(self._follow_view)
        self._paint()

    def _paint(self) -> None:
        area, box, zoom = self._workspace.area, self._on_patch(_AHEAD), self._view.zoom
        self._painted = None
        if area and area.regions and (box[1] > box[0]).all():
            self._picture.show(painted(area, box, zoom), box)
            self._painted = box, zoom
        else:
            self._picture.clear()

    def _follow_view(self) -> None:
        if self._painted:
            (box, zoom), seen = self._painted, self._on_patch(1.0)
            covered = (box[0] <= seen[0]).all() and (seen[1] <= box[1]).all()
            if covered and abs(self._view.zoom / zoom - 1) < _SAME_ZOOM:
                return
        self._paint()

    def _on_patch(self, grown: float) -> XY:
        """An outline beyond the patch could tell an annotator where the patch is from."""
        patch, box = self._workspace.patch, self._view.box(grown)
        edges = patch_box(patch) if patch else None
        return box if edges is None else box.clip(*edges)


def painted(area: CountedArea, box: XY, zoom: float) -> NDArray[np.uint8]:
    """RGBA over the box, with `zoom` of its pixels to one of the image."""
    width, height = np.maximum(np.ceil((box[1] - box[0]) * zoom), 1).astype(int).tolist()
    scale, window = (width, height) / (box[1] - box[0]), shapely.box(*box.ravel())
    picture = Image.new("L", (width, height), _VEIL)
    draw = ImageDraw.Draw(picture)

    def corners(line: shapely.Geometry) -> list[float]:
        line = line.simplify(0.25 / zoom, preserve_topology=False)
        return ((shapely.get_coordinates(line) - box[0]) * scale - 0.5).ravel().tolist()

    def fill(ring: shapely.LinearRing, index: int) -> None:
        if len(flat := corners(ring)) > 4:
            draw.polygon(flat, index)

    x, y, wide, high = np.concatenate([box[0] + 0.5, box[1] - box[0]]).tolist()
    seen = CountedArea(area.regions, x, y, wide, high).shape
    parts = [each for each in shapely.get_parts(seen) if each.area]
    for part in sorted(parts, key=lambda each: -each.envelope.area):  # an island after its lake
        fill(part.exterior, _CLEAR)
        for hole in part.interiors:
            fill(hole, _VEIL)
    for region in area.regions:
        for line in shapely.get_parts(region.shape.boundary.intersection(window)):
            if line.length:
                draw.line(corners(line), _LEAVE_OUT if region.leave_out else _COUNT_IN, _LINE_PX)
    indices = np.array(picture)
    on_stripe = np.add.outer(np.arange(height), np.arange(width)) % _HATCH_PX < 2
    indices[on_stripe & (indices == _VEIL)] = _HATCH
    return _PALETTE[indices]
