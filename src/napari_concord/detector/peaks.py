"""Finding peaks of the likelihood map, on the device that holds it."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from napari_concord.detector.recipes import Architecture


def find_peaks(likelihood: Tensor, architecture: Architecture, floor: float) -> Tensor:
    """Maps (n, classes, h, w) to rows of: map, x, y in input pixels, and each class's value."""
    stride = architecture.stride_px
    likelihood = _smoothed(likelihood, architecture.smoothing_px / stride)
    any_cell = likelihood.sum(dim=1)
    reach = max(round(architecture.spacing_px / stride), 1)
    padded = functional.pad(any_cell, (reach,) * 4, value=-1.0)
    image, row, column = _summits(any_cell, floor).nonzero(as_tuple=True)

    # Only the few summits are compared with their whole neighbourhood.
    span = torch.arange(2 * reach + 1, device=any_cell.device)
    rows, columns = row[:, None, None] + span[:, None], column[:, None, None] + span
    around = padded[image[:, None, None], rows, columns]
    in_reach = (
        torch.hypot(*torch.meshgrid(*[span.float() - reach] * 2, indexing="ij")) < reach + 0.5
    )
    # `argmax` takes the first of equals, so a flat top gives one peak.
    kept = (around * in_reach).flatten(1).argmax(dim=1) == len(span) ** 2 // 2

    x = column + _vertex(around[:, reach, reach - 1 : reach + 2])
    y = row + _vertex(around[:, reach - 1 : reach + 2, reach])
    xy = (torch.stack([x, y], dim=1) + 0.5) * stride - 0.5
    return torch.cat([image[:, None], xy, likelihood[image, :, row, column]], dim=1)[kept]


def _smoothed(maps: Tensor, sigma: float) -> Tensor:
    reach = math.ceil(2 * sigma)
    weights = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(-reach, reach + 1)]
    padded = functional.pad(maps, (reach,) * 4, mode="replicate")
    for axis in (2, 3):
        shifts = [padded.narrow(axis, start, maps.shape[axis]) for start in range(len(weights))]
        padded = torch.zeros_like(shifts[0])
        for shifted, weight in zip(shifts, weights, strict=True):
            padded.add_(shifted, alpha=weight / sum(weights))
    return padded


def _summits(maps: Tensor, floor: float) -> Tensor:
    """Where a value is above the floor, and no lower than its four neighbours."""
    padded = functional.pad(maps, (1,) * 4)
    across = torch.maximum(padded[:, 1:-1, :-2], padded[:, 1:-1, 2:])
    down = torch.maximum(padded[:, :-2, 1:-1], padded[:, 2:, 1:-1])
    return maps >= torch.maximum(across, down).clamp_(min=floor)


def _vertex(triples: Tensor) -> Tensor:
    """The top of a parabola through three values, from the middle one. Negative is off the map."""
    before, middle, after = triples.unbind(dim=1)
    offset = (after - before) / (2 * (2 * middle - before - after)).clamp(min=1e-9)
    return offset.clamp(-0.5, 0.5) * (torch.minimum(before, after) >= 0)
