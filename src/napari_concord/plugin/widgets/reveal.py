"""Scrolling to what has just appeared, which on a short screen may be below the edge."""

from qtpy.QtCore import QPoint, QTimer
from qtpy.QtWidgets import QScrollArea, QWidget

_LAYOUT_MS = 50  # each nested layout takes a turn of the event loop to make room


def reveal(widget: QWidget) -> None:
    """Show as much of the widget as fits, from its top."""

    def scroll() -> None:
        area = widget.parentWidget()
        while area is not None and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if area is not None and widget.isVisible() and (content := area.widget()):
            top = widget.mapTo(content, QPoint())
            for y_px in (top.y() + widget.height(), top.y()):
                area.ensureVisible(top.x(), y_px, 0, 0)
        timer.deleteLater()

    if widget.window().isVisible():
        timer = QTimer(widget, singleShot=True)  # so that it goes with the widget
        timer.timeout.connect(scroll)
        timer.start(_LAYOUT_MS)
