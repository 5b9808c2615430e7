"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from napari_concord.detector.crops import Batch

_SMALLEST_WEIGHT = 10.0  # keeps a batch with hardly any cells from getting a huge gradient
_CLASS_SHARE = 0.4
_LABEL_SMOOTHING = 0.05


def centres_loss(
    logits: Tensor,
    batch: Batch,
    radius_px: float,
    class_weights: Tensor,
    marked: list[int] | None = None,
) -> Tensor:
    """Cross-entropy with a Gaussian on each cell, plus that of the class near each centre.

    If only the `marked` classes compete, one that the patches happen to lack is not unlearned.
    """
    heat = torch.exp(-0.5 * (batch.distance_px / radius_px) ** 2) * batch.on_patch
    is_cell = logits[:, 1:].logsumexp(dim=1) - logits[:, 0]
    finding = functional.binary_cross_entropy_with_logits(
        is_cell, heat, weight=batch.on_patch * (1 + 2 * heat)
    )
    rivals, labels = logits[:, 1:], batch.labels
    if marked is not None and len(marked) < rivals.shape[1]:
        positions = labels.new_zeros(rivals.shape[1])
        positions[marked] = torch.arange(len(marked), device=labels.device)
        rivals, labels = rivals[:, marked], positions[labels]
    naming = functional.cross_entropy(
        rivals, labels, reduction="none", label_smoothing=_LABEL_SMOOTHING
    )
    weights = heat * class_weights[batch.labels]
    naming = (naming * weights).sum() / weights.sum().clamp(min=_SMALLEST_WEIGHT)
    return 4 * finding + _CLASS_SHARE * naming


def dice_loss(logits: Tensor, batch: Batch, radius_px: float) -> Tensor:
    """Soft Dice with a disk on each cell, averaged over the background and the classes."""
    logits = functional.interpolate(logits, batch.labels.shape[1:], mode="bilinear")
    pixels = (batch.labels + 1) * (batch.distance_px <= radius_px)
    on_patch = batch.on_patch[:, None]
    truth = functional.one_hot(pixels, logits.shape[1]).permute(0, 3, 1, 2) * on_patch
    likelihood = logits.softmax(dim=1) * on_patch
    overlap, total = (x.sum(dim=(0, 2, 3)) for x in (likelihood * truth, likelihood + truth))
    return 1 - ((2 * overlap + 1) / (total + 1)).mean()
