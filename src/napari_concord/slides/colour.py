"""Turning stored samples into the 8-bit RGB that every read returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]
"""Shape (height, width, 3)."""

WHITE = 255


def blank(width: int, height: int) -> Rgb:
    """Bare glass."""
    return np.full((height, width, 3), WHITE, np.uint8)


def white_level(samples: NDArray[Any]) -> float:
    """The value to show as white: cameras put 10, 12 or 14 bits into a 16-bit file."""
    brightest = float(np.nan_to_num(samples, posinf=0).max(initial=0))
    if samples.dtype.kind in "fb" and brightest <= 1:
        return 1
    return next((2**n - 1 for n in (8, 10, 12, 14, 16) if brightest < 2**n), brightest)


def to_rgb(samples: NDArray[Any], white: float = WHITE, *, alpha: bool = False) -> Rgb:
    """Convert shape (height, width, channels). With `alpha`, the last channel is opacity."""
    if samples.dtype != np.uint8 or white != WHITE:
        scaled = np.nan_to_num(samples * np.float32(WHITE / white))
        samples = np.rint(scaled.clip(0, WHITE)).astype(np.uint8)
    if alpha:
        ink = (WHITE - samples[..., :-1]) * samples[..., -1:].astype(np.uint16)
        samples = (WHITE - (ink + WHITE // 2) // WHITE).astype(np.uint8)
    if samples.shape[2] == 1:
        return samples.repeat(3, axis=2)
    if samples.shape[2] == 2:
        return np.pad(samples, ((0, 0), (0, 0), (0, 1)))
    return samples[..., :3]
