"""Going through a rater's queue: finishing, skipping, flagging and going back."""

from time import monotonic

import pandas as pd
from psygnal import Signal

from napari_concord.campaign.queue import RaterQueue
from napari_concord.model.entities import Reading, State
from napari_concord.plugin.workspace import Workspace
from napari_concord.store.qualification import is_practice

STATE_NAMES = {
    State.QUEUED: "to do",
    State.OPEN: "begun",
    State.FINISHED: "finished",
    State.UNUSABLE: "unusable",
}
# A second press sooner than this is a bounce or a double click; a later one is a new thought.
_CONFIRM_WINDOW_S = 0.35, 12.0


class QueueNavigator:
    """Patches are known to a rater only by their number in the queue."""

    moved = Signal()  # the patch, its state or the queue's counts changed
    finished = Signal()  # a reading was finished, and is about to be left
    stayed = Signal()  # Finish found nowhere to go, and left the patch on screen

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._queue: RaterQueue | None = None
        self._last: Reading | None = None  # where Previous leads once the queue is done
        self._asked_s = -_CONFIRM_WINDOW_S[1]
        self._touched = False
        workspace.editor_changed.connect(self._on_editor_changed)
        workspace.edited.connect(self._on_edited)

    def start(self) -> None:
        """Take up the queue of whoever is editing, where they stopped unless a patch is shown."""
        study, rater = self._workspace.study, self._workspace.editing
        self._queue = RaterQueue(study, rater) if study and rater else None
        self._last = None
        self.resume()

    def resume(self) -> None:
        if self._queue and self._workspace.patch is None:
            if reading := self._queue.resume():
                self.go(reading)
            elif self._workspace.is_informal and (total := self.counts()[1]):
                self.jump(total - 1)
        self.moved.emit()

    def go(self, reading: Reading | None) -> None:
        study = self._workspace.study
        self._workspace.hint.emit("")  # it was about the patch that is being left
        self._workspace.show(study.patch(reading.patch_id) if study and reading else None, reading)

    def jump(self, position: int) -> None:
        """Go to a place in the rater's list, from 0."""
        if self._queue:
            chosen = self._queue.readings()[position : position + 1]
            reading = self._queue.claim(chosen[0]) if chosen else None
            self._go_or_say(reading, "That patch is no longer in your queue.")

    def finish(self, doubt: str = "") -> None:
        """An empty reading needs a second press, as does one of which the caller has a `doubt`."""
        editor = self._workspace.editor
        if editor is None:
            return
        finished = editor.reading.state == State.FINISHED
        if not (doubt or len(editor.points) or finished):
            doubt = "Nothing is marked. Finish again if there are no cells here."
        if doubt and not self._confirmed():
            self._workspace.hint.emit(doubt)
            return
        if self._touched or not finished:
            editor.finish()
            self.finished.emit()
            if not finished and is_practice(editor.study, editor.reading):
                return  # its answer is shown on it, and the next Finish goes on
        upcoming = self.upcoming()
        if upcoming is None and self._workspace.is_informal:
            self.stayed.emit()  # the counts are what was wanted, so they stay on screen
        else:
            self.go(upcoming)

    def flag(self, reason: str) -> None:
        if editor := self._workspace.editor:
            editor.mark_unusable(reason)
            self.go(self.upcoming())

    def skip(self) -> None:
        if self._workspace.editor:
            self._go_or_say(self.upcoming(), "No other patch is left to do.")

    def previous(self) -> None:
        if (editor := self._workspace.editor) and self._queue:
            self._go_or_say(self._queue.before(editor.reading), "This is your first patch.")
        elif total := self.counts()[1]:
            last = self._queue.position(self._last) if self._queue and self._last else 0
            self.jump((last or total) - 1)

    def upcoming(self) -> Reading | None:
        """Where Finish would lead."""
        editor = self._workspace.editor
        return self._queue.after(editor.reading) if editor and self._queue else None

    def readings(self) -> list[Reading]:
        return self._queue.readings() if self._queue else []

    def counts(self) -> tuple[int, int]:
        """How many patches are done, and how many there are."""
        return self._queue.counts() if self._queue else (0, 0)

    def obstacle(self) -> str:
        """Why the rater has no queue, if so."""
        return self._queue.obstacle() if self._queue else ""

    def number(self) -> int:
        """The open reading's place in the queue, from 1, or 0."""
        editor = self._workspace.editor
        return self._queue.position(editor.reading) if editor and self._queue else 0

    def _go_or_say(self, reading: Reading | None, otherwise: str) -> None:
        if reading is None:
            self._workspace.hint.emit(otherwise)
        else:
            self.go(reading)

    def _confirmed(self) -> bool:
        soonest_s, latest_s = _CONFIRM_WINDOW_S
        waited_s = monotonic() - self._asked_s
        if waited_s > latest_s:
            self._asked_s = monotonic()
        return soonest_s <= waited_s <= latest_s

    def _on_editor_changed(self) -> None:
        self._touched, self._asked_s = False, -_CONFIRM_WINDOW_S[1]
        if editor := self._workspace.editor:
            self._last = editor.reading
        self.moved.emit()

    def _on_edited(self) -> None:
        self._touched = True
        editor = self._workspace.editor
        if editor and self._last and editor.reading.state != self._last.state:
            self._last = editor.reading
            self.moved.emit()


def state_name(reading: Reading) -> str:
    is_sent_back = reading.state == State.OPEN and reading.finished_at
    return "sent back" if is_sent_back else STATE_NAMES[reading.state]


def patch_list(readings: list[Reading]) -> pd.DataFrame:
    """A rater's own list, indexed by position. It names no patch."""
    return pd.DataFrame(
        {
            "Patch": range(1, len(readings) + 1),
            "Cells": [each.cells for each in readings],
            "State": [state_name(each) for each in readings],
        }
    )
