"""Long library calls, run off the window's thread."""

import ctypes
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Qt, Signal

from napari_concord.model.errors import Cancelled, ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting

T = TypeVar("T")

_REPORT_EVERY_S = 0.05
_CLOSING_WAIT_S = 10.0


class Job(QObject):
    """Runs one call at a time. Starting another cancels the last and drops its result."""

    started = Signal()
    progressed = Signal(float)  # from 0 to 1
    failed = Signal(str)
    stopped = Signal()  # finished, failed or cancelled
    told = Signal(list)  # the notices that the work gave to `tell`; after `on_done` or `failed`
    _posted = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "concord")
        self._ticket: object | None = None
        self._future: Future[None] | None = None
        self._notices: list[str] = []
        self._closed = False
        self._posted.connect(self._on_posted, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> bool:
        return self._ticket is not None

    def start(self, work: Callable[[Progress], T], on_done: Callable[[T], object]) -> None:
        """Call `work` in a thread, then `on_done` with its result on the window's thread."""
        if self._closed:
            return
        _keep_triton_out()
        self._ticket, self._notices = object(), []
        self._future = self._pool.submit(self._run, self._ticket, work, on_done)
        self.started.emit()

    def cancel(self) -> None:
        """The work stops at its next report of progress, and nothing more is heard of it."""
        if self.running:
            self._ticket = None
            self.stopped.emit()

    def after(self, release: Callable[[], object]) -> None:
        """Release something that the work uses, once the work has ended."""
        if self._future:
            self._future.add_done_callback(lambda _: release())
        else:
            release()

    def abandon(self) -> None:
        """Cancel, and give the work time to let go of the study before that is closed."""
        self.cancel()
        if self._future:
            wait([self._future], _CLOSING_WAIT_S)

    def close(self) -> None:
        self._closed = True
        self.abandon()
        self._pool.shutdown(wait=False)

    def _run(
        self, ticket: object, work: Callable[[Progress], T], on_done: Callable[[T], object]
    ) -> None:
        reported_s = 0.0

        def post(call: Callable[[], object]) -> None:
            if ticket is self._ticket:
                self._posted.emit(ticket, call)

        def progress(done: int, total: int) -> None:
            nonlocal reported_s
            if ticket is not self._ticket:
                raise Cancelled
            if total and time.monotonic() - reported_s > _REPORT_EVERY_S:
                reported_s = time.monotonic()
                post(lambda: self.progressed.emit(done / total))

        def notify(notice: str) -> None:
            post(lambda: self._notices.append(for_window(notice)))

        try:
            progress(0, 0)
            with reporting(progress, notify):
                result = work(progress)
            post(partial(self._finish, on_done, result))
        except Cancelled:
            post(self.cancel)
        except Exception as error:
            post(partial(self._finish, _raise, error))

    def _on_posted(self, ticket: object, call: Any) -> None:
        if ticket is self._ticket:
            call()

    def _finish(self, on_done: Callable[[Any], object], result: object) -> None:
        notices = self._notices
        self.cancel()
        try:
            with reporting(notify=lambda notice: notices.append(for_window(notice))):
                on_done(result)
        except ConcordError as error:
            self.failed.emit(for_window(message_of(error)))
        if self.running:  # `on_done` began a next step, whose end would wipe them
            self._notices[:0] = notices
        elif notices:
            self.told.emit(list(dict.fromkeys(notices)))


def _keep_triton_out() -> None:
    """On Linux, Mesa's OpenGL shares its LLVM with the whole process, and triton, which brings
    another, then crashes as it loads. torch imports triton if it can, but predicts without it.
    """
    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def _raise(error: Exception) -> None:
    raise error
