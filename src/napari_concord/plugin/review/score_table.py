"""A table of figures whose columns fit a narrow dock."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QSizePolicy

from napari_concord.plugin.widgets.table import FrameTable

_PADDING_PX = 10
_FEWEST_ROWS = 3
_UNLIMITED_PX = 100_000
_LEAST_NAME, _LONGEST_HEADING = "x" * 12, "x" * 14
_WIDEST_VALUES = {"95%": "≈0.00–0.00", "n": "000", "Cells": "0000"}


class ScoreTable(FrameTable):
    """Figures take what they need, and the names in the first column all that is left."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.limit_rows(None)
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().setMinimumSectionSize(_PADDING_PX)

    def set_frame(
        self,
        frame: pd.DataFrame,
        reasons: pd.DataFrame | None = None,
        header_tips: Mapping[str, str] | None = None,
    ) -> None:
        refit = self.frame.empty or not frame.columns.equals(self.frame.columns)
        super().set_frame(frame, reasons, header_tips)
        if refit:
            self._fit()

    def limit_rows(self, rows: int | None) -> None:
        """Be just tall enough for so many rows, or with None take the room that there is."""
        row_px = self.verticalHeader().defaultSectionSize()
        self.setMinimumHeight(((rows or _FEWEST_ROWS) + 1) * row_px + _PADDING_PX)
        self.setMaximumHeight(self.minimumHeight() if rows else _UNLIMITED_PX)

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
        width_of = self.fontMetrics().horizontalAdvance
        widths = [
            _PADDING_PX
            + max(
                width_of(_WIDEST_VALUES.get(heading, "-0.000")),
                min(width_of(heading), width_of(_LONGEST_HEADING)),
            )
            for heading in self.frame.columns[1:]
        ]
        names = max(self.viewport().width() - sum(widths), width_of(_LEAST_NAME))
        for column, width in enumerate([names, *widths]):
            self.setColumnWidth(column, width)
