"""Drawing one region with the mouse. Once it is drawn, clicks mark cells again."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import ArrayLike
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QMouseEvent

from napari_concord.model.outlines import freehand
from napari_concord.model.regions import circle, polygon
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.modes import XY, Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.region_edits import RegionEdits
from napari_concord.plugin.counting.region_picture import COUNT_IN, LEAVE_OUT

_REACH_PX = 8  # on screen


class _Stroke:
    """The path of a drag, which `outline_of` turns into the outline that it stands for."""

    def __init__(
        self,
        start: XY,
        outline_of: Callable[[XY], XY],
        trace: Callable[[XY], object],
        finish: Callable[[XY], object],
    ) -> None:
        self._path, self._outline_of, self._trace, self._finish = [start], outline_of, trace, finish

    def move(self, xy: XY) -> None:
        self._path.append(xy)
        self._trace(self._outline_of(np.array(self._path)))

    def drop(self, xy: XY) -> None:
        self._finish(self._outline_of(np.array([*self._path, xy])))


def _rectangle(path: XY) -> XY:
    (left, top), (right, bottom) = path[0], path[-1]
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


class RegionDrawing(QObject):
    """A refused outline leaves the tool in hand, for another try."""

    advised = Signal(str)  # how to use the tool in hand; empty when there is none

    def __init__(self, context: WindowContext, edits: RegionEdits) -> None:
        super().__init__(context)
        self._context, self._workspace, self._edits = context, context.workspace, edits
        self._widget = napari_private.canvas_widget(context.viewer)
        self._mode: Mode | None = None
        self._leave_out = False
        self._corners: list[XY] = []
        self._preview: Callable[[XY], ArrayLike] | None = None  # the outline for a cursor there
        self._workspace.editor_changed.connect(self.stop)
        context.mouse.hovered.connect(self._on_hovered)

    def polygon(self, leave_out: bool) -> None:
        mode = self._start(
            "Click each corner, then the first again, or double-click the last. "
            "Backspace takes one back.",
            leave_out,
            Action("region.close", "Close the polygon", ("Return",), self._close),
            Action("region.back", "Take a corner back", ("Backspace", "Ctrl+Z"), self._take_back),
        )
        mode.on_click, mode.on_right_click = self._add_corner, lambda _: self._take_back()
        self._preview = lambda xy: [*self._corners, xy]
        self._widget.installEventFilter(self)

    def freehand(self, leave_out: bool) -> None:
        self._by_dragging("Drag all the way round it.", leave_out, lambda path: path)

    def rectangle(self, leave_out: bool) -> None:
        self._by_dragging("Drag from one corner to the opposite one.", leave_out, _rectangle)

    def circle(self, area_mm2: float, leave_out: bool) -> None:
        patch, add = self._workspace.patch, self._workspace.actions.add_circle_region
        assert patch
        around = circle((0, 0), area_mm2, patch.image.mpp_x, patch.image.mpp_y)

        def place(xy: XY) -> None:
            x, y = xy.tolist()
            self._edits.make(lambda name: add(name, x, y, area_mm2, leave_out=leave_out))
            self.stop()

        mode = self._start(f"Click at the centre of the {area_mm2:g} mm².", leave_out)
        mode.on_click, self._preview = place, lambda xy: shapely.get_coordinates(around)[::4] + xy

    def remove(self) -> None:
        def remove_at(xy: XY) -> None:
            if self._edits.remove_at(xy, _REACH_PX / self._context.canvas.view.zoom):
                self.stop()
            else:
                self._workspace.hint.emit("There is no region there.")

        self._start("Click the region to remove.", False).on_click = remove_at

    def stop(self) -> None:
        mode, self._mode, self._preview, self._corners = self._mode, None, None, []
        if mode:
            self._context.modes.set_active(mode, False)
            self._context.mouse.let_go()
            self._widget.removeEventFilter(self)
            self._widget.unsetCursor()
            self._trace([])
            self.advised.emit("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A double click's first half has placed the last corner."""
        if event.type() != QEvent.Type.MouseButtonDblClick or len(self._corners) < 3:
            return False
        if isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton:
            self._context.guarded(self._close)()
        return True

    def _start(self, advice: str, leave_out: bool, *actions: Action) -> Mode:
        self.stop()
        give_up = Action("region.stop", "Stop drawing", ("Esc",), self.stop)
        self._mode, self._leave_out = Mode("Draw a region", give_up, *actions), leave_out
        self._context.modes.set_active(self._mode)
        self._widget.setCursor(Qt.CursorShape.CrossCursor)
        self._widget.setFocus()
        self.advised.emit(f"{advice} Esc stops.")
        return self._mode

    def _by_dragging(self, advice: str, leave_out: bool, outline_of: Callable[[XY], XY]) -> None:
        mode = self._start(f"{advice} Right-drag pans.", leave_out)
        mode.on_grab = lambda xy: _Stroke(xy, outline_of, self._trace, self._add_stroke)
        mode.on_click = lambda _: self._workspace.hint.emit(f"Keep the button down. {advice}")

    def _add_corner(self, xy: XY) -> None:
        reach_px = _REACH_PX / self._context.canvas.view.zoom
        if len(self._corners) > 2 and np.hypot(*(xy - self._corners[0])) <= reach_px:
            self._close()
        else:
            self._corners.append(xy)
            self._trace(self._corners)

    def _take_back(self) -> None:
        del self._corners[-1:]
        self._workspace.problem.emit("")
        self._trace(self._corners)

    def _close(self) -> None:
        """If it is refused the corners stay, so that the wrong one can be taken back."""
        self._add(polygon(self._corners))

    def _add_stroke(self, outline: XY) -> None:
        self._add(freehand(outline))

    def _add(self, shape: shapely.Geometry) -> None:
        self._edits.add([shape], self._leave_out)
        self.stop()

    def _on_hovered(self, xy: XY | None) -> None:
        if self._preview:
            self._trace(self._corners if xy is None else self._preview(xy))

    def _trace(self, outline: ArrayLike) -> None:
        corners = np.asarray(outline, float).reshape(-1, 2)
        corners = corners if len(corners) > 1 else corners[:0]
        self._context.canvas.lines("new region").show(
            corners, np.roll(corners, 1, axis=0), LEAVE_OUT if self._leave_out else COUNT_IN
        )
