"""Messages across the top of the canvas, where the eyes already are."""

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QLabel, QWidget

_HINT_MS, _HINT_MS_PER_CHARACTER = 4000, 45  # a long one stays until it can have been read
_MOST_NOTICES = 5  # at a time; a click brings the next
_STYLE = "color: white; background: {}; padding: 6px 10px; border-radius: 4px"


class Banner(QLabel):
    """A hint fades by itself. A problem stays until it is clicked or cleared, an outage until
    it is over, and a notice until it is clicked.
    """

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._notices: list[str] = []
        self._canvas = canvas
        self._problem = self._outage = ""
        self._timer = QTimer(self, singleShot=True, interval=_HINT_MS)
        self._timer.timeout.connect(self._show_problem)
        canvas.installEventFilter(self)
        self.hide()

    def hint(self, text: str) -> None:
        """An empty text ends it early."""
        if text:
            self._show(text, "#33404d", clickable=False)
            self._timer.start(max(_HINT_MS, _HINT_MS_PER_CHARACTER * len(text)))
        else:
            self._show_problem()

    def problem(self, text: str) -> None:
        """An empty text clears it."""
        if text or self._problem:
            self._problem = text
            self._timer.stop()
            self._show_problem()

    def outage(self, text: str) -> None:
        """An empty text ends it, and with it the problems that it caused."""
        if text != self._outage:
            self._outage, self._problem = text, ""
            self._show_problem()

    def notify(self, notices: list[str]) -> None:
        self._notices = list(dict.fromkeys([*self._notices, *notices]))
        self._timer.stop()
        self._show_problem()

    def forget_notices(self) -> None:
        self._notices = []
        self._show_problem()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:
            if not self._problem:
                del self._notices[:_MOST_NOTICES]
            self._problem = ""
            self._show_problem()
            return True
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show_problem(self) -> None:
        if self._problem:
            self._show(self._problem, "#a8231b", clickable=True)
        elif self._outage or not self._notices:
            self._show(self._outage, "#8a5a00", clickable=False)
        else:
            shown, rest = self._notices[:_MOST_NOTICES], len(self._notices) - _MOST_NOTICES
            more = f"Click for {rest:,} more." if rest > 0 else "Click to close."
            self._show("\n".join([*shown, more]), "#8a5a00", clickable=True)

    def _show(self, text: str, colour: str, clickable: bool) -> None:
        self.setText(text)
        self.setVisible(bool(text))
        if text:
            self.setStyleSheet(_STYLE.format(colour))
            self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not clickable)
            self.raise_()
            self._place()

    def _place(self) -> None:
        room = self._canvas.width()
        width = min(room - 16, self.fontMetrics().horizontalAdvance(self.text()) + 40)
        self.setGeometry((room - width) // 2, 8, width, self.heightForWidth(width))
