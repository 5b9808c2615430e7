"""What another package provides, so that its detector can stand wherever a model file can.

    [project.entry-points."napari_concord.detectors"]
    my-detector = "my_package:MyDetector"

The entry point is called with no arguments, and gives a `CellDetector`.
"""

from collections.abc import Sequence
from importlib.metadata import entry_points
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_concord.detector.model_info import ModelInfo
from napari_concord.detector.recipes import Architecture
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import checked_name
from napari_concord.model.units import checked_mpp
from napari_concord.slides.colour import Rgb

ENTRY_POINT_GROUP = "napari_concord.detectors"
_LEAST_SCORE = 1e-6


class CellDetector(Protocol):
    """Concord reads the slide, resamples it, cuts it into tiles and joins their cells."""

    name: str  # as a rater. Put a version in it: stored readings under one name are reused.
    classes: Sequence[str]
    mpp: float  # the pixel size that it wants, in µm

    def find(self, rgb: NDArray[np.uint8]) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        """A tile (h, w, 3) to its cells: x and y (n, 2), indices of `classes`, and scores 0…1."""
        ...


def installed_detectors() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


def open_installed(name: str) -> TiledDetector:
    try:
        own: CellDetector = entry_points(group=ENTRY_POINT_GROUP)[name].load()()
        classes = tuple(checked_name(each, "class") for each in own.classes)
        if isinstance(own.classes, str) or not 0 < len(set(classes)) == len(classes):
            raise ValueError("its classes must be a list of different names")
        rater, mpp = checked_name(own.name, "detector"), checked_mpp(own.mpp, name)
    except Exception as error:  # another package's code may raise anything
        raise _failure(name, error) from error
    # With no checksum, the name tells its unfinished slides from another detector's.
    thresholds = (_LEAST_SCORE / 2,) * len(classes)
    info = ModelInfo(classes, mpp, Architecture(), thresholds, {"name": rater}, {})
    return TiledDetector(rater, info, _Adapter(name, own))


class _Adapter:
    batch, device, precision = 1, "cpu", "its own"

    def __init__(self, name: str, detector: CellDetector) -> None:
        self._name, self._detector = name, detector

    def peaks(self, tiles: Sequence[Rgb], floor: float) -> list[NDArray[np.float32]]:
        try:
            return [self._rows(tile) for tile in tiles]
        except Exception as error:
            raise _failure(self._name, error) from error

    def _rows(self, tile: Rgb) -> NDArray[np.float32]:
        xy, labels, scores = (np.asarray(each, float) for each in self._detector.find(tile))
        xy, classes = xy if xy.size else xy.reshape(0, 2), len(self._detector.classes)
        if xy.shape != (len(xy), 2) or not labels.shape == scores.shape == (len(xy),):
            raise ValueError("it must give x and y, a class and a score for each cell")
        if not ((xy >= -1) & (xy <= tile.shape[1::-1])).all():
            raise ValueError("a cell lies off the tile; x comes first")
        if not (np.isin(labels, range(classes)).all() and ((scores >= 0) & (scores <= 1)).all()):
            raise ValueError("a class is not among its own, or a score is not from 0 to 1")
        rows = np.zeros((len(xy), 2 + classes), np.float32)
        rows[:, :2] = xy.clip(0, np.subtract(tile.shape[1::-1], 1))
        rows[np.arange(len(xy)), 2 + labels.astype(int)] = np.maximum(scores, _LEAST_SCORE)
        return rows


def _failure(name: str, error: Exception) -> ConcordError:
    return ConcordError(f"The installed detector '{name}' failed: {error or type(error).__name__}")
