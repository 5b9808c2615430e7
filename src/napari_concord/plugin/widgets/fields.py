"""The fields that the docks' forms share."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QTabWidget,
    QWidget,
)

from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import DEFAULT_RADIUS_UM, MAX_RADIUS_UM, checked_mpp
from napari_concord.plugin.names import natural_order
from napari_concord.plugin.widgets.text import button, tooltip
from napari_concord.plugin.workspace import Workspace
from napari_concord.store.postgres import url_with

NO_SET = "no set"


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


def ignore_wheel(*widgets: QWidget) -> None:
    """For fields that are saved at once: scrolling past one must not change the study."""
    for widget in widgets:
        widget.installEventFilter(_WheelGuard(widget))


def text_area(placeholder: str = "", lines: int = 0) -> QPlainTextEdit:
    area = QPlainTextEdit(placeholderText=placeholder, tabChangesFocus=True)
    area.setStyleSheet("QPlainTextEdit { border: 1px solid gray }")  # napari's themes draw none
    if lines:
        # With a height alone, a form would let the next row lie over it.
        area.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        area.setFixedHeight(lines * area.fontMetrics().lineSpacing())
    return area


def form_layout(parent: QWidget | None = None) -> QFormLayout:
    layout = QFormLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def tabs() -> QTabWidget:
    """With tabs so narrow that seven fit a dock."""
    widget = QTabWidget()
    widget.tabBar().setStyleSheet("QTabBar::tab { padding: 3px 3px }")
    return widget


def narrow_combo(tip: str) -> QComboBox:
    """A list that a long name cannot widen."""
    box = QComboBox(toolTip=tooltip(tip), minimumContentsLength=6, maxVisibleItems=20)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def fill_combo(box: QComboBox, items: Sequence[tuple[str, object]], current: object) -> None:
    """Items are (text, value). An unchanged list is left alone, since it may be open."""
    if list(items) != [(box.itemText(at), box.itemData(at)) for at in range(box.count())]:
        box.clear()
        for text, value in items:
            box.addItem(text, value)
    values = [value for _, value in items]
    box.setCurrentIndex(values.index(current) if current in values else 0)


def choice(items: Iterable[tuple[str, object]], tip: str = "") -> QComboBox:
    """A list of (text, value), with the first chosen."""
    box = narrow_combo(tip)
    for text, value in items:
        box.addItem(text, value)
    return box


def radius_field() -> QDoubleSpinBox:
    box = QDoubleSpinBox(suffix=" µm", decimals=1, keyboardTracking=False)
    box.setRange(0.1, MAX_RADIUS_UM)
    box.setValue(DEFAULT_RADIUS_UM)
    box.setToolTip(tooltip("The radius: how far apart two points may be and mark the same cell."))
    return box


def set_choice() -> QComboBox:
    return choice([(NO_SET, None), *((each.value, each.value) for each in PatchSet)])


def chosen_set(box: QComboBox) -> PatchSet | None:
    return PatchSet(box.currentData()) if box.currentData() else None


def rater_items(workspace: Workspace) -> list[tuple[str, int]]:
    """(name as shown, id), in the order of the names."""
    items = [(workspace.rater_name(rater_id), rater_id) for rater_id in workspace.raters]
    return sorted(items, key=lambda item: natural_order(item[0]))


def typed_number(typed: str, what: str, example: str) -> float | None:
    """None if nothing is typed. A decimal comma is understood."""
    text = typed.strip().replace(",", ".")
    if text and not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise ConcordError(f"The {what} '{typed}' must be a number, such as {example}.")
    return float(text) if text else None


class PixelSizeField(QLineEdit):
    """Starts empty, since a default would be a guess."""

    def __init__(self, placeholder: str = "µm per pixel") -> None:
        super().__init__(placeholderText=placeholder)

    def value(self) -> float | None:
        return typed_number(self.text(), "pixel size", "0.25")

    def required(self) -> float:
        return checked_mpp(self.value(), "The image")


class PathField(QWidget):
    """A path that is typed, or that `browse` returns."""

    def __init__(self, browse: Callable[[], Path | None], missing: str) -> None:
        super().__init__()
        self._browse, self._missing = browse, missing
        self.edit = QLineEdit()
        self.browse = button("Browse…", self._on_browse)
        self.browse.setAutoDefault(False)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.edit)
        layout.addWidget(self.browse)

    def path(self) -> Path:
        if not (text := self.edit.text().strip()):
            raise ConcordError(self._missing)
        return Path(text).expanduser().absolute()

    def _on_browse(self) -> None:
        if path := self._browse():
            self.edit.setText(str(path))


class ServerFields:
    """A PostgreSQL URL, with the password apart so that it is never on screen."""

    def __init__(self, form: QFormLayout) -> None:
        self.address = QLineEdit(placeholderText="postgresql://user@host/database")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.password.setPlaceholderText("if the server asks for one; it is not stored")
        form.addRow("URL", self.address)
        form.addRow("Password", self.password)

    def url(self) -> str:
        return url_with(self.address.text(), self.password.text())
