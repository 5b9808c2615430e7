"""Where the network runs, at what precision, and beside which other processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

_LONGEST_WAIT = timedelta(days=2)  # one process may finish its slides long before another


def pick_device(name: str = "auto") -> torch.device:
    """CUDA, Apple MPS or the CPU. Under `torchrun`, each process takes a GPU of its own."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    name = name.lower()
    if gpus and name in ("auto", "cuda"):
        name = gpus[int(os.environ.get("LOCAL_RANK", "0")) % len(gpus)]
    elif name == "auto":
        name = present[0]
    if name not in present:
        raise ConcordError(
            f"There is no device '{name}' on this computer. "
            f"Choose from {listed(['auto', *present])} with --device."
        )
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; emulated, it is slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def rank_and_count() -> tuple[int, int]:
    """This process's number, and how many `torchrun` started."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes of `torchrun`, if there are any."""
    if rank_and_count()[1] == 1 or distributed.is_initialized():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        yield
    finally:
        distributed.destroy_process_group()
