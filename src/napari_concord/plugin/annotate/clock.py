"""The time that a rater spends at work on a reading."""

from time import monotonic

from napari_concord.model.entities import State
from napari_concord.plugin.workspace import Workspace

IDLE_S = 30.0
"""A longer pause between two signs of life counts for nothing."""


class ActiveClock:
    """Adds the time between signs of life to the open reading."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._counting, self._last_s = False, 0.0
        self._restart()
        workspace.editor_changed.connect(self._restart)
        workspace.edited.connect(self._on_edited)

    def tick(self) -> None:
        now_s, editor = monotonic(), self._workspace.editor
        if editor and self._counting and now_s - self._last_s <= IDLE_S:
            editor.active_s += now_s - self._last_s
        self._last_s = now_s

    def _restart(self) -> None:
        """Looking back at finished work, or at a rater's as the lead, leaves its record alone."""
        editor = self._workspace.editor
        unfinished = editor is not None and editor.reading.state in (State.QUEUED, State.OPEN)
        self._counting = unfinished and not self._workspace.is_lead
        self._last_s = monotonic()

    def _on_edited(self) -> None:
        self.tick()
        self._counting = True
