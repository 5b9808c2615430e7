"""What qualifies the figures beside it."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QWidget

from napari_concord.plugin.widgets.text import button, label, stack_in, tooltip

WARNING_STYLE = "color: #2b2100; background: #ffe9a8; padding: 1px 4px"
_NOTICE_LINES = 3


class Notices(QWidget):
    """Shows as many whole notices as fit in a few lines, and the rest on a click.

    It takes no room while there is nothing to say.
    """

    def __init__(self) -> None:
        super().__init__()
        self._notices: list[str] = []
        self.text, self._ruler = label(), label()
        self._ruler.setParent(self)
        self._ruler.hide()
        for each in (self.text, self._ruler):
            each.setAlignment(Qt.AlignmentFlag.AlignTop)
            each.setStyleSheet(WARNING_STYLE)
        self.more = button("", self._fit)
        self.more.setCheckable(True)
        self.more.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.more.setStyleSheet(f"{WARNING_STYLE}; font-weight: bold; border-radius: 0")
        stack_in(self, self.text, self.more).setSpacing(0)
        self.hide()

    def say(self, notices: Sequence[str]) -> None:
        lines = [f"• {notice}" if len(notices) > 1 else str(notice) for notice in notices]
        if lines != self._notices:
            self._notices = lines
            self.text.setText("\n".join(lines))
            self.text.setToolTip(tooltip(self.text.text()))
            self.setVisible(bool(lines))
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit()

    def _fit(self) -> None:
        most_px = _NOTICE_LINES * self.fontMetrics().lineSpacing() + 4
        most_px = max(most_px, self.window().height() // 12)
        count, fitting = len(self._notices), 1
        while fitting < count and self._height_of(fitting + 1) <= most_px:
            fitting += 1
        is_open = self.more.isChecked()
        self.text.setFixedHeight(self._height_of(count if is_open else fitting))
        self.more.setVisible(fitting < count)
        self.more.setText("Fewer ▴" if is_open else f"{count - fitting:,} more ▾")

    def _height_of(self, count: int) -> int:
        self._ruler.ensurePolished()
        self._ruler.setText("\n".join(self._notices[:count]))
        return max(self._ruler.heightForWidth(self.width()), 0)
