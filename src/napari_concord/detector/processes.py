"""Sharing work among the processes that `torchrun` started. One process alone needs no torch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain
from typing import TypeVar

import numpy as np

T = TypeVar("T")

_LONGEST_WAIT = timedelta(days=2)  # one process may finish its slides long before another


def rank_and_count() -> tuple[int, int]:
    """This process's number, and how many `torchrun` started."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def process_group(device: object) -> Iterator[None]:
    """Join the other processes of `torchrun`, if there are any."""
    if rank_and_count()[1] == 1:
        yield
        return
    import torch
    from torch import distributed

    if distributed.is_initialized():
        yield
        return
    if on_cuda := str(device).startswith("cuda"):
        torch.cuda.set_device(str(device))
    backend = "cpu:gloo,cuda:nccl" if on_cuda else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def own_share(sizes: Sequence[float]) -> list[int]:
    """The positions that fall to this process, when the largest goes first to the least busy."""
    rank, count = rank_and_count()
    loads, own = np.zeros(count), []
    for position in np.argsort(np.negative(sizes), kind="stable").tolist():
        taker = loads.argmin()
        loads[taker] += sizes[position]
        if taker == rank:
            own.append(position)
    return sorted(own)


def gathered(own: dict[int, T]) -> list[T]:
    """Every process's results, in order of position, for the first process; none for the others."""
    rank, count = rank_and_count()
    shares: list = [own]
    if count > 1:
        from torch import distributed

        shares = [{}] * count
        distributed.gather_object(own, shares if rank == 0 else None)
    results = dict(chain.from_iterable(share.items() for share in shares))
    return [results[position] for position in sorted(results)]
