"""One section of the report, laid out for a narrow dock."""

from collections.abc import Collection, Sequence
from functools import partial
from textwrap import fill

import pandas as pd
from qtpy.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from napari_concord.analyses.base.result import Card, Chart, Finding, Gallery, Note, Part, Table
from napari_concord.analyses.base.words import Figures
from napari_concord.model.messages import for_window
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.review.chart_view import Charts, ChartView
from napari_concord.plugin.review.confusion import HINT, pair_at
from napari_concord.plugin.widgets.notices import WARNING_STYLE
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label

_MOST_ROWS = 12
_HEADING_CHARACTERS = 11
_PADDING_PX = 8
_BOLD = 1.1  # how much wider a flagged row's text may be
_CARD_PX = 160


class SectionView(QScrollArea):
    row_chosen = Signal(object)  # a table's row, as a Series
    case_chosen = Signal(object)  # a `SplitCase`
    pair_chosen = Signal(str, str)  # of a confusion table: the anchor's answer, and the raters'

    def __init__(self, context: WindowContext) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._context = context
        # Always there, or its coming and going would have the charts redrawn in turn.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.charts = Charts(context, self)
        self.show_parts([])

    def show_parts(self, parts: Sequence[Part]) -> None:
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(2, 2, 4, 2)
        for part in parts:
            for widget in self._widgets(part):
                layout.addWidget(widget)
        layout.addStretch()
        self.charts.follow(content.findChildren(ChartView))
        self.setWidget(content)

    def _widgets(self, part: Part) -> list[QWidget]:
        match part:
            case str():
                return _text(part)
            case Note():
                return _text(part.text, WARNING_STYLE if part.warning else "font-style: italic")
            case Finding():
                style = "font-weight: bold; " + (WARNING_STYLE if part.alert else "")
                evidence = "\n".join(for_window(line) for line in part.evidence if line)
                return [*_text(part.headline, style), *_text(evidence)]
            case Table() if len(part.frame):
                hint = _text("Click one to see it on the tissue." * bool(part.cases))
                hint += _text(HINT * part.confusion)
                return [*_text(part.caption, "font-weight: bold"), *hint, self._table(part)]
            case Chart():
                return [ChartView(part), *_text(part.caption, "font-style: italic")]
            case Gallery():
                return [*_text(part.caption), *map(_card, part.cards)]
        return []

    def _table(self, part: Table) -> FrameTable:
        frame = part.frame.reset_index(drop=True)
        for position, value in enumerate(frame.iloc[0]):
            if isinstance(value, Figures):
                frame.isetitem(position, frame.iloc[:, position].map(str))
        table = _compact_table(frame)
        table.setItemDelegate(_Flags(table, part.flagged))
        if part.confusion:
            table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
            table.clicked.connect(partial(self._on_count_clicked, table, list(frame.columns)))
        elif part.cases:
            table.chosen.connect(lambda position: self.case_chosen.emit(part.cases[position]))
        else:
            table.chosen.connect(lambda position: self.row_chosen.emit(frame.iloc[position]))
        return table

    def _on_count_clicked(self, table: FrameTable, answers: list[str], index: QModelIndex) -> None:
        if pair := pair_at(table, index):
            self.pair_chosen.emit(pair[0], answers[index.column()])  # its heading is wrapped


def _compact_table(frame: pd.DataFrame) -> FrameTable:
    """Headings wrap, so that a column is little wider than its figures."""
    table = FrameTable()
    headings = [fill(str(name), _HEADING_CHARACTERS, break_long_words=False) for name in frame]
    table.set_frame(frame.set_axis(headings, axis="columns"))
    table.horizontalHeader().setStretchLastSection(False)
    table.horizontalHeader().setMinimumSectionSize(1)
    metrics, row_px = table.fontMetrics(), table.verticalHeader().defaultSectionSize()
    for column, heading in enumerate(headings):
        cells = (table.model().index(row, column).data() for row in range(len(frame)))
        widest = max(map(metrics.horizontalAdvance, [*heading.split("\n"), *cells]))
        table.setColumnWidth(column, round(_BOLD * widest) + _PADDING_PX)
    heading_px = max(each.count("\n") for each in headings) * metrics.lineSpacing() + row_px
    # One more row leaves room for the scroll bar of a wide table.
    table.setFixedHeight(heading_px + (min(len(frame), _MOST_ROWS) + 1) * row_px + 4)
    return table


class _Flags(QStyledItemDelegate):
    """Rows that stand out are bold, however the table is sorted."""

    def __init__(self, table: FrameTable, flagged: Collection[int]) -> None:
        super().__init__(table)
        self._table, self._flagged = table, flagged

    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().initStyleOption(option, index)
        font = option.font
        font.setBold(self._table.frame.index[index.row()] in self._flagged)
        option.font = font


def _text(text: str, style: str = "") -> list[QWidget]:
    if not text:
        return []
    widget = label(for_window(text))
    widget.setStyleSheet(style)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return [widget]


def _card(card: Card) -> QWidget:
    holder, picture, pixmap = QWidget(), QLabel(), QPixmap()
    if card.jpeg and pixmap.loadFromData(card.jpeg):
        smooth = Qt.TransformationMode.SmoothTransformation
        picture.setPixmap(pixmap.scaledToWidth(_CARD_PX, smooth))
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(picture)
    layout.addWidget(label("\n".join([card.heading, *card.lines])), 1)
    return holder
