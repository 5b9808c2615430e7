"""How cells look, in a few numbers, and which look unlike the rest of their class."""

import numpy as np
from numpy.typing import NDArray

from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.slides.slide import Slide

Floats = NDArray[np.float64]

_RING_EDGES_UM = (0, 1.5, 3, 4.5, 7)  # the nucleus's middle, its rim, and what lies around it
_REACH_UM = 7  # the tissue is read at 1 µm a pixel
_BLOCK_UM = 256
_NEAREST_CLASS_WEIGHT = 0.75

_DOWN, _ACROSS = np.mgrid[-_REACH_UM : _REACH_UM + 1, -_REACH_UM : _REACH_UM + 1].reshape(2, -1)
_RING = np.digitize(np.hypot(_DOWN, _ACROSS), _RING_EDGES_UM) - 1
_RINGS = np.array([(ring == _RING) / np.sum(ring == _RING) for ring in range(_RING.max())])


def looks_of(
    slide: Slide,
    xy: Floats,
    mpp: tuple[float, float],
    box: Floats | None = None,
    progress: Progress = no_progress,
) -> Floats:
    """A row for each cell: the mean colour and the unevenness of each ring around it.

    The tissue is mirrored at the edges of `box`, by default the slide's, so that no cell is odd
    for lying at one.
    """
    edges = np.array([(0, 0), (slide.width, slide.height)]) if box is None else box + 0.5
    first, last = np.ceil(edges[0] * mpp).astype(int), np.floor(edges[1] * mpp).astype(int) - 1
    places_um = (xy + 0.5) * mpp
    blocks = (places_um // _BLOCK_UM).astype(np.int64)
    order = np.lexsort(blocks.T)
    starts = np.flatnonzero(np.diff(blocks[order], axis=0).any(axis=1)) + 1
    looks = np.empty((len(xy), 4 * len(_RINGS)))
    for rows in tracked(np.split(order, starts) if len(xy) else [], progress):
        at = np.floor(places_um[rows]).astype(np.int64)
        corner, size = at.min(axis=0) - _REACH_UM, np.ptp(at, axis=0) + 2 * _REACH_UM + 1
        (left, top), (width, height) = corner / mpp, size / mpp
        pixels = slide.read_scaled(left, top, width, height, (int(size[0]), int(size[1])))
        spots = at[:, None] + np.column_stack([_ACROSS, _DOWN])
        spots = last - np.abs(last - first - np.abs(spots - first))
        spots = (spots - corner).clip(0, size - 1)
        around = np.log1p(pixels[spots[..., 1], spots[..., 0]], dtype=np.float32)
        grey = around.mean(axis=2)
        spread = np.sqrt(np.maximum(grey**2 @ _RINGS.T - (grey @ _RINGS.T) ** 2, 0))
        looks[rows] = np.column_stack([(_RINGS @ around).reshape(len(rows), -1), spread])
    return looks


def oddness(looks: Floats, labels: NDArray[np.int64], classes: int) -> Floats:
    """By [cell, class]: how odd each cell would be as one of that class. Only the order matters.

    It is the Mahalanobis distance to the class's median, less most of that to the nearest class,
    so that a cell that resembles another class comes before one that resembles none.
    """
    distances = np.zeros((len(looks), classes))
    used = np.unique(labels)
    if len(looks) < 2:
        return distances
    medians = np.tile(np.median(looks, axis=0), (classes, 1))
    medians[used] = [np.median(looks[labels == label], axis=0) for label in used]
    spread = np.cov(looks - medians[labels], rowvar=False)
    # A few cells cannot tell how sixteen numbers vary together, so the diagonal is trusted more.
    spread += np.diag(np.diag(spread) * looks.shape[1] / len(looks) + 1e-6)
    whiten = np.linalg.inv(np.linalg.cholesky(spread)).T
    white = looks @ whiten
    for label, median in enumerate(medians @ whiten):
        distances[:, label] = np.linalg.norm(white - median, axis=1)
    return distances - _NEAREST_CLASS_WEIGHT * distances[:, used].min(axis=1, keepdims=True)
