"""How long work reports to whoever started it."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[int, int], None]
"""Called with (done, total). It may raise `Cancelled`, so work must be safe to drop there."""


def no_progress(done: int, total: int) -> None:
    """The default callback."""


def tracked(items: Collection[T], progress: Progress) -> Iterator[T]:
    """Yield the items, reporting before each and after the last."""
    for done, item in enumerate(items):
        progress(done, len(items))
        yield item
    progress(len(items), len(items))
