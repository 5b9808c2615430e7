"""Where the network runs, at what precision, and beside which other processes."""

import os
import shutil
from functools import cache

import torch

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

_OTHER_BUILD = "Install the build for your GPU from pytorch.org/get-started."
_CPU_BUILD = f"This build of torch has no CUDA, like the one that pip gives Windows. {_OTHER_BUILD}"


def pick_device(name: str = "auto") -> torch.device:
    """CUDA, Apple MPS or the CPU. Under `torchrun`, each process takes a GPU of its own.

    "auto" passes over a GPU that this build of torch cannot run.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    asked = name = name.lower()
    if gpus and name in ("auto", "cuda"):
        name = gpus[int(os.environ.get("LOCAL_RANK", "0")) % len(gpus)]
    elif name == "auto":
        name = present[0]
    choose = Remedy(f"Choose from {listed(['auto', *present])} with --device.", "", "device")
    if name not in present:
        why = [_CPU_BUILD] if name.startswith("cuda") and not torch.version.cuda else []
        raise ConcordError(f"There is no device '{name}' on this computer.", *why, choose)
    if fault := _fault(name):
        if asked != "auto":
            raise ConcordError(fault, choose)
        name = "cpu"
    return torch.device(name)


def device_notices(asked: str) -> list[str]:
    """Why the CPU does the work, on a computer that has a GPU."""
    if asked.lower() != "auto" or pick_device().type != "cpu":
        return []
    if not torch.version.cuda and shutil.which("nvidia-smi"):
        return [f"The CPU does the work, though there is an NVIDIA driver. {_CPU_BUILD}"]
    gpus = ["cuda:0"] * bool(torch.cuda.device_count()) + [
        "mps"
    ] * torch.backends.mps.is_available()
    return [f"The CPU does the work. {fault}" for name in gpus if (fault := _fault(name))]


@cache
def _fault(name: str) -> str:
    """torch lists a card that is too old or too new for its build, and fails at the first use."""
    try:
        maps = torch.ones(1, 1, 3, 3, device=name)
        torch.nn.functional.conv2d(maps, maps).relu().item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return f"This build of torch cannot run on '{name}' ({cause}). {_OTHER_BUILD}"
    return ""


def training_layout(device: torch.device) -> torch.memory_format:
    """Channels last is quicker, but on MPS it gives BatchNorm wrong gradients (pytorch#175189)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; emulated, it is slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
