"""Reading one focal plane of a z-stack, or a projection of them all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_concord.model.errors import ConcordError
from napari_concord.model.planes import PROJECTIONS
from napari_concord.model.words import counted


def planes_to_read(plane: str | None, count: int, usual: int, path: Path) -> range:
    """Their indices, from 0. `usual` is the one to take when nobody chose."""
    if plane in PROJECTIONS:
        return range(count)
    index = usual if plane is None else int(plane) - 1
    if index >= count:
        raise ConcordError(f"{path} has {counted(count, 'focal plane')}, and so no plane {plane}.")
    return range(index, index + 1)


def projected(layers: Iterator[NDArray[Any]], plane: str | None) -> NDArray[Any]:
    """Two layers are held at a time. The first may be overwritten."""
    result = next(layers)
    if plane == "mean":
        total, count = result.astype(np.float64), 1
        for layer in layers:
            total += layer
            count += 1
        total /= count
        return (total if result.dtype.kind == "f" else np.rint(total)).astype(result.dtype)
    for layer in layers:
        (np.fmin if plane == "min" else np.fmax)(result, layer, out=result)
    return result
