"""Cutting many pictures out of many images, with each image opened and decoded once."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

from napari_concord.slides.opening import open_slide
from napari_concord.slides.slide import Slide

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 4


def map_slides(
    work: Callable[[Item, Slide], Result], items: Iterable[tuple[Path, Item]]
) -> Generator[Result, None, None]:
    """Results in order. `items` must come image by image; they are drawn as they are needed."""
    slides: dict[Path, Slide] = {}
    waiting = iter(items)
    try:
        with ThreadPoolExecutor(_THREADS) as pool:
            # A few at a time, to bound both memory and the wait after a cancel.
            while batch := list(islice(waiting, _THREADS)):
                paths = [path for path, _ in batch]
                for path in slides.keys() - paths:
                    slides.pop(path).close()
                for path in paths:
                    slides[path] = slides.get(path) or open_slide(path)
                yield from pool.map(work, [item for _, item in batch], [slides[p] for p in paths])
    finally:
        for slide in slides.values():
            slide.close()
