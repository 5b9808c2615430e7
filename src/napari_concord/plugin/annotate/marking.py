"""What the mouse and the editing keys do to the open reading."""

import numpy as np
from matplotlib.path import Path as Outline
from psygnal import Signal

from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.prefill.offer import Offer
from napari_concord.store.changes import Change
from napari_concord.store.editor import Editor

_SAME_CELL_UM = 1.5  # well under the distance between the centres of touching nuclei
_ON_MARKER_UM = 3.0  # at most; a larger marker may cover the next nucleus
_SMALLEST_REACH_PX = 5  # on screen
_LENIENT = 1.5  # a key or a right click finds a point a little outside its marker


class Marking:
    """The chosen class, the lassoed points, and the edits that act on them.

    Removing, reclassifying and the lasso treat a proposal that is not yet accepted as a point.
    """

    class_chosen = Signal()

    def __init__(self, context: WindowContext, offer: Offer) -> None:
        self.class_id: int | None = None
        self._offer = offer
        self._context, self._workspace, self._canvas = context, context.workspace, context.canvas
        self._selected = new_points()
        context.workspace.edited.connect(self.deselect)
        context.workspace.editor_changed.connect(self.deselect)
        context.canvas.raters.hidden_changed.connect(self.deselect)

    def choose(self, class_id: int) -> None:
        """Choose the class of the next points. Lassoed points take it too."""
        self.class_id = class_id
        self.class_chosen.emit()
        if len(self._selected):
            self.reclassify()

    def switch_hidden(self) -> None:
        """Hide the chosen class, or show it again."""
        if self.class_id is not None:
            self._canvas.raters.switch_class(self.class_id)

    def add(self, xy: XY) -> None:
        """On a point of another class, this gives that point the chosen one."""
        editor, class_id, raters = self._workspace.editor, self.class_id, self._canvas.raters
        if editor is None:
            return
        if (refusal := self._refusal(editor, xy)) or class_id is None:
            self._workspace.hint.emit(refusal)
            return
        if class_id in raters.hidden_classes:  # a click must never seem to do nothing
            raters.switch_class(class_id)
        um_per_px = editor.patch.image.mpp_x
        on_marker_um = max(_SAME_CELL_UM, min(self._canvas.marker_um / 2, _ON_MARKER_UM))
        near = _nearest(raters.marked, xy, on_marker_um / um_per_px)
        its_class = int(near["class_id"][0]) if len(near) else None
        if its_class is not None and its_class not in (class_id, *raters.hidden_classes):
            self._relabel(editor, near, class_id)
        elif len(near) and len(_nearest(near, xy, _SAME_CELL_UM / um_per_px)):
            hidden = "" if its_class == class_id else ", in a class that is hidden"
            self._workspace.hint.emit(f"That cell is already marked{hidden}.")
        else:
            editor.add(xy, class_id)

    def own_targets(self) -> Points:
        """The lassoed points of the reading, or else the one under the cursor."""
        if len(self._selected):
            return self._selected[np.isin(self._selected["id"], self._own()["id"])]
        xy = self._context.mouse.xy
        return new_points() if xy is None else self.nearest(self._own(), xy)

    def nearest(self, points: Points, xy: XY) -> Points:
        """The one that a key pressed at `xy` would mean, or none."""
        return _nearest(points, xy, _LENIENT * self._reach_px())

    def remove(self, xy: XY | None = None) -> None:
        """The point at `xy`, or else the lassoed points, or else the one under the cursor."""
        if editor := self._workspace.editor:
            with self._offer.deciding(targets := self._targets(xy)):
                editor.remove(targets["id"])
            self.deselect()

    def reclassify(self) -> None:
        if (editor := self._workspace.editor) and self.class_id is not None:
            with self._offer.deciding(targets := self._targets(None), self.class_id):
                editor.reclassify(targets["id"], self.class_id)
            self.deselect()

    def grab(self, xy: XY) -> "_Moving | None":
        editor, point = self._workspace.editor, _nearest(self._own(), xy, self._reach_px())
        return _Moving(self._context, editor, point) if editor and len(point) else None

    def lasso(self, outline: XY) -> None:
        points = self._with_proposals()
        self._select(points[Outline(outline).contains_points(xy_of(points))])
        if len(self._selected):
            last = (
                "remove them, or accept them" if len(self._offer.acceptable) else "or remove them"
            )
            self._workspace.hint.emit(
                f"{len(self._selected):,} selected. Choose a class for them, {last}."
            )

    def deselect(self) -> None:
        if len(self._selected):
            self._select(new_points())

    def _relabel(self, editor: Editor, point: Points, class_id: int) -> None:
        editor.reclassify(point["id"], class_id)
        names = {each.id: each.name for each in self._workspace.classes}
        was, now = (names.get(each, "") for each in (int(point["class_id"][0]), class_id))
        self._workspace.hint.emit(f"Relabelled from {was} to {now}.")

    def _select(self, points: Points) -> None:
        self._selected = points
        self._offer.lasso(points)
        self._canvas.markers("selection").show(xy_of(points), "#ffd400", size=1.6)

    def _refusal(self, editor: Editor, xy: XY) -> str:
        if self.class_id is None:
            return "The study has no classes yet. Its lead adds them in the Study dock."
        if self._canvas.tissue.slide is None:
            return "There is no picture to mark."
        if not editor.patch.holds(xy)[0]:
            return "That is outside the patch. Mark only the cells inside the yellow border."
        if self._canvas.raters.crowded:
            return "Zoom in to mark cells."
        return ""

    def _targets(self, xy: XY | None) -> Points:
        if xy is None and len(self._selected):
            return self._selected
        xy = self._context.mouse.xy if xy is None else xy
        if xy is None:
            return new_points()
        return self.nearest(self._with_proposals(), xy)

    def _own(self) -> Points:
        return self._canvas.raters.editable

    def _with_proposals(self) -> Points:
        return np.concatenate([self._own(), self._offer.in_view])

    def _reach_px(self) -> float:
        view = self._canvas.view
        return max(
            self._canvas.marker_um / 2 / view.frame.um_per_px, _SMALLEST_REACH_PX / view.zoom
        )


def _nearest(points: Points, xy: XY, reach_px: float) -> Points:
    """The closest within reach, or none."""
    distances = np.hypot(points["x"] - xy[0], points["y"] - xy[1])
    closest = np.argsort(distances)[:1]
    return points[closest[distances[closest] <= reach_px]]


class _Moving:
    """A point on its way. Only where it is dropped is saved."""

    def __init__(self, context: WindowContext, editor: Editor, point: Points) -> None:
        self._context, self._editor, self._point = context, editor, point
        self._grip = xy_of(point)[0] - context.mouse.xy

    def move(self, xy: XY) -> None:
        self._point["x"], self._point["y"] = xy + self._grip
        self._context.canvas.raters.apply(Change(added=self._point))

    def drop(self, xy: XY) -> None:
        try:
            if self._editor.patch.holds(xy + self._grip)[0]:
                self._editor.move(self._point["id"][0], xy + self._grip)
            else:
                self._context.workspace.hint.emit("A point cannot leave the patch.")
        finally:
            self._context.canvas.raters.refill()  # an unsaved move must not stay on screen
