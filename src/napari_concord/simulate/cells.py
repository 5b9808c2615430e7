"""Where the cells of a simulated patch truly are."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CLASSES = ("tumor", "lymphocyte", "other")
TUMOR, LYMPHOCYTE, OTHER = range(3)


class TrueCells(NamedTuple):
    """Positions in pixels, shape (n, 2), x first, and the index of each one's class."""

    xy: NDArray[np.float64]
    labels: NDArray[np.int32]


def scatter_cells(
    count: int, size_px: tuple[int, int], classes: int, rng: np.random.Generator
) -> TrueCells:
    """Cells at random places, never on top of each other; later classes are rarer."""
    side = math.ceil(math.sqrt(count * 1.5)) or 1
    places = np.column_stack(np.divmod(rng.choice(side * side, count, replace=False), side))
    xy = (places + rng.uniform(0.2, 0.8, (count, 2))) * np.divide(size_px, side) - 0.5
    shares = 1 / np.arange(2, classes + 2)
    return TrueCells(xy, rng.choice(classes, count, p=shares / shares.sum()).astype(np.int32))
