"""Where an action's progress and notices go: to a script, a terminal or the window."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from napari_concord.model.progress import Progress, no_progress


def _log(notice: str) -> None:
    # Python shows a warning on standard error, unless the program has set up logging.
    logging.getLogger("napari_concord").warning(notice)


_progress: ContextVar[Progress] = ContextVar("progress", default=no_progress)
_notify: ContextVar[Callable[[str], object]] = ContextVar("notify", default=_log)


@contextmanager
def reporting(
    progress: Callable[[int, int], None] | None = None,
    notify: Callable[[str], object] | None = None,
) -> Iterator[None]:
    """Inside the block, this thread's calls report to these, and not to the log.

    `progress(done, total)` may raise to cancel the work; `notify(text)` takes each notice.
    """
    tokens = _progress.set(progress or _progress.get()), _notify.set(notify or _notify.get())
    try:
        yield
    finally:
        _progress.reset(tokens[0])
        _notify.reset(tokens[1])


def current_progress() -> Progress:
    return _progress.get()


def tell(*notices: str) -> None:
    for notice in notices:
        _notify.get()(notice)
