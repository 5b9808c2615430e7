"""What qualifies the figures beside it."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QFrame, QScrollArea

from napari_concord.plugin.widgets.text import label, tooltip

WARNING_STYLE = "color: #2b2100; background: #ffe9a8; padding: 1px 4px"
_NOTICE_LINES = 3


class Notices(QScrollArea):
    """Takes a few lines at most, and none while there is nothing to say."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.text = label()
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setStyleSheet(WARNING_STYLE)
        self.setWidget(self.text)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    def say(self, notices: Sequence[str]) -> None:
        many = len(notices) > 1
        text = "\n".join(
            f"({number} of {len(notices)}) {notice}" if many else notice
            for number, notice in enumerate(notices, 1)
        )
        if text != self.text.text():
            self.text.setText(text)
            self.text.setToolTip(tooltip(text))
            self.setVisible(bool(text))
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        most = _NOTICE_LINES * self.fontMetrics().lineSpacing() + 4
        most = max(most, self.window().height() // 12)
        self.setFixedHeight(min(max(self.text.heightForWidth(self.width()), 0), most))
