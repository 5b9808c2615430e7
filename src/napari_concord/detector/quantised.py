"""8-bit convolutions, which double the encoder's speed on x86 processors that lack bfloat16."""

from contextlib import suppress
from functools import cache

import torch
from torch import Tensor, nn

_ACTIVATION_LEVELS = 255
# AVX2 adds two products in 16 bits, which weights of seven bits can never overflow.
_WEIGHT_LEVELS = 63
_TINY = 1e-12


class Int8Conv(nn.Module):
    """For inputs that are never negative. Each input sets its own scale, so none is calibrated."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        weight = conv.weight.detach()
        self._scales = weight.abs().amax(dim=(1, 2, 3)).clamp(min=_TINY) / _WEIGHT_LEVELS
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = None if conv.bias is None else conv.bias.detach()
        self._geometry = (conv.stride, conv.padding, conv.dilation, conv.groups)
        levels = (weight / self._scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        self._weight = torch.ops.onednn.qconv_prepack(
            levels, self._scales, 1.0, 0, *self._geometry, None
        )

    def forward(self, maps: Tensor) -> Tensor:
        scale = max(maps.amax().item(), _TINY) / _ACTIVATION_LEVELS
        levels = torch.add(maps.new_tensor(0.5), maps, alpha=1 / scale).to(torch.uint8)
        return torch.ops.onednn.qconv2d_pointwise(
            *(levels, scale, 0),
            *(self._weight, self._scales, self._zeros, self._bias, *self._geometry),
            *(1.0, 0, torch.float32, "none", [], ""),
        )


def quantise(network: nn.Module) -> None:
    """Swap the encoder's 3 × 3 convolutions, which do most of the work and all follow a ReLU."""
    for name, module in list(network.named_modules()):
        if ".layer" in name and isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3):
            network.set_submodule(name, Int8Conv(module))


@cache
@torch.no_grad()
def has_int8() -> bool:
    """The operators are torch's own but undocumented, so they must first give a known answer."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    with suppress(AttributeError, RuntimeError, TypeError):
        return all(_is_right(*geometry) for geometry in ((1, 1), (2, 1), (1, 2)))
    return False


def _is_right(stride: int, dilation: int) -> bool:
    """Whole numbers up to the highest levels lose nothing, and show an overflow or a mixed axis."""
    random = torch.Generator().manual_seed(0)
    conv = nn.utils.skip_init(nn.Conv2d, 16, 16, 3, stride, dilation, dilation)
    conv.weight.random_(-_WEIGHT_LEVELS, _WEIGHT_LEVELS, generator=random)[:, :2] = _WEIGHT_LEVELS
    conv.bias.random_(0, 100, generator=random)
    maps = torch.empty(1, 16, 5, 7).random_(0, _ACTIVATION_LEVELS, generator=random)
    maps[:, :2] = _ACTIVATION_LEVELS
    maps = maps.contiguous(memory_format=torch.channels_last)
    return torch.allclose(Int8Conv(conv)(maps), conv(maps), rtol=1e-4, atol=1.0)
