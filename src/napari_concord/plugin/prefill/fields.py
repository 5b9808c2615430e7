"""Stepping through a patch one field at a time, and which fields are fully marked."""

import numpy as np
import shapely

from napari_concord.detector.lessons import box_of
from napari_concord.detector.prefill import is_slide
from napari_concord.detector.regions import Box
from napari_concord.model.points import Points, xy_of
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.view import View
from napari_concord.plugin.context import WindowContext

_FIELD_UM = 120.0
_OVERLAP = 1.15  # a cell on the edge of one field is whole in the next
FIELD_SPAN_UM = 1.05 * _FIELD_UM * _OVERLAP
"""The most that the shorter side of the view spans on a field."""

_AROUND_MARKS_UM = 4.0
_CURRENT, _CHECKED = "#00c8ff", "#00b341"


class Fields:
    """The fields run to and fro, so each lies beside the last. They cover the counted area.

    The current one has a blue frame, and those that are taken as fully marked a green one.
    """

    def __init__(self, context: WindowContext) -> None:
        self.doubted: list[Box] = []  # the rater is being asked whether they are fully marked
        self._context = context
        self._current: tuple[int, Box] | None = None
        self._visited: list[Box] = []
        self._checked: list[Box] = []
        context.workspace.editor_changed.connect(self._forget)
        context.workspace.regions_changed.connect(self._forget)
        context.workspace.edited.connect(self.drop_doubted)

    def step(self, by: int) -> None:
        """Past either end, the whole patch is shown again."""
        workspace, canvas = self._context.workspace, self._context.canvas
        patch = workspace.patch
        if patch is None or not all((whole := box_of(patch))[2:]):
            return
        shape = workspace.area.shape if workspace.area and workspace.area.regions else None
        if shape is not None and not shape.is_empty:
            whole = _around(np.reshape(shape.bounds, (2, 2)), 0.5).within(whole)
        extent_um = np.multiply(whole[2:], (patch.image.mpp_x, patch.image.mpp_y))
        columns, rows = np.ceil(extent_um / _FIELD_UM).astype(int).tolist()
        count = columns * rows
        first = 0 if by > 0 else count - 1
        if shape is None and is_slide(patch):  # whose first thousand fields would be glass
            first = _number_at(canvas.view.box().mean(axis=0), whole, columns, rows)
        number = first if self._current is None else self._current[0] + by
        while 0 <= number < count:
            field = _field(whole, columns, rows, number)
            if shape is None or shape.intersects(shapely.Polygon(_corners(field))):
                break
            number += by
        if 0 <= number < count:
            self._current = number, field
            self._visited += [field] * (field not in self._visited)
            corners = _corners(field)[::2]
            middle = corners.mean(axis=0)
            canvas.view.fit(middle + (corners - middle) * _OVERLAP)
            workspace.hint.emit(f"Field {number + 1:,} of {count:,}")
        else:
            self._current = None
            canvas.fit_patch()
            workspace.hint.emit("That was the last field." if by > 0 else "The whole patch")
        self.doubted = []
        self._draw()

    def doubt(self, proposals: Points) -> None:
        """Frame what may be fully marked: it holds points, and none of the waiting `proposals`.

        That is the fields that were stepped to or, failing any, the points in view.
        """
        editor = self._context.workspace.editor
        assert editor
        marks, waiting = xy_of(editor.points), xy_of(proposals)
        boxes = self._visited
        if not boxes:
            view = view_box(self._context.canvas.view).within(box_of(editor.patch))
            around_px = _AROUND_MARKS_UM / editor.patch.image.mpp_x
            boxes = [_around(marks[view.holds(marks)], around_px).within(view)]
        marked = [box for box in boxes if box.holds(marks).any() and not box.holds(waiting).any()]
        self.doubted = [box for box in marked if box not in self._checked]
        self._draw()

    def confirm(self) -> list[Box]:
        confirmed, self.doubted = self.doubted, []
        self._checked += confirmed
        return confirmed

    def drop_doubted(self) -> None:
        if self.doubted:
            self.doubted = []
            self._draw()

    def _forget(self) -> None:
        self._current, self._visited, self._checked, self.doubted = None, [], [], []
        self._draw()

    def _draw(self) -> None:
        framed = dict.fromkeys(self._current[1:] if self._current else [], _CURRENT)
        framed |= dict.fromkeys([*self._checked, *self.doubted], _CHECKED)
        corners = np.array([_corners(box) for box in framed]).reshape(-1, 4, 2)
        colours = np.repeat(list(framed.values()), 4)
        self._context.canvas.lines("fields").show(corners, np.roll(corners, 1, axis=1), colours)


def view_box(view: View) -> Box:
    return _box(np.ceil(view.box()))


def _box(corners: XY) -> Box:
    corner, far = corners.astype(int)
    return Box(*corner.tolist(), *(far - corner).tolist())


def _around(xy: XY, margin_px: float) -> Box:
    if not len(xy):
        return Box(0, 0, 0, 0)
    return _box(np.ceil([xy.min(axis=0) - margin_px, xy.max(axis=0) + margin_px]))


def _corners(box: Box) -> XY:
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * box[2:] + box[:2] - 0.5


def _field(whole: Box, columns: int, rows: int, number: int) -> Box:
    row, column = divmod(number, columns)
    place = np.array([columns - 1 - column if row % 2 else column, row])
    return _box(np.array([place, place + 1]) * whole[2:] // (columns, rows) + whole[:2])


def _number_at(xy: XY, whole: Box, columns: int, rows: int) -> int:
    place = ((xy - whole[:2]) / whole[2:] * (columns, rows)).clip(0, (columns - 1, rows - 1))
    column, row = place.astype(int).tolist()
    return row * columns + (columns - 1 - column if row % 2 else column)
