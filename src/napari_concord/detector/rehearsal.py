"""Keeping a class that the first few patches happen to lack.

A network that learns only from patches with no tumor soon calls nothing tumor. So it also rehearses
the finds of that class by the model that it began with, on patches that nobody has read. Its own
finds would not do: it would reinforce its errors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_concord.detector.regions import Example, Region
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model import regions
from napari_concord.model.progress import Progress, tracked

SEARCHED_PATCHES = 10
_REHEARSED_PATCHES, _FEWEST_FINDS = 3, 10
_SIDE_PX = 448
_FAINTEST = 0.05  # the weakest peak that might be a cell
_AROUND_PX = 7.0


def rehearsal_examples(
    detector: TiledDetector, unread: Sequence[Region], labels: Mapping[int, int], progress: Progress
) -> list[Example]:
    """`labels` maps each of the model's classes to keep to its index in the examples.

    Its other peaks, however faint, are left out, so that only its sure background is taught.
    """
    info, found = detector.info, []
    lookup = np.array([labels.get(label, -1) for label in range(len(info.classes))])
    for region in tracked(unread, progress):
        piece = replace(region, box=region.piece(_SIDE_PX * info.mpp))
        peaks = detector.counted_peaks(piece, _FAINTEST)
        margins = peaks[:, 2:] / info.thresholds
        own = np.where(margins.max(axis=1) >= 1, lookup[margins.argmax(axis=1)], -1)
        if (count := int((own >= 0).sum())) >= _FEWEST_FINDS:
            found.append((count, piece, peaks[:, :2], own))
    found.sort(key=lambda each: -each[0])
    return [_example(*each[1:], info.mpp) for each in found[:_REHEARSED_PATCHES]]


def _example(
    region: Region, xy: NDArray[np.float64], labels: NDArray[np.int64], mpp: float
) -> Example:
    kept, drawn = labels >= 0, region.counted.regions if region.counted else ()
    disks = shapely.buffer(shapely.points(xy[~kept]), _AROUND_PX * mpp / region.mpp_x, quad_segs=3)
    unsure = [regions.Region(disk, leave_out=True) for disk in disks]
    counted = regions.CountedArea([*drawn, *unsure], *region.box)
    return Example(replace(region, counted=counted), lambda: (xy[kept], labels[kept]))
