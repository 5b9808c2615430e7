"""The scoreboard of the open study, kept up with edits here and readings finished elsewhere."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QObject, QTimer

from napari_concord.agreement.intervals import intervals
from napari_concord.model.entities import Reading
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress
from napari_concord.plugin.context import WindowContext
from napari_concord.store import Study
from napari_concord.store.scoreboard import Scoreboard, View

_POLL_MS = 500
_PAUSE_MS = 700  # after a click, before slow work may compete with the next one
_BEFORE_CANVAS = 20  # so that the study is read while the last one's layers are taken away
_LARGEST_AT_ONCE = 200_000  # points on a patch; more are rescored in a worker


class _Loaded(NamedTuple):
    board: Scoreboard
    pulse: object


class LiveScores(QObject):
    """One for each window. An annotator's window never has a board."""

    changed = Signal()  # `board` is another, or None
    refined = Signal()  # the same scores, now with `kappa_all` or `intervals`
    failed = Signal(str)  # there is no board for this view, and why

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.board: Scoreboard | None = None
        self.view = View()
        self.intervals: pd.DataFrame | None = None  # by rater's name
        self._workspace = workspace = context.workspace
        self._anchor_id: int | None = None
        self.pulse: object = None  # the study's, as of the board
        self._refined: Scoreboard | None = None
        self._bounded: object = None  # the readings that `intervals` are of
        self._behind = False  # the board lacks an edit that was too large to score at once
        self.loading, self._refining = context.job(report=False), context.job()
        self._polling, self._bounding = context.job(report=False), context.job()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._on_tick)
        self.loading.failed.connect(self._on_failed)
        self._polling.failed.connect(self._on_unreachable)
        workspace.opened.connect(self._on_opened, priority=_BEFORE_CANVAS)
        workspace.closing.connect(self._on_closing)
        workspace.structure_changed.connect(self._on_structure_changed)
        workspace.readings_changed.connect(self.reload)
        workspace.editor_changed.connect(self._on_editor_changed)
        workspace.edited.connect(self._on_edited)
        self._on_opened()

    @classmethod
    def of(cls, context: WindowContext) -> "LiveScores":
        """The window's live scores, made on first use."""
        return context.findChild(cls) or cls(context)

    @property
    def radius_um(self) -> float:
        return self.view.radius_um or self._workspace.settings.radius_um

    @property
    def terms(self) -> tuple[object, ...] | None:
        """The anchor, round, assistance and radius that the board is scored on."""
        return _terms(self.board) if self.board else None

    @property
    def is_refined(self) -> bool:
        """Whether the board has its `kappa_all`."""
        return self.board is self._refined

    @property
    def confirmed_anchor(self) -> str | None:
        anchor = self._workspace.raters.get(self._workspace.settings.anchor_id or -1)
        return anchor.name if anchor else None

    def set_view(self, **changes: Any) -> None:
        """Try another anchor, radius or round. The study's settings stay as they are."""
        self.view = replace(self.view, **changes)
        named = (r.id for r in self._workspace.raters.values() if r.name == self.view.anchor)
        self._anchor_id = next(named, None)
        self._refining.cancel()
        self._bounding.cancel()
        self.reload()

    def confirm(self) -> None:
        """Make the anchor and radius that are being tried the study's own."""
        if self._workspace.study is None or self.board is None:
            return
        chosen = self.board.selection
        anchor = chosen.anchor if chosen.anchor_rater >= 0 else None
        self._workspace.actions.configure(radius_um=self.radius_um, anchor=anchor)
        if anchor:
            self.view, self._anchor_id = replace(self.view, anchor=None), None
        self.view = replace(self.view, radius_um=None)
        self._workspace.refresh()

    def reload(self) -> None:
        study, editor = self._workspace.study, self._workspace.editor
        if study and self._workspace.is_lead:
            in_hand = (editor.reading, editor.points) if editor else None
            self._behind = False
            self.loading.start(partial(_load, study, self.view, self.board, in_hand), self._on_load)

    def _on_opened(self) -> None:
        anchor = self._workspace.anchor
        self.board = self.intervals = self._refined = None
        self.view = View()
        self.changed.emit()
        if self._workspace.study and self._workspace.is_lead:
            self.set_view(anchor=anchor.name if anchor else None)
            self._timer.start(_POLL_MS)

    def _on_closing(self) -> None:
        self._timer.stop()

    def _on_structure_changed(self) -> None:
        """The anchor that is being tried may have been renamed, or merged away."""
        if self._anchor_id is None:
            self.reload()
        else:
            anchor = self._workspace.raters.get(self._anchor_id)
            self.set_view(anchor=anchor.name if anchor else None)

    def _on_editor_changed(self) -> None:
        """An open reading counts only while it is in hand."""
        if self.board is not None and self.board.index.readings["provisional"].any():
            self.reload()
        self._follow_editor()

    def _on_edited(self) -> None:
        if self.board is not None:
            self._timer.start(_PAUSE_MS)
            self._follow_editor()

    def _follow_editor(self) -> None:
        board = self._with_edit(self.board) if self.board else None
        if board is not self.board:
            self.board = board
            self.changed.emit()

    def _with_edit(self, board: Scoreboard) -> Scoreboard:
        editor = self._workspace.editor
        row = board.patch_row(editor.reading.patch_id) if editor else None
        if editor is None or row is None:
            return board
        chosen = board.selection.patches.get(row)
        rows = [*chosen.others.tolist(), chosen.anchor] if chosen else []
        points = editor.reading.cells + sum(board.readings[r].cells for r in rows if r >= 0)
        if points <= _LARGEST_AT_ONCE:
            return board.with_edit(editor.reading, editor.points)
        self._behind = all(each.head != editor.reading.head for each in board.readings) and (
            editor.reading.state in ("open", "finished")
        )
        return board

    def _on_load(self, loaded: _Loaded) -> None:
        before, self.pulse = self.board, loaded.pulse
        board = loaded.board.with_cells_of(before) if before else loaded.board
        if before is None or _terms(before) != _terms(board):
            self.intervals = None
        self.board = self._with_edit(board)
        self.changed.emit()
        self._refine()

    def _on_failed(self, message: str) -> None:
        self.board = self.intervals = self._refined = None
        self.changed.emit()
        self.failed.emit(message)

    def _on_unreachable(self) -> None:
        """A load may have failed for the same reason, so load again once the study answers."""
        self.pulse = None

    def _on_tick(self) -> None:
        study = self._workspace.study
        if study is None:
            return
        self._timer.start(_POLL_MS)
        if not (self.loading.running or self._polling.running):
            self._polling.start(lambda _: study.pulse(), self._on_polled)
        self._refine()

    def _on_polled(self, pulse: object) -> None:
        if (pulse != self.pulse or self._behind) and not self.loading.running:
            self.pulse = pulse
            self.reload()

    def _refine(self) -> None:
        """Work in progress is left to finish: in a busy study a restart would never end.

        The intervals have a worker of their own, since a crowd's cells take far longer.
        """
        board = self.board
        if board is None:
            return
        if board.readings is not self._bounded and not self._bounding.running:
            self._bounding.start(lambda _: intervals(board.scores), partial(self._on_bounds, board))
        if board is not self._refined and not self._refining.running:
            self._refined = None
            self._refining.start(board.with_cells, partial(self._on_cells, board))

    def _on_bounds(self, start: Scoreboard, bounds: pd.DataFrame) -> None:
        if self.board and _terms(self.board) == _terms(start):
            self.intervals, self._bounded = bounds.set_index("rater"), start.readings
            self.refined.emit()

    def _on_cells(self, start: Scoreboard, board: Scoreboard) -> None:
        if self.board is start:
            self.board = self._refined = board
        elif self.board:
            self.board = self.board.with_cells_of(board)
        self.refined.emit()


def _terms(board: Scoreboard) -> tuple[object, ...]:
    """What intervals must share with a board to stand beside its scores until the next come."""
    chosen = board.selection
    return chosen.anchor, chosen.round, chosen.assisted, board.radius_um


def _load(
    study: Study,
    view: View,
    previous: Scoreboard | None,
    in_hand: tuple[Reading, Points] | None,
    progress: Progress,
) -> _Loaded:
    pulse = study.pulse()  # first, so that a reading finished during the load is not missed
    board = Scoreboard.load(study, view, previous, progress)
    return _Loaded(board.with_edit(*in_hand) if in_hand else board, pulse)
