"""Working through patches on several cores."""

import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from napari_concord.model.progress import Progress, tracked

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4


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
