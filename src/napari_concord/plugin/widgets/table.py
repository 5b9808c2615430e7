"""A sortable table that shows a DataFrame."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from qtpy.QtWidgets import (
    QAbstractItemView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from napari_concord.plugin.widgets.long_names import shortened
from napari_concord.plugin.widgets.text import tooltip

_ROLE = Qt.ItemDataRole
_ROOT = QModelIndex()
_Index = QModelIndex | QPersistentModelIndex
_WIDEST_COLUMN_PX = 150
_NAME_COLUMNS = ("patch", "image", "slide")
_CELL_PADDING_PX = 14


class _Model(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.frame = pd.DataFrame()
        self.cells = self.frame.to_numpy(dtype=object)
        self.reasons: pd.DataFrame | None = None
        self.header_tips: Mapping[str, str] = {}
        self._names: dict[int, list[str]] = {}

    def names_in(self, column: int) -> list[str]:
        """Sorted, and made only when a name does not fit."""
        if column not in self._names:
            self._names[column] = sorted({str(each) for each in self.cells[:, column]})
        return self._names[column]

    def show(self, frame: pd.DataFrame) -> None:
        """Rows that only change their values keep the scroll position."""
        reshaped = len(frame) != len(self.frame) or not frame.columns.equals(self.frame.columns)
        if reshaped:
            self.beginResetModel()
        before, self.frame, self.cells = self.cells, frame, frame.to_numpy(dtype=object, copy=True)
        self.cells[pd.isna(self.cells)] = None  # which, unlike NaN, equals itself
        self._names = {}
        if reshaped:
            self.endResetModel()
        elif rows := np.flatnonzero((before != self.cells).any(axis=1)).tolist():
            first, last = self.index(rows[0], 0), self.index(rows[-1], frame.shape[1] - 1)
            self.dataChanged.emit(first, last, [])

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return self.cells.shape[0]

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return self.cells.shape[1]

    def headerData(self, section: int, side: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if side != Qt.Orientation.Horizontal or section >= self.columnCount():
            return None
        if role == _ROLE.DisplayRole:
            return str(self.frame.columns[section])
        if role == _ROLE.ToolTipRole:
            name = str(self.frame.columns[section])
            return tooltip(self.header_tips.get(name, name))
        return None

    def data(self, index: _Index, role: int = _ROLE.DisplayRole) -> Any:
        value = self.cells[index.row(), index.column()]
        if role == _ROLE.DisplayRole:
            return _text(value)
        if role == _ROLE.ToolTipRole:
            return tooltip(self._reason(index) or _text(value))
        if role == _ROLE.TextAlignmentRole and not isinstance(value, str):
            return (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value
        return None

    def _reason(self, index: _Index) -> str:
        key, column = self.frame.index[index.row()], self.frame.columns[index.column()]
        if self.reasons is None or column not in self.reasons:
            return ""
        reason = self.reasons[column].get(key)
        return reason if isinstance(reason, str) else ""


def _text(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.3f}" if isinstance(value, float | np.floating) else str(value)


class _NameDelegate(QStyledItemDelegate):
    def __init__(self, table: QTableView, model: _Model) -> None:
        super().__init__(table)
        self._model = model

    def initStyleOption(self, option: QStyleOptionViewItem, index: _Index) -> None:
        super().initStyleOption(option, index)
        room_px, width_of = (
            option.rect.width() - _CELL_PADDING_PX,
            option.fontMetrics.horizontalAdvance,
        )
        if 0 < room_px < width_of(option.text):
            names = self._model.names_in(index.column())
            option.text = shortened(option.text, names, lambda text: width_of(text) <= room_px)

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        """Of the whole name, whatever room it has now."""
        unbounded = QStyleOptionViewItem(option)
        unbounded.rect = QRect()
        return super().sizeHint(unbounded, index)


class FrameTable(QTableView):
    """The frame's index names the rows and is not shown. Undefined is a dash, and sorts last."""

    chosen = Signal(object)  # the index value of the row that the user picked

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self._names = _NameDelegate(self, self._model)
        self._frame = pd.DataFrame()
        self._current: Hashable | None = None
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names often differ only at the end
        self.setAutoScroll(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setResizeContentsPrecision(30)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(lambda *_: self._arrange())
        self.clicked.connect(self._on_picked)
        self.activated.connect(self._on_picked)

    @property
    def frame(self) -> pd.DataFrame:
        """The rows in the order shown."""
        return self._model.frame

    @property
    def current(self) -> Hashable | None:
        """The index value of the marked row."""
        return self._current

    def set_frame(
        self,
        frame: pd.DataFrame,
        reasons: pd.DataFrame | None = None,
        header_tips: Mapping[str, str] | None = None,
    ) -> None:
        """Show new values, in the user's sort order. `reasons` holds tooltips for any cells."""
        resize = self._frame.empty or not frame.columns.equals(self._frame.columns)
        self._frame, self._model.reasons = frame, reasons
        self._model.header_tips = header_tips or {}
        self._arrange()
        if resize:
            for column, name in enumerate(frame.columns):
                is_name = str(name).lower() in _NAME_COLUMNS
                self.setItemDelegateForColumn(
                    column, self._names if is_name else self.itemDelegate()
                )
            self.resizeColumnsToContents()
            for column in range(frame.shape[1]):
                self.setColumnWidth(column, min(self.columnWidth(column), _WIDEST_COLUMN_PX))

    def select(self, key: Hashable | None) -> None:
        """Mark a row and bring it into view, without emitting `chosen`."""
        self._current = key
        self._mark()
        for index in self.selectionModel().selectedRows():
            self.scrollTo(index)

    def _arrange(self) -> None:
        frame, header = self._frame, self.horizontalHeader()
        if 0 <= header.sortIndicatorSection() < frame.shape[1]:
            column = frame.iloc[:, header.sortIndicatorSection()].reset_index(drop=True)
            ascending = header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
            frame = frame.iloc[column.sort_values(ascending=ascending, kind="stable").index]
        self._model.show(frame)
        self._mark()

    def _mark(self) -> None:
        if self._current is not None and self._current in self.frame.index:
            self.selectRow(self.frame.index.get_loc(self._current))
        else:
            self.clearSelection()

    def _on_picked(self, index: QModelIndex) -> None:
        self._current = self.frame.index[index.row() : index.row() + 1].tolist()[0]
        self.chosen.emit(self._current)
