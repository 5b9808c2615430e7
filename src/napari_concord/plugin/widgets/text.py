"""Labels, buttons and tooltips in which users' text stays text."""

import html
from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from qtpy.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QElidingLabel

MAIN_BUTTON_STYLE = "background: #1668c7; color: white; font-weight: bold; padding: 8px"
"""For the one button that leads on. It reads the same in either theme."""


def label(text: str = "", *, bold: bool = False) -> QLabel:
    """A wrapping label that never reads markup, and that a long name cannot widen."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    widget.setMinimumWidth(1)
    if bold:
        widget.setStyleSheet("font-weight: bold")
    return widget


def line_label(*, bold: bool = True) -> QElidingLabel:
    """One line that ends in "…" where it does not fit."""
    widget = QElidingLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    if bold:
        widget.setStyleSheet("font-weight: bold")
    return widget


def path_label(path: str | Path = "") -> QElidingLabel:
    """One line that loses its middle, since paths and names often differ only at the end."""
    widget = line_label(bold=False)
    widget.setElideMode(Qt.TextElideMode.ElideMiddle)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    widget.setText(str(path))
    widget.setToolTip(tooltip(str(path)))
    return widget


def tooltip(text: str) -> str:
    """Text for `setToolTip`, which would otherwise guess whether it is markup."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def caption(text: str) -> str:
    """Text for a button, tab or menu, where a lone & would vanish."""
    return text.replace("&", "&&")


def button(text: str, on_click: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(caption(text), toolTip=tooltip(tip))
    widget.clicked.connect(lambda: on_click())
    return widget


class Row(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._layout = QHBoxLayout(self)

    def layout(self) -> QHBoxLayout:
        return self._layout


def row(*widgets: QWidget) -> Row:
    holder = Row()
    holder.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
    layout = holder.layout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def stack_in(holder: QWidget, *widgets: QWidget) -> QVBoxLayout:
    """Lay widgets out in `holder`, one below another and with no margin."""
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def clear_layout(layout: QLayout) -> None:
    """Take out and delete a layout's widgets."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def ring(colour: str) -> QIcon:
    """A class's marker, for buttons and lists."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colour), 7))
    painter.drawEllipse(5, 5, 22, 22)
    painter.end()
    return QIcon(pixmap)


def confirm(parent: QWidget, question: str, yes: str) -> bool:
    """Ask before doing something. Return and Escape both decline."""
    box = QMessageBox(QMessageBox.Icon.Question, "Concord", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    accept = box.addButton(caption(yes), QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is accept
