"""Work that the user must wait for, with progress and Cancel, while the window keeps drawing."""

from collections.abc import Callable
from typing import TypeVar

from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtWidgets import QDialog, QVBoxLayout

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar

T = TypeVar("T")

_QUIET_MS = 300  # quicker work shows no dialog


def wait_for(context: WindowContext, doing: str, work: Callable[[Progress], T]) -> T:
    """Run `work` in a thread and return its result, or raise its `ConcordError` or `Cancelled`."""
    dialog = QDialog(context.window, windowTitle="Concord")
    dialog.setWindowModality(Qt.WindowModality.WindowModal)
    dialog.setMinimumWidth(340)
    bar, loop = JobBar(context), QEventLoop(dialog)
    QVBoxLayout(dialog).addWidget(bar)
    results: list[T] = []
    refusals: list[ConcordError] = []

    def attempt(progress: Progress) -> None:
        try:
            results.append(work(progress))
        except ConcordError as error:  # kept whole, since the caller may ask for its kind
            refusals.append(error)

    bar.job.stopped.connect(dialog.hide)  # so that its notices go across the canvas
    bar.job.stopped.connect(loop.quit)
    dialog.rejected.connect(bar.job.cancel)
    quiet = QTimer(dialog, singleShot=True, interval=_QUIET_MS)
    quiet.timeout.connect(loop.quit)
    bar.run(doing, attempt, lambda _: None)
    quiet.start()
    if bar.job.running:
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    if bar.job.running:
        dialog.show()
        loop.exec()
    dialog.deleteLater()
    if refusals:
        raise refusals[0]
    if context.closed or not results:
        raise Cancelled
    return results[0]
