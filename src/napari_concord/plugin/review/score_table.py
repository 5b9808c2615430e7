"""A table of figures whose columns fit a narrow dock."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QSizePolicy

from napari_concord.plugin.widgets.table import FrameTable

_PADDING_PX = 8
_FEWEST_ROWS = 3
_UNLIMITED_PX = 100_000
_LEAST_NAME, _LONGEST_NAME = "x" * 12, "x" * 17
_WIDEST_VALUES = {"95%": "≈0.00–0.00", "n": "000", "κ": "-0.000", "κ all": "-0.000"}


class ScoreTable(FrameTable):
    """Figures take what they need, then the names in the first column, then long headings."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.limit_rows(None)
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.horizontalHeader().setMinimumSectionSize(_PADDING_PX)

    def set_frame(
        self,
        frame: pd.DataFrame,
        reasons: pd.DataFrame | None = None,
        header_tips: Mapping[str, str] | None = None,
    ) -> None:
        refit = len(frame) != len(self.frame) or not frame.columns.equals(self.frame.columns)
        super().set_frame(frame, reasons, header_tips)
        if refit:
            self._fit()

    def limit_rows(self, rows: int | None) -> None:
        """Be no taller than so many rows need, or with None take the room that there is."""
        row_px = self.verticalHeader().defaultSectionSize()
        frame_px = row_px + _PADDING_PX + self.horizontalScrollBar().sizeHint().height()
        self.setMinimumHeight(min(rows or _FEWEST_ROWS, _FEWEST_ROWS) * row_px + frame_px)
        self.setMaximumHeight(rows * row_px + frame_px if rows else _UNLIMITED_PX)

    def neighbour(self, by: int) -> Any:
        """The key of the row after or before the marked one, in the order shown; else None."""
        keys = self.frame.index.tolist()
        if self.current not in keys:
            return keys[0] if keys else None
        return keys[(keys.index(self.current) + by) % len(keys)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if self.frame.empty:
            return

        def width_of(text: str) -> int:
            return self.fontMetrics().horizontalAdvance(text) + _PADDING_PX

        headings = self.frame.columns[1:]
        widths = np.array([width_of(_WIDEST_VALUES.get(each, "0.000")) for each in headings])
        longest = min(width_of(max(self.frame.iloc[:, 0], key=len)), width_of(_LONGEST_NAME))
        room = self.viewport().width() - widths.sum()
        wanted = np.maximum([width_of(each) for each in headings] - widths, 0)
        share = np.clip((room - longest) / max(wanted.sum(), 1), 0, 1)
        widths += (wanted * share).astype(int)
        names = max(self.viewport().width() - widths.sum(), min(longest, width_of(_LEAST_NAME)))
        for column, width in enumerate([names, *widths]):
            self.setColumnWidth(column, int(width))
