"""Timing that every benchmark shares: contenders take turns, so that they meet the same load."""

import statistics
import time
from collections.abc import Callable


def medians_s(*jobs: Callable[[], object], rounds: int = 5, warm_up: bool = True) -> list[float]:
    """The median seconds of each job."""
    if warm_up:
        for job in jobs:
            job()
    times_s: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken_s in zip(jobs, times_s, strict=True):
            start_s = time.perf_counter()
            job()
            taken_s.append(time.perf_counter() - start_s)
    return [statistics.median(taken_s) for taken_s in times_s]


def verdict(
    label: str, value: float, *, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print a figure beside its target."""
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}"
    print(f"{label}: {value:.3g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
