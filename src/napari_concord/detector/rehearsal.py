"""Keeping a class that the first few patches happen to lack.

A network that learns only from patches with no tumor soon calls nothing tumor. So it also rehearses
its own finds of that class, on patches that nobody has read.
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
_AROUND_PX = 7.0  # only this near a find is anything taught, since the model misses cells


def rehearsal_examples(
    detector: TiledDetector, unread: Sequence[Region], labels: Mapping[int, int], progress: Progress
) -> list[Example]:
    """`labels` maps each of the model's classes to keep to its index in the examples."""
    mpp, pieces = detector.info.mpp, []
    for region in tracked(unread, progress):
        piece = replace(region, box=region.piece(_SIDE_PX * mpp))
        found = detector.detect(piece)
        own = np.array([labels.get(label, -1) for label in found.labels.tolist()], np.int64)
        kept = (own >= 0) & piece.counts(found.xy)
        if kept.sum() >= _FEWEST_FINDS:
            pieces.append((piece, found.xy[kept], own[kept]))
    pieces.sort(key=lambda each: -len(each[1]))
    return [_example(*each, mpp) for each in pieces[:_REHEARSED_PATCHES]]


def _example(
    region: Region, xy: NDArray[np.float64], labels: NDArray[np.int64], mpp: float
) -> Example:
    disks = shapely.MultiPoint(xy).buffer(_AROUND_PX * mpp / region.mpp_x, quad_segs=3)
    counted = regions.CountedArea([regions.Region(disks)], *region.box)
    return Example(replace(region, counted=counted), lambda: (xy, labels))
