"""Many finished readings in flat arrays: what every statistic takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class ReadingSet:
    """Finished readings from a study or a table. Rows refer to each other by position.

    - `classes`: name, colour ("" if none), scored; after merging.
    - `raters`: name, kind.
    - `patches`: name, set ("" if none), mpp_x, mpp_y, and x, y, width, height (NaN if unknown).
    - `readings`: rater, patch, round, repeat, assisted, assisted_by (a rater, or -1),
      finished_at (UTC, or NaT), active_s, and voters (for an adjudicated reference, a tuple of
      the raters whose readings it saw; otherwise empty).
    - Reading i has the points `offsets[i]:offsets[i + 1]` of `xy` (pixels, x first) and `labels`
      (positions in `classes`).
    """

    classes: pd.DataFrame
    raters: pd.DataFrame
    patches: pd.DataFrame
    readings: pd.DataFrame
    offsets: NDArray[np.int64]
    xy: NDArray[np.float64]
    labels: NDArray[np.int32]

    def points(self, reading: int) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Views of one reading's positions and labels."""
        rows = slice(self.offsets[reading], self.offsets[reading + 1])
        return self.xy[rows], self.labels[rows]
