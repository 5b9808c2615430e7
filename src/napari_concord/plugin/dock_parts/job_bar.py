"""A job with its progress bar and Cancel button, and what came of it."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from qtpy.QtCore import QSizeF, QTimer
from qtpy.QtWidgets import QProgressBar, QTextEdit, QWidget

from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.widgets.text import button, label, row, stack_in

T = TypeVar("T")

_STEPS = 1000
_MOST_LINES = 7
_STYLE = "QTextEdit {{ border: none; border-left: 4px solid {}; border-radius: 0; padding: 0 }}"
_NEWS, _QUESTION, _PROBLEM = "#2e9e5b", "#e09a00", "#e0453a"


class JobBar(QWidget):
    """Takes no room until there is something to say. A long message scrolls, and can be copied.

    Notices follow the message. If the bar's dialog has closed by then, they go across the canvas.
    """

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._lines: list[str] = []
        self._colour = _NEWS
        self.job = context.job(report=False)
        self._doing, self._bar = label(), QProgressBar(textVisible=False, maximum=_STEPS)
        # Seconds, and not a busy bar: each of its frames draws the whole window again, which with
        # no graphics card takes more time than the job.
        self._clock, self._title, self._began_s = QTimer(self, interval=1000), "", 0.0
        self._clock.timeout.connect(self._on_tick)
        self._running = QWidget()
        stack_in(self._running, self._doing, row(self._bar, button("Cancel", self.job.cancel)))
        self._message = QTextEdit(readOnly=True)
        self._message.document().documentLayout().documentSizeChanged.connect(self._fit)
        stack_in(self, self._running, self._message)
        self.job.progressed.connect(self._on_progressed)
        self.job.stopped.connect(self.say)
        self.job.failed.connect(self.refuse)
        self.job.told.connect(self._on_told)
        self.say()

    @property
    def text(self) -> str:
        return self._message.toPlainText()

    def run(
        self, doing: str, work: Callable[[Progress], T], on_done: Callable[[T], object]
    ) -> None:
        """As `Job.start`. `doing` reads like "Importing…"."""
        self._title, self._began_s = doing, monotonic()
        self._bar.setValue(0)
        self._doing.setText(doing)
        self._clock.start()
        self.job.start(work, on_done)
        self.say()

    def guarded(self, call: Callable[..., object]) -> Callable[..., None]:
        """`call`, with a `ConcordError` shown here instead of raised."""
        return partial(self._attempt, call)

    def say(self, *lines: str) -> None:
        self._show(lines, _NEWS)

    def ask(self, *lines: str) -> None:
        self._show(lines, _QUESTION)

    def refuse(self, *lines: str) -> None:
        self._show(lines, _PROBLEM)

    def _attempt(self, call: Callable[..., object], *args: Any) -> None:
        notices: list[str] = []
        try:
            with reporting(notify=notices.append):
                call(*args)
        except ConcordError as error:
            self.refuse(message_of(error))
        if notices:
            self._on_told(notices)

    def _on_told(self, notices: list[str]) -> None:
        if self.job.running or not self.window().isVisible():
            self._workspace.told.emit(notices)
            return
        said = "\n".join(self._lines)
        unsaid = [each for each in map(for_window, notices) if each not in said]
        self._show((*self._lines, *unsaid), _PROBLEM if self._colour == _PROBLEM else _QUESTION)

    def _show(self, lines: tuple[str, ...], colour: str) -> None:
        self._lines, self._colour = [for_window(line) for line in lines if line], colour
        text = masked_text(self._workspace, "\n".join(self._lines))
        self._message.setStyleSheet(_STYLE.format(colour))
        self._message.setPlainText(text)
        self._message.setVisible(bool(text))
        self._running.setVisible(self.job.running)
        self.setVisible(bool(text) or self.job.running)

    def _fit(self, size: QSizeF) -> None:
        most_px = _MOST_LINES * self.fontMetrics().lineSpacing() + 8
        self._message.setFixedHeight(min(round(size.height()), most_px) + 2)

    def _on_tick(self) -> None:
        if self.job.running:
            self._doing.setText(f"{self._title} {monotonic() - self._began_s:.0f} s")
        else:
            self._clock.stop()

    def _on_progressed(self, share: float) -> None:
        self._bar.setValue(round(share * _STEPS))
