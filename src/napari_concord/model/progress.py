"""How long work reports to whoever started it."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

_STEPS = 1000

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


def stage(progress: Progress, number: int, stages: int) -> Progress:
    """The callback for one of several equal stages, counted from 0."""
    return weighted(progress, number, 1, stages - number - 1)[1]


def weighted(progress: Progress, *weights: int) -> list[Progress]:
    """The callbacks for stages that take these shares of the time."""

    def part(before: int, weight: int) -> Progress:
        return lambda done, total: progress(
            before * _STEPS + weight * (_STEPS * done // total if total else _STEPS),
            sum(weights) * _STEPS,
        )

    return [part(sum(weights[:number]), weight) for number, weight in enumerate(weights)]
