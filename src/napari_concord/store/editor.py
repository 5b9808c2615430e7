"""Editing one reading, with undo. An edit is saved before anyone is told of it."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from psygnal import Signal

from napari_concord.model.doubts import DOUBT, ON_PATCH, Doubts, checked_text
from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.store import history
from napari_concord.store.changes import Change
from napari_concord.store.damage import has_damaged_row
from napari_concord.store.database import RESTORE_IT, Damaged, Disconnected
from napari_concord.store.history import Edit, Save
from napari_concord.store.journal import store_or_keep
from napari_concord.store.merged_ids import current_class_ids
from napari_concord.store.study import Study


class Editor:
    """A failed save raises, and leaves the editor as it was. The undo stack is rebuilt from the
    log, so it outlives a change of patch and a restart.
    """

    changed = Signal(Change)  # also sent, with an empty change, when only the state changes

    def __init__(self, study: Study, reading: Reading, actor: str | None = None) -> None:
        self.study = study
        self.actor = actor or study.actor
        self.reading = reading
        self.patch = study.patch(reading.patch_id)
        # A model whose answers the rater has seen elsewhere. The next edit records it.
        self.swayed_by: int | None = None
        self._load()

    def _load(self) -> None:
        old = self.reading
        with self.study.connection() as db, history.naming_damage(self.study, old):
            self.reading = self.study.reading(old.patch_id, old.rater_id, old.round, old.repeat)
            if self.study.path and has_damaged_row(db, old):
                raise Damaged("Its record is damaged.", RESTORE_IT)
            edits = history.edits_of(self.study, self.reading.uuid)
            line = history.lineage(edits, self.reading.head)
            self._buffer = history.replay(self.study, line)
            self._class_ids = current_class_ids(self.study)
        self.active_s = self.reading.active_s  # add to it; it is stored with the next edit
        self.done: list[Edit] = []  # the edits in force, oldest first
        self._undone: list[Edit] = []
        self._fixed: list[Edit] = []  # in force too, but past undoing
        self._doubts: Doubts | None = None
        for edit in line:
            self._stack(edit)

    def reload(self) -> None:
        """Catch up with what was saved elsewhere."""
        before = self.points
        self._load()
        self.changed.emit(Change(before, self.points))

    @property
    def points(self) -> Points:
        """A read-only view, in no set order. Copy it to keep it past the next edit."""
        return self._buffer.points

    @property
    def doubts(self) -> Doubts:
        """The same object for as long as they stay the same."""
        if self._doubts is None:
            in_force = (e for e in (*self._fixed, *self.done) if e.operation == DOUBT)
            self._doubts = Doubts.after((edit.uuid, edit.detail or {}) for edit in in_force)
        return self._doubts

    @property
    def can_undo(self) -> bool:
        return bool(self.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def add(self, xy: ArrayLike, class_id: ArrayLike) -> Points:
        """Add one point (x, y) or several, in image pixels."""
        added = new_points(xy, class_id)
        self.apply("add", Change(added=added))
        return added

    def remove(self, ids: ArrayLike) -> None:
        if len(points := self._chosen(ids)):
            self.apply("remove", Change(removed=points))

    def move(self, point_id: int, xy: ArrayLike) -> None:
        x, y = np.asarray(xy, dtype=float)
        self._correct("move", self._chosen(point_id), x=x, y=y)

    def reclassify(self, ids: ArrayLike, class_id: int) -> None:
        points = self._chosen(ids)
        self._correct("reclassify", points[points["class_id"] != class_id], class_id=class_id)

    def set_unsure(self, ids: ArrayLike, unsure: bool = True) -> None:
        """The points stay as they are, and count as any other."""
        marked = self.doubts.unsure
        if cells := [i for i in self._chosen(ids)["id"].tolist() if (i in marked) != unsure]:
            self._save_doubt({"cells": cells, "unsure": unsure})

    def comment(self, text: str, point_id: int = ON_PATCH) -> None:
        """On a cell or the patch, in place of any earlier comment. An empty one takes that away."""
        text, cell = checked_text(text, "A comment"), int(point_id)
        if cell != ON_PATCH and not len(self._chosen(cell)):
            raise ConcordError("That cell is no longer marked.")
        if text != self.doubts.comments.get(cell, ""):
            self._save_doubt({"cell": cell, "comment": text})

    def accept(self, proposals: Points, model_id: int) -> Points:
        """Take a model's proposals, as one step. The caller has left out those already marked."""
        xy, classes = xy_of(proposals), proposals["class_id"]
        added = new_points(xy, classes, Origin.ACCEPTED, model_id, proposals["score"])
        added["origin"][proposals["origin"] == Origin.CORRECTED] = Origin.CORRECTED
        self.apply("accept", Change(added=added), {"assisted": True, "assisted_by": model_id})
        return added

    def mark_assisted(self, model_id: int) -> None:
        """Seeing proposals sways a rater, even one who accepts none."""
        if self.reading.assisted_by != model_id:
            self._save("assist", Change(), {"assisted": True, "assisted_by": model_id})

    def apply(
        self, operation: str, change: Change, detail: Mapping[str, Any] | None = None
    ) -> None:
        """Any change as one undo step; `detail` is logged with it, and shows in `done`."""
        if not self.patch.holds(xy_of(change.added)).all():
            raise ConcordError("That point is outside the patch.")
        self._save(operation, change, detail)

    def undo(self) -> None:
        if self.done:
            self._save("undo", self._change_of(self.done[-1]).inverse())

    def redo(self) -> None:
        if self._undone:
            self._save("redo", self._change_of(self._undone[-1]))

    def finish(self, detail: Mapping[str, Any] | None = None) -> None:
        """From now on the reading counts. It can still be corrected, and stays finished."""
        self._save("finish", Change(), detail, State.FINISHED)

    def mark_unusable(self, reason: str) -> None:
        """Such a reading counts nowhere, not even as an empty one."""
        if not reason.strip():
            raise ConcordError("Say why the patch is unusable.")
        self._save("unusable", Change(), {"note": reason.strip()}, State.UNUSABLE)

    def save_time(self) -> None:
        """Store the time spent since the last edit, on leaving a reading that has been begun."""
        if self.reading.head and self.active_s > self.reading.active_s:
            self._save("time", Change(), state=self.reading.state)

    def _save_doubt(self, detail: Mapping[str, Any]) -> None:
        flagged = self.reading.state == State.UNUSABLE  # saying more about it must not reopen it
        self._save(DOUBT, Change(), detail, State.UNUSABLE if flagged else None)

    def _change_of(self, edit: Edit) -> Change:
        with history.naming_damage(self.study, self.reading):
            return Change.unpack(edit.payload)

    def _with_current_classes(self, change: Change) -> Change:
        """An undo, or a click in a window that has not yet heard of it, may name a merged class."""
        wanted = set(change.added["class_id"].tolist())
        if not wanted:
            return change
        with suppress(Disconnected):  # the journal follows merges when it sends the edit
            if wanted <= {each.id for each in self.study.classes()}:
                self._class_ids |= {each: each for each in wanted}
                return change
            self._class_ids = current_class_ids(self.study)
        if not wanted <= self._class_ids.keys():
            raise ConcordError("That class is not in the study.")
        added = change.added.copy()
        added["class_id"] = [self._class_ids[each] for each in added["class_id"].tolist()]
        return Change(change.removed, added)

    def _chosen(self, ids: ArrayLike) -> Points:
        return self.points[np.isin(self.points["id"], ids)]

    def _correct(self, operation: str, before: Points, **values: float) -> None:
        if len(before):
            after = before.copy()
            for name, value in values.items():
                after[name] = value
            after["origin"][after["origin"] == Origin.ACCEPTED] = Origin.CORRECTED
            self.apply(operation, Change(before, after))

    def _save(
        self,
        operation: str,
        change: Change,
        detail: Mapping[str, Any] | None = None,
        state: State | None = None,
    ) -> None:
        was = self.reading
        if self.swayed_by and not was.assisted and operation != "time":
            detail = {"assisted": True, "assisted_by": self.swayed_by, **(detail or {})}
        state = state or (State.FINISHED if was.state == State.FINISHED else State.OPEN)
        cells = len(self.points) + len(change.added) - len(change.removed)
        snapshot = self.points if operation == "finish" else None
        try:
            # No merge can come between. A server's edits may go to the journal, which needs none.
            with self.study.transaction() if self.study.path else nullcontext():
                change = self._with_current_classes(change)
                packed = change.pack()
                edit = Edit(
                    was.uuid, was.head, self.actor, operation, state, self.active_s, packed, detail
                )
                save = Save(edit, history.advanced(was, edit, cells), snapshot)
                store_or_keep(self.study, save)
        except history.ReadingMoved:
            self.reload()
            raise
        self.reading = save.reading
        self._buffer.apply(change)
        self._stack(edit)
        self.changed.emit(change)

    def _stack(self, edit: Edit) -> None:
        if edit.operation in (DOUBT, "undo", "redo"):
            self._doubts = None
        if edit.operation == "undo":
            self._undone.append(self.done.pop())
        elif edit.operation == "redo":
            self.done.append(self._undone.pop())
        elif edit.operation == history.REPLACE:
            self._fixed += [each for each in self.done if each.operation == DOUBT]
            self.done, self._undone = [], []
        elif edit.operation not in history.NOT_UNDONE:
            self.done.append(edit)
            self._undone = []
