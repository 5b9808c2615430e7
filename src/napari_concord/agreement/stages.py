"""Running long work: one progress bar over several steps, and patches on several cores."""

import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from napari_concord.model.progress import Progress, tracked

Item = TypeVar("Item")
Result = TypeVar("Result")

_STEPS = 1000
_MAX_THREADS = 4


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


def in_threads(
    work: Callable[[Item], Result], items: Collection[Item], progress: Progress
) -> Iterator[Result]:
    """Results in order. This pays only for work spent in loops that release the GIL."""
    pool = ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1))
    try:
        results = pool.map(work, items)
        for _ in tracked(items, progress):
            yield next(results)
    finally:
        pool.shutdown(cancel_futures=True)
