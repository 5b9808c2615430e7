"""A sentence that follows what is typed, and takes a moment to work out."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_concord.api.study import Study
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.widgets.text import label, stack_in

_PAUSE_MS = 250


class Estimate(QWidget):
    """It shows the last answer's text, or why there is none, and is blank while it works."""

    def __init__(
        self, context: WindowContext, on_done: Callable[[Any], object] | None = None
    ) -> None:
        super().__init__()
        self._workspace, self._on_done = context.workspace, on_done
        self._work: Callable[[Study], object] | None = None
        self.job, self._label = context.job(report=False), label()
        self._timer = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._timer.timeout.connect(self._start)
        self.job.failed.connect(self._say)
        stack_in(self, self._label)

    @property
    def text(self) -> str:
        return self._label.text()

    def ask(self, work: Callable[[Study], object] | None) -> None:
        self._work = work
        self.job.cancel()
        self._say("Working it out…" if work else "")
        self._timer.start()

    def close_job(self) -> None:
        self._timer.stop()
        self.job.close()
        self.job.deleteLater()

    def _start(self) -> None:
        if (work := self._work) and self._workspace.study:
            study = self._workspace.actions
            self.job.start(lambda _: work(study), self._show)

    def _show(self, answer: object) -> None:
        self._say(str(answer))
        if self._on_done:
            self._on_done(answer)

    def _say(self, text: str) -> None:
        self._label.setText(masked_text(self._workspace, text))
