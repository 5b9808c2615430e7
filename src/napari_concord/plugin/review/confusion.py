"""The live confusion table. A click on a count opens those cells in the gallery."""

from functools import partial

import pandas as pd
from qtpy.QtCore import QModelIndex, Qt, Signal
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QAbstractItemView, QCheckBox, QSizePolicy, QWidget

from napari_concord.agreement.mistakes import Mistakes, split_mistakes
from napari_concord.model.progress import Progress
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label, row, stack_in, tooltip
from napari_concord.store.scoreboard import Scoreboard

HINT = "Click a count to see those cells."

_PADDING_PX = 10


class ConfusionTable(QWidget):
    """It is computed only while it can be seen."""

    pair_chosen = Signal(str, str, object)  # the anchor's answer, the rater's, and who or None

    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self._live, self._job = live, context.job()
        self._rater: str | None = None
        self._board: Scoreboard | None = None  # that the counts are of, or are on their way for
        self._mistakes: Mistakes | None = None
        self.table = FrameTable()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setCursor(Qt.CursorShape.PointingHandCursor)
        self.table.horizontalHeader().setSectionsClickable(False)
        self.table.clicked.connect(self._on_clicked)
        self.alone = QCheckBox("Only this rater", focusPolicy=Qt.FocusPolicy.NoFocus)
        self.alone.setToolTip(tooltip("Count only the rater who is chosen above."))
        self.alone.toggled.connect(lambda _: self._fill())
        hint = label(HINT)
        hint.setWordWrap(False)
        footing = row(hint, self.alone)
        footing.layout().setStretch(0, 1)
        stack_in(self, self.table, footing).setSpacing(1)
        live.changed.connect(self._follow)

    def set_rater(self, rater: str | None) -> None:
        self._rater = rater
        self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        board = self._live.board
        if board is None:
            self._job.cancel()
            self._board = None
            self._on_counted(None)
        elif board is not self._board and self.isVisible():
            self._board = board
            self._job.start(partial(_count, board), self._on_counted)

    def _on_counted(self, mistakes: Mistakes | None) -> None:
        self._mistakes = mistakes
        self._fill()

    def _whose(self) -> str | None:
        known = self._mistakes.rater_names if self._mistakes else []
        return self._rater if self.alone.isChecked() and self._rater in known else None

    def _fill(self) -> None:
        if self._mistakes is None or not self._mistakes.rater_names:
            self.table.set_frame(pd.DataFrame())
            return
        counts = self._mistakes.confusion(self._whose()).astype(object)
        counts.iloc[-1, -1] = None
        frame = counts.reset_index(names=["Anchor ↓ Raters →"], allow_duplicates=True)
        self.table.set_frame(frame)
        width_of = self.table.fontMetrics().horizontalAdvance
        for column, heading in enumerate(frame.columns):
            widest_px = max(width_of(str(each)) for each in (heading, *frame.iloc[:, column]))
            self.table.setColumnWidth(column, widest_px + _PADDING_PX)

    def _on_clicked(self, index: QModelIndex) -> None:
        if pair := pair_at(self.table, index):
            self.pair_chosen.emit(*pair, self._whose())


def pair_at(table: FrameTable, index: QModelIndex) -> tuple[str, str] | None:
    """The row's answer and the column's, where there is a count."""
    frame, line, column = table.frame, index.row(), index.column()
    if column < 1 or pd.isna(frame.iat[line, column]):
        return None
    return str(frame.iat[line, 0]), str(frame.columns[column])


def _count(board: Scoreboard, progress: Progress) -> Mistakes:
    return split_mistakes(board.reading_set(), board.scores, progress)
