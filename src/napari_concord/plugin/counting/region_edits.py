"""Changing the shown patch's regions, with Undo taking regions and points back in turn."""

from collections.abc import Callable

import shapely
from psygnal import Signal

from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.workspace import Workspace


class RegionEdits:
    """The study keeps the steps. This remembers only where they came among the reading's edits."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # For each step, how many edits of the reading were in force.
        self._done: list[int] = []
        self._undone: list[int] = []
        workspace.editor_changed.connect(self._forget)
        workspace.edited.connect(self._on_edited)

    @property
    def undo_is_next(self) -> bool:
        """Whether the last thing done here was to the regions."""
        return bool(self._done) and self._done[-1] >= self._edits()

    @property
    def redo_is_next(self) -> bool:
        return bool(self._undone) and self._undone[-1] == self._edits()

    def make(self, change: Callable[[str], object]) -> None:
        """`change` is an action that takes the patch's name, and makes one step."""
        if patch := self._workspace.patch:
            change(patch.name)
            self._done.append(self._edits())
            self._undone.clear()
            self._catch_up()

    def add(self, shapes: list[shapely.Geometry], leave_out: bool) -> None:
        actions = self._workspace.actions
        self.make(lambda patch: actions.add_regions(patch, shapes, leave_out=leave_out))

    def remove_at(self, xy: XY, reach_px: float) -> bool:
        """The smallest region there, so that one inside another can be reached."""
        area, actions = self._workspace.area, self._workspace.actions
        point = shapely.Point(xy)
        hit = [each for each in area.regions if each.shape.dwithin(point, reach_px)] if area else []
        if hit:
            smallest = min(hit, key=lambda each: each.shape.area)
            self.make(lambda patch: actions.remove_regions(patch, [smallest.id]))
        return bool(hit)

    def undo(self) -> None:
        self._step(self._workspace.actions.undo_regions, self._done, self._undone)

    def redo(self) -> None:
        self._step(self._workspace.actions.redo_regions, self._undone, self._done)

    def _step(self, action: Callable[[str], bool], source: list[int], target: list[int]) -> None:
        if patch := self._workspace.patch:
            if action(patch.name):
                target.append(self._edits())
            del source[-1:]
            self._catch_up()

    def _catch_up(self) -> None:
        self._workspace.problem.emit("")
        self._workspace.refresh()
        self.changed.emit()

    def _edits(self) -> int:
        editor = self._workspace.editor
        return len(editor.done) if editor else 0

    def _on_edited(self) -> None:
        editor = self._workspace.editor
        if editor and not editor.can_redo and self._undone and self._undone[-1] < self._edits():
            self._undone.clear()  # a new point ends what could be redone
            self.changed.emit()

    def _forget(self) -> None:
        self._done, self._undone = [], []
        self.changed.emit()
