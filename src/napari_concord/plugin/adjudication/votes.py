"""One cell's votes as bars, with who gave each answer."""

from collections.abc import Mapping
from typing import NamedTuple

from qtpy.QtCore import QRect, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_concord.adjudication.ballot import Ballot
from napari_concord.plugin.names import natural_order
from napari_concord.plugin.widgets.text import tooltip
from napari_concord.plugin.workspace import Workspace

_MOST_BARS = 4
_UNMARKED = "#8a8f98"
_BAR_ALPHA = 130  # light enough for the theme's own text colour, in either theme
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Bar(NamedTuple):
    answer: str
    colour: str
    names: list[str]

    @property
    def who(self) -> str:
        return ", ".join(filter(None, self.names))


class VoteBars(QWidget):
    """It keeps its height from cell to cell, so that the buttons below it stay still.

    With `tall`, the names get lines of their own.
    """

    def __init__(self, workspace: Workspace, *, tall: bool = False) -> None:
        super().__init__()
        self.bars: list[Bar] = []
        self._workspace, self._lines = workspace, 2 if tall else 1
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_votes(self, ballot: Ballot, row: int | None) -> None:
        name_of, known = self._workspace.rater_name, self._workspace.raters
        answers = ballot.answers(row).items()
        self.show_answers(
            ballot, {a: [name_of(r) for r in who if r in known] for a, who in answers}
        )

    def show_answers(self, ballot: Ballot, answers: Mapping[int, list[str]]) -> None:
        """A vote with an empty name is only counted."""
        self.bars = [
            Bar(
                ballot.answer_name(answer),
                ballot.classes[answer].colour if answer else _UNMARKED,
                sorted(names, key=natural_order),
            )
            for answer, names in answers.items()
        ]
        lines = (f"{bar.answer} ({len(bar.names)}): {bar.who}" for bar in self.bars)
        self.setToolTip(tooltip("\n".join(lines)))
        self.setAccessibleName(ballot.worded({a: len(names) for a, names in answers.items()}))
        self.updateGeometry()
        self.update()

    def clear(self) -> None:
        self.bars = []
        self.setToolTip("")
        self.setAccessibleName("")
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self._rows() * self._row_px())

    def paintEvent(self, event: QPaintEvent) -> None:
        bars, people = self.bars, sum(len(bar.names) for bar in self.bars)
        if len(bars) > self._rows():
            rest = bars[self._rows() - 1 :]
            names = [name for bar in rest for name in bar.names]
            bars = [*bars[: -len(rest)], Bar(f"{len(rest)} other answers", _UNMARKED, names)]
        painter = QPainter(self)
        for place, bar in enumerate(bars):
            box = QRect(0, place * self._row_px(), self.width(), self._row_px() - 2)
            colour = QColor(bar.colour)
            colour.setAlpha(_BAR_ALPHA)
            painter.fillRect(box, QColor(128, 128, 128, 30))
            width = round(box.width() * len(bar.names) / max(people, 1))
            painter.fillRect(QRect(box.left(), box.top(), width, box.height()), colour)
            self._write(painter, box.adjusted(5, 0, -3, 0), bar)
        painter.end()

    def _write(self, painter: QPainter, box: QRect, bar: Bar) -> None:
        def write(text: str, within: QRect, bold: bool) -> int:
            font = self.font()
            font.setBold(bold)
            painter.setFont(font)
            metrics = painter.fontMetrics()
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, within.width())
            painter.drawText(within, _LEFT, text)
            return metrics.horizontalAdvance(text)

        half = box.height() // 2 if self._lines > 1 else 0
        used = write(f"{len(bar.names)}  {bar.answer}", box.adjusted(0, 0, 0, -half), True)
        write(bar.who, box.adjusted(0 if half else used + 12, half, 0, 0), False)

    def _rows(self) -> int:
        return min(len(self._workspace.classes) + 1, _MOST_BARS)

    def _row_px(self) -> int:
        return self._lines * self.fontMetrics().height() + 7
