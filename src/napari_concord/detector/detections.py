"""From peaks of the likelihood map to classified cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Detections(NamedTuple):
    xy: NDArray[np.float64]  # (n, 2), full-resolution pixels of the image
    labels: NDArray[np.int64]  # positions in the model's classes
    scores: NDArray[np.float64]  # the likelihood of a cell of that class, 0…1


def classified(peaks: NDArray[np.float64], thresholds: Sequence[float]) -> Detections:
    """Give each peak (x, y, a likelihood per class) the class furthest over its threshold."""
    margins = peaks[:, 2:] / np.asarray(thresholds)
    kept = margins.max(axis=1) >= 1
    labels = margins[kept].argmax(axis=1)
    return Detections(peaks[kept, :2].round(2), labels, peaks[kept, 2 + labels].round(4))
