"""A few raters' points, in one layer per rater and class, reused from patch to patch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.plugin.canvas.density import density_map
from napari_concord.plugin.canvas.layers import MOST_DRAWN, Markers
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.owned import Picture
from napari_concord.plugin.canvas.view import View, within
from napari_concord.plugin.workspace import Workspace
from napari_concord.store.changes import Change

SYMBOLS = ("disc", "square", "triangle_up", "star", "triangle_down", "cross")
"""One for each shown rater in turn."""

_PROPOSAL_SYMBOL = "diamond"


@dataclass(eq=False)
class _Slot:
    rater_id: int | None = None
    all_points: Callable[[], Points] = new_points
    drawn: Points = field(default_factory=new_points)
    in_part: bool = False  # only the points in view are drawn
    crowded: bool = False  # even those are too many
    layers: list[Markers] = field(default_factory=list)


class RaterLayers:
    """The reading being edited is always shown. A dock may add others with `show`."""

    hidden_changed = Signal()

    def __init__(
        self, workspace: Workspace, view: View, markers: Callable[[str], Markers], density: Picture
    ) -> None:
        self.stale = False
        self.hidden_classes: frozenset[int] = frozenset()  # they stay so from patch to patch
        self._workspace, self._view, self._markers = workspace, view, markers
        self._density = density
        self._slots: list[_Slot] = []
        self._others: Mapping[int, Points] = {}
        self._edited = _Slot()
        view.settled.connect(self._on_settled)

    @property
    def editable(self) -> Points:
        """The edited reading's points that are drawn, and so can be pointed at."""
        return self._unhidden(self._edited.drawn)

    @property
    def marked(self) -> Points:
        """Like `editable`, with the points of hidden classes."""
        return self._edited.drawn

    @property
    def crowded(self) -> bool:
        """Whether the edited reading is shown only as a density map."""
        return self._edited.crowded

    def points_in(self, markers: Markers) -> XY | None:
        """All that one of these layers stands for, of which it may hold only those in view."""
        for slot in self._slots:
            if markers in slot.layers:
                points = slot.all_points()
                class_id = self._workspace.classes[slot.layers.index(markers)].id
                return xy_of(points[points["class_id"] == class_id])
        return None

    def show(self, points_by_rater: Mapping[int, Points]) -> None:
        """Show these raters, read-only, until the patch changes. Annotators never see them."""
        self._others = dict(points_by_rater) if self._workspace.is_lead else {}
        self.refill()

    def set_hidden_classes(self, class_ids: Iterable[int]) -> None:
        if (hidden := frozenset(class_ids)) != self.hidden_classes:
            self.hidden_classes = hidden
            self.refill()
            self.hidden_changed.emit()

    def switch_class(self, class_id: int) -> None:
        self.set_hidden_classes(self.hidden_classes ^ {class_id})

    def refill(self) -> None:
        """Draw everything again, after a change of reading, names or classes."""
        self.stale = False
        sources: dict[int, Callable[[], Points]] = {}
        editor = self._workspace.editor
        if editor:
            sources[editor.reading.rater_id] = lambda: editor.points
        for rater_id, points in self._others.items():
            if rater_id in self._workspace.raters:
                sources.setdefault(rater_id, points.view)
        self._assign_slots(list(sources))
        self._edited = _Slot()
        for slot in self._slots:
            slot.all_points = new_points if slot.rater_id is None else sources[slot.rater_id]
            if editor and slot.rater_id == editor.reading.rater_id:
                self._edited = slot
            self._fill(slot)
        self._map_density()

    def forget_others(self) -> None:
        self._others, self.stale = {}, True

    def apply(self, change: Change) -> None:
        """Follow one edit, at a cost that does not depend on the size of the reading."""
        slot, removed, added = self._edited, change.removed, change.added
        if slot.crowded or len(slot.drawn) + len(added) > 2 * MOST_DRAWN:
            self.refill()
            return
        gone = np.isin(slot.drawn["id"], np.concatenate([removed["id"], added["id"]]))
        touched = {*slot.drawn["class_id"][gone], *added["class_id"]}
        slot.drawn = np.concatenate([slot.drawn[~gone], added])
        self._draw(slot, touched)

    def remove_layers(self) -> None:
        for slot in self._slots:
            for markers in slot.layers:
                markers.remove()
        self._slots, self._others, self._edited = [], {}, _Slot()
        if self.hidden_classes:
            self.hidden_classes = frozenset()
            self.hidden_changed.emit()

    def _assign_slots(self, rater_ids: list[int]) -> None:
        """Raters who stay keep their layers; newcomers take those that are free."""
        for slot in self._slots:
            if slot.rater_id not in rater_ids:
                slot.rater_id = None
        for rater_id in rater_ids:
            if all(slot.rater_id != rater_id for slot in self._slots):
                if all(slot.rater_id is not None for slot in self._slots):
                    self._slots.append(_Slot())
                next(slot for slot in self._slots if slot.rater_id is None).rater_id = rater_id

    def _fill(self, slot: _Slot) -> None:
        classes, number = self._workspace.classes, self._slots.index(slot)
        while len(slot.layers) > len(classes):
            slot.layers.pop().remove()
        for position in range(len(slot.layers), len(classes)):
            slot.layers.append(self._markers(f"rater {number}, class {position}"))
        # A spare layer keeps no rater's name, which might be masked later.
        spare = f"spare {number + 1}"
        name = spare if slot.rater_id is None else self._workspace.rater_name(slot.rater_id)
        for markers, cell_class in zip(slot.layers, classes, strict=True):
            markers.rename(f"{name} · {cell_class.name}")
            markers.ensure()  # now, so that the first click of a class is as quick as any
        self._choose(slot)
        self._draw(slot, {each.id for each in classes})

    def _choose(self, slot: _Slot) -> None:
        points = slot.all_points()
        slot.in_part = len(points) > MOST_DRAWN
        rows = self._in_view(points) if slot.in_part else np.arange(len(points))
        slot.crowded = len(rows) > MOST_DRAWN
        slot.drawn = points[rows[:0] if slot.crowded else rows]

    def _draw(self, slot: _Slot, class_ids: set[int]) -> None:
        for markers, cell_class in zip(slot.layers, self._workspace.classes, strict=False):
            if cell_class.id in class_ids:
                points = self._unhidden(slot.drawn[slot.drawn["class_id"] == cell_class.id])
                symbol, proposed = self._symbol(slot), points["origin"] == Origin.ACCEPTED
                symbols = np.where(proposed, _PROPOSAL_SYMBOL, symbol) if proposed.any() else symbol
                markers.show(xy_of(points), cell_class.colour, symbols)

    def _unhidden(self, points: Points) -> Points:
        hidden = self.hidden_classes
        return points[~np.isin(points["class_id"], list(hidden))] if hidden else points

    def _symbol(self, slot: _Slot) -> str:
        return SYMBOLS[self._slots.index(slot) % len(SYMBOLS)]

    def _in_view(self, points: Points) -> NDArray[np.intp]:
        return np.flatnonzero(within(points["x"], points["y"], self._view.box(grown=1.2)))

    def _on_settled(self) -> None:
        for slot in self._slots:
            if slot.in_part:
                self._choose(slot)
                self._draw(slot, {each.id for each in self._workspace.classes})
        self._map_density()

    def _map_density(self) -> None:
        crowded = [slot.all_points() for slot in self._slots if slot.crowded]
        if not crowded:
            self._density.clear()
            return
        box = self._view.box(grown=1.2)
        points = self._unhidden(np.concatenate([each[self._in_view(each)] for each in crowded]))
        colours = {each.id: each.colour for each in self._workspace.classes}
        self._density.show(density_map(points, box, colours), box)
