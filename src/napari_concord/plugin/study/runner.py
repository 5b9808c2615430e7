"""Running a library call, and saying what came of it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QSizeF
from qtpy.QtWidgets import QTextEdit, QVBoxLayout, QWidget

from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.widgets.job_bar import JobBar

T = TypeVar("T")

_MOST_LINES = 7
_STYLE = "QTextEdit {{ border: none; border-left: 4px solid {}; border-radius: 0; padding: 0 }}"
_NEWS, _QUESTION, _PROBLEM = "#2e9e5b", "#e09a00", "#e0453a"
_FIELDS = {
    "mpp": "Pixel size",
    "rater": "Rater",
    "image": "Image",
    "round": "Round",
    "pattern": "Pattern",
    "format": "Format",
    "allow-empty": "Empty files count",
}
_ADVICE = {
    "give --allow-empty": "tick --allow-empty",
    ", or --from in `concord convert`": "",
    "Add the images first.": "Add the images first, or name one with --image or --pattern.",
}
_FLAG = re.compile(rf"(?<!\S)--({'|'.join(_FIELDS)})\b")


def in_window_words(message: str) -> str:
    """The library's advice names a command's flags; the dialogs have a field for each."""
    for advice, here in _ADVICE.items():
        message = message.replace(advice, here)
    return _FLAG.sub(lambda found: f"“{_FIELDS[found[1]]}”", message)


class Runner(QWidget):
    """Takes no room until there is something to say. A long message scrolls, and can be copied."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._workspace = desk.workspace
        self._bar = JobBar(desk)
        self.job = self._bar.job
        self.job.failed.connect(self.refuse)
        self._message = QTextEdit(readOnly=True)
        self._message.document().documentLayout().documentSizeChanged.connect(self._fit)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._bar)
        layout.addWidget(self._message)
        self.say("")

    @property
    def text(self) -> str:
        return self._message.toPlainText()

    def run(
        self, doing: str, work: Callable[[Progress], T], on_done: Callable[[T], object]
    ) -> None:
        self.say("")
        self._bar.run(doing, work, on_done)

    def guarded(self, call: Callable[..., object]) -> Callable[..., None]:
        """`call`, with a `ConcordError` shown here instead of raised."""
        return partial(self._attempt, call)

    def say(self, *lines: str) -> None:
        self._show("\n".join(lines), _NEWS)

    def ask(self, *lines: str) -> None:
        self._show("\n".join(lines), _QUESTION)

    def refuse(self, *lines: str) -> None:
        self._show("\n".join(lines), _PROBLEM)

    def _attempt(self, call: Callable[..., object], *args: Any) -> None:
        try:
            call(*args)
        except ConcordError as error:
            self.refuse(str(error))

    def _show(self, text: str, colour: str) -> None:
        self._bar.setVisible(self.job.running)
        self._message.setStyleSheet(_STYLE.format(colour))
        self._message.setPlainText(in_window_words(masked_text(self._workspace, text)))
        self._message.setVisible(bool(text))

    def _fit(self, size: QSizeF) -> None:
        most_px = _MOST_LINES * self.fontMetrics().lineSpacing() + 8
        self._message.setFixedHeight(min(round(size.height()), most_px) + 2)
