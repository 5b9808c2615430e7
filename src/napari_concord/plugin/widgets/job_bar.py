"""A job with its progress bar and Cancel button."""

from collections.abc import Callable
from typing import TypeVar

from qtpy.QtWidgets import QProgressBar, QWidget

from napari_concord.model.progress import Progress
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.widgets.text import button, label, row, stack_in
from napari_concord.study import Study

T = TypeVar("T")

_STEPS = 1000


class JobBar(QWidget):
    """Takes no room until something runs. A `ConcordError` stays shown in its place."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.job = desk.job(report=False)
        self.message = label()
        self._bar = QProgressBar(textVisible=False)
        self._controls = row(self._bar, button("Cancel", self.job.cancel))
        stack_in(self, self.message, self._controls)
        self.job.progressed.connect(self._on_progressed)
        self.job.stopped.connect(self.hide)
        self.job.failed.connect(self.say)
        self.hide()

    def run(
        self, doing: str, work: Callable[[Progress], T], on_done: Callable[[T], object]
    ) -> None:
        """As `Job.start`. `doing` reads like "Importing…"."""
        self._bar.setRange(0, 0)
        self.say(doing)
        self._controls.show()
        self.job.start(work, on_done)

    def say(self, text: str) -> None:
        """Leave a message, such as what the job achieved."""
        self.message.setText(text)
        self._controls.hide()
        self.setVisible(bool(text))

    def _on_progressed(self, share: float) -> None:
        self._bar.setRange(0, _STEPS)
        self._bar.setValue(round(share * _STEPS))


def whole(study: Study, change: Callable[[], T]) -> Callable[[Progress], T]:
    """As work for a job: a change that reports no progress, and that Cancel still undoes."""

    def work(progress: Progress) -> T:
        with study.transaction():
            outcome = change()
            progress(1, 1)
        return outcome

    return work
