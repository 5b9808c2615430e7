"""A square around each cell that is unsure, has a comment, or has an answer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.plugin.canvas.layers import Markers

_OPEN, _ANSWERED = "#00e5ff", "#00c853"  # neither is the colour of a stain
_SIZE = 1.6


def show_doubts(
    markers: Markers,
    xy: ArrayLike,
    unsure: Sequence[bool],
    commented: Sequence[bool],
    answered: Sequence[bool],
) -> None:
    if not unsure:
        markers.clear()
        return
    text = ["?" * mark + "…" * said for mark, said in zip(unsure, commented, strict=True)]
    markers.show(xy, np.where(answered, _ANSWERED, _OPEN), "square", _SIZE, text)
