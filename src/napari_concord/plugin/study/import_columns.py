"""The import dialog's Columns tab: a table's first rows, and which column holds what."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QGridLayout, QLineEdit, QVBoxLayout, QWidget

from napari_concord.formats.any_table import VOTES
from napari_concord.formats.column_guesses import guessed_columns, stated_units
from napari_concord.formats.tables import Head, header_key
from napari_concord.model.annotations import ColumnMapping
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label, tooltip

_ROLES = {"x": "x (across)", "y": "y (down)", "class": "Class", "rater": "Rater", "image": "Image"}
_UNITS = (("As in the file", None), ("Pixels", "px"), ("µm", "um"), ("mm", "mm"))
_ROWS_SHOWN = 8


class ColumnsForm(QWidget):
    """For files that are no table, it asks only for the units and the field of the class."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._own: dict[str, str] = {}  # the roles that the table's headers already name
        self._is_table = False
        self.roles = {role: fields.narrow_combo("") for role in _ROLES}
        self.votes = QLineEdit(placeholderText="such as Observer *")
        self.votes.setToolTip(
            tooltip("For a table with a column for each rater. * is any text; ; separates names.")
        )
        self.class_field = QLineEdit(placeholderText="if not the usual field")
        self.units, self.sheet = fields.choice(_UNITS), fields.narrow_combo("")
        self.rows = FrameTable()
        self.rows.setSortingEnabled(False)
        titled: list[tuple[str, QWidget]] = [
            (_ROLES[role], box) for role, box in self.roles.items()
        ]
        titled += [("Votes", self.votes), ("Class from", self.class_field)]
        titled += [("Units", self.units), ("Sheet", self.sheet)]
        self._labels = {widget: label(title) for title, widget in titled}
        self._grid, layout = QGridLayout(), QVBoxLayout(self)
        layout.addLayout(self._grid)
        layout.addWidget(self.rows, 1)
        layout.addStretch()
        for column in (1, 3):
            self._grid.setColumnStretch(column, 1)
        for text in self._labels.values():
            text.setFixedWidth(70)
        for box in (*self.roles.values(), self.units, self.sheet):
            box.activated.connect(lambda _: self.changed.emit())
        for edit in (self.votes, self.class_field):
            edit.textEdited.connect(lambda _: self.changed.emit())
        self._arrange([self.class_field, self.units])

    @property
    def lacks_axes(self) -> bool:
        return self._is_table and not all(self.roles[axis].currentData() for axis in "xy")

    def fill(self, found: tuple[Head, ColumnMapping] | None) -> bool:
        """Offer a table's columns. Returns whether the user should look at what is proposed."""
        self._is_table = found is not None
        if found is None:
            self._own = {}
            self._arrange([self.class_field, self.units])
            return False
        head, earlier = found
        self._own = {header_key(n): n.strip() for n in head.names if header_key(n) in _ROLES}
        proposed = dict(earlier.columns) or self._guesses(head)
        items = _items(head)
        for role, box in self.roles.items():
            none = (
                [] if role in self._own else [("Choose…" if role in ("x", "y") else "None", None)]
            )
            wanted = header_key(str(proposed.get(role) or self._own.get(role, "")))
            current = next((value for _, value in items if header_key(value) == wanted), None)
            fields.fill_combo(box, [*none, *items], current)
        votes = proposed.get(VOTES, ())
        self.votes.setText(votes if isinstance(votes, str) else "; ".join(votes))
        if units := earlier.units or stated_units(self.roles["x"].currentText()):
            self.units.setCurrentIndex(self.units.findData(units))
        sheets = [("Choose…", None), *((name, name) for name in head.sheets)]
        fields.fill_combo(self.sheet, sheets, self.sheet.currentData())
        rows = [row for row in head.rows if any(row)][:_ROWS_SHOWN]
        cells = pd.DataFrame(rows, dtype=object).reindex(columns=range(len(items))).fillna("")
        self.rows.set_frame(cells.set_axis([text for text, _ in items], axis=1))
        has_sheets = len(head.sheets) > 1
        self._arrange([*self.roles.values(), self.votes, self.units, *[self.sheet] * has_sheets])
        return bool(proposed) or has_sheets or self.lacks_axes

    def answers(self) -> dict[str, Any]:
        """As fields of `ReadOptions`."""
        chosen: dict[str, Any] = {"class": self.class_field.text().strip()}
        if self._is_table:
            chosen = {role: box.currentData() for role, box in self.roles.items()}
            chosen[VOTES] = [name for name in map(str.strip, self.votes.text().split(";")) if name]
        columns = {
            role: name for role, name in chosen.items() if name and name != self._own.get(role)
        }
        sheet = self.sheet.currentData() if self._is_table else None
        return {"columns": columns, "units": self.units.currentData(), "sheet": sheet}

    def _guesses(self, head: Head) -> dict[str, Any]:
        """A table that has our x, y and class needs none."""
        if {"x", "y", "class"} <= self._own.keys():
            return {}
        return {role: name for role, name in guessed_columns(head).items() if role not in self._own}

    def _arrange(self, shown: Sequence[QWidget]) -> None:
        for widget, text in self._labels.items():
            for each in (widget, text):
                self._grid.removeWidget(each)
                each.hide()
        for place, widget in enumerate(shown):
            row, column = divmod(place, 2)
            for offset, each in enumerate((self._labels[widget], widget)):
                self._grid.addWidget(each, row, 2 * column + offset)
                each.show()
        self.rows.setVisible(self._is_table)


def _items(head: Head) -> list[tuple[str, str]]:
    """Each column's title, and what names it: its header if that is enough, or else its number."""
    uses = Counter(map(header_key, head.names))
    return [
        (name.strip(), name.strip())
        if head.has_header and header_key(name) and uses[header_key(name)] == 1
        else (f"Column {number}", str(number))
        for number, name in enumerate(head.names, start=1)
    ]
