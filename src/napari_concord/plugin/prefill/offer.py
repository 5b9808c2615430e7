"""The proposals on the open patch, and what the rater has decided about them so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_concord.detector.prefill import Proposals, unmarked
from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.plugin.canvas.layers import MOST_DRAWN
from napari_concord.plugin.canvas.view import within
from napari_concord.plugin.context import WindowContext

_SYMBOL, _SYMBOL_SIZE = "cross", 0.7
# Someone who sees a cross and clicks further from it than this means another cell.
_SAME_CELL_UM = 3.0


@dataclass(frozen=True, eq=False)
class _Decision:
    ids: NDArray[np.int64]
    class_id: int | None  # None: they are on offer no longer
    edit: str | None  # the edit that came with it, with which it is undone and redone
    after_edits: int  # how many were in force then


class Offer:
    """Nothing here is saved. A proposal reaches the reading only by `accept`."""

    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        self.model_id: int | None = None
        self.pending = new_points()  # in the counted area, and not yet decided or marked by hand
        self.lassoed = new_points()
        self._workspace, self._canvas = context.workspace, context.canvas
        self._least_score = 0.0
        self._points = self._closed = new_points()  # the latter were decided in earlier offers
        self._decisions: list[_Decision] = []
        self._undone: list[_Decision] = []
        context.workspace.editor_changed.connect(self.clear)
        context.workspace.edited.connect(self._follow)
        context.workspace.structure_changed.connect(self._follow)
        context.workspace.regions_changed.connect(self._follow)

    @property
    def shown(self) -> Points:
        """One with no score is always among them."""
        return self.pending[~(self.pending["score"] < self._least_score)]

    @property
    def in_view(self) -> Points:
        """Those that are drawn on the screen now."""
        shown, view = self.shown, self._canvas.view
        if within(shown["x"], shown["y"], view.box(grown=1.2)).sum() > MOST_DRAWN:
            return new_points()
        return shown[within(shown["x"], shown["y"], view.box())]

    @property
    def acceptable(self) -> Points:
        """Those on screen or, if there is a lasso, those of them that are in it."""
        seen = self.in_view
        return seen[np.isin(seen["id"], self.lassoed["id"])] if len(self.lassoed) else seen

    def show(self, proposals: Proposals) -> None:
        """Newer proposals do not bring back a cell that the rater has dealt with."""
        editor, radius_um = self._workspace.editor, self._workspace.settings.radius_um
        assert editor
        left = self._decided()
        gone = self._points[~np.isin(self._points["id"], left["id"])]
        corrected = self.pending[self.pending["origin"] == Origin.CORRECTED]
        self._closed = np.concatenate([self._closed, gone])
        fresh = unmarked(proposals.points, editor.points, editor.patch, radius_um)
        dealt_with = np.concatenate([self._closed, corrected])
        fresh = unmarked(fresh, dealt_with, editor.patch, _SAME_CELL_UM).copy()
        fresh["origin"] = Origin.ACCEPTED
        self._start(proposals.model_id, np.concatenate([fresh, corrected]))

    def clear(self) -> None:
        self._closed = new_points()
        if self.model_id is not None:
            self._start(None, new_points())

    def hide_below(self, least_score: float) -> None:
        self._least_score = least_score
        self._follow()

    def lasso(self, points: Points) -> None:
        self.lassoed = points
        self.changed.emit()

    def accept(self) -> Points:
        """Returns the points that the reading gained."""
        editor, chosen = self._workspace.editor, self.acceptable
        if editor is None or self.model_id is None or not len(chosen):
            return new_points()
        with self.deciding(chosen):
            return editor.accept(chosen, self.model_id)

    @contextmanager
    def deciding(self, points: Points, class_id: int | None = None) -> Iterator[None]:
        """Take the proposals among `points` off the offer, or give them a class.

        An edit that the block makes is one step of undo with it.
        """
        editor, shown = self._workspace.editor, self.shown
        assert editor
        shown = shown if class_id is None else shown[shown["class_id"] != class_id]
        ids, head = np.intersect1d(points["id"], shown["id"]), editor.reading.head
        yield
        if len(ids):
            edit = editor.done[-1].uuid if editor.reading.head != head else None
            self._decisions.append(_Decision(ids, class_id, edit, len(editor.done)))
            self._undone = []
            self._follow()

    @property
    def can_undo(self) -> bool:
        """Whether the rater's last step was a decision with no edit."""
        return self._due(self._decisions) is not None

    @property
    def can_redo(self) -> bool:
        return self._due(self._undone) is not None

    def undo(self) -> None:
        self._move(self._decisions, self._undone)

    def redo(self) -> None:
        self._move(self._undone, self._decisions)

    def _due(self, decisions: list[_Decision]) -> _Decision | None:
        editor = self._workspace.editor
        last = next((each for each in reversed(decisions) if each.edit is None), None)
        return last if editor and last and last.after_edits == len(editor.done) else None

    def _move(self, source: list[_Decision], target: list[_Decision]) -> None:
        if decision := self._due(source):
            source.remove(decision)
            target.append(decision)
            self._follow()

    def _start(self, model_id: int | None, points: Points) -> None:
        self.model_id, self._points, self._decisions, self._undone = model_id, points, [], []
        self._refresh()

    def _decided(self) -> Points:
        """The proposals, after the decisions that are in force."""
        editor, points = self._workspace.editor, self._points.copy()
        in_force = {None, *(edit.uuid for edit in editor.done)} if editor else {None}
        for decision in self._decisions:
            if decision.edit in in_force:
                own = np.isin(points["id"], decision.ids)
                if decision.class_id is None:
                    points = points[~own]
                else:
                    points["class_id"][own] = decision.class_id
                    points["origin"][own] = Origin.CORRECTED
        return points

    def _follow(self) -> None:
        if self.model_id is not None:
            self._refresh()

    def _refresh(self) -> None:
        editor, area = self._workspace.editor, self._workspace.area
        self.pending = new_points()
        if editor and area:
            counted = area.counted(self._decided())
            self.pending = unmarked(counted, editor.points, editor.patch, _SAME_CELL_UM)
        markers, shown = self._canvas.markers("proposals"), self.shown
        if len(shown):
            colours = {each.id: each.colour for each in self._workspace.classes}
            by_point = np.array([colours.get(i, "white") for i in shown["class_id"].tolist()])
            markers.show(xy_of(shown), by_point, _SYMBOL, _SYMBOL_SIZE)
        else:
            markers.clear()
        self.changed.emit()
