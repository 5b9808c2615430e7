"""Colour augmentation: how other laboratories and scanners would have shown the same tissue."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# Optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston, 2001).
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_UNMIX = np.linalg.inv(_STAINS)


def restained(rgb: Tensor, strength: float, random: np.random.Generator) -> Tensor:
    """8-bit images (n, 3, h, w), each with its own stain, light and focus, as floats in 0…1."""
    count = len(rgb)

    def jitter(most: float, *shape: int) -> np.ndarray:
        return random.uniform(-most, most, (count, *shape)) * strength

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).float()

    amounts = np.exp(jitter(0.2, 3, 1) + jitter(0.25, 1, 1))
    remix = _UNMIX @ (amounts * (_STAINS + jitter(0.07, 3, 3)))
    density = rgb.contiguous().flatten(2).float().add_(1).div_(256).log_().neg_()
    density.pow_(tensor(np.exp(jitter(0.15, 1, 1))))
    density = tensor(remix).mT @ density + tensor(jitter(0.03, 3, 1) + jitter(0.06, 1, 1))
    images = density.neg_().exp_().view(rgb.shape)
    blurred = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    # A negative weight sharpens.
    return images.lerp_(blurred, tensor(jitter(0.9, 1, 1, 1) - 0.2 * strength)).clamp_(0, 1)
