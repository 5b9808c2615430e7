"""Choosing thresholds on the validation set, and scoring them there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement.coefficients import counts_of, f1, mean_f1
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.agreement.plain import plain
from napari_concord.detector.cells import classified
from napari_concord.detector.inference import Detector
from napari_concord.detector.regions import Example
from napari_concord.model.progress import Progress, no_progress, tracked

UNTUNED_THRESHOLD = 0.3
_CANDIDATES = np.arange(10, 91, 2) / 100
_STRICT_RADIUS_UM = 3.0
_MOST_READINGS = 600
# With fewer patches, a threshold for each class fits them and does worse on new ones.
_PATCHES_FOR_CLASS_THRESHOLDS = 30


class Validation:
    """A detector's peaks on validation patches, beside the cells that were marked there."""

    def __init__(
        self,
        detector: Detector,
        examples: Sequence[Example],
        radius_um: float,
        progress: Progress = no_progress,
    ) -> None:
        self._classes = detector.info.classes
        self._radii_um = sorted({radius_um, _STRICT_RADIUS_UM}, reverse=True)
        self._examples = examples[:: -(-len(examples) // _MOST_READINGS)]
        self._marked = [example.points() for example in self._examples]
        self._peaks: dict[str, NDArray[np.float64]] = {}
        regions = {example.region.name: example.region for example in self._examples}
        for region in tracked(regions.values(), progress):
            grid = detector.grid(region)
            self._peaks[region.name] = detector.peaks(grid, grid.tiles, _CANDIDATES[0])

    def best_thresholds(self) -> tuple[float, ...]:
        """Those with the highest mF1, averaged over the study's radius and 3 µm."""
        thresholds = np.full(len(self._classes), UNTUNED_THRESHOLD)
        groups = [np.ones(len(self._classes), bool)]
        if len(self._peaks) >= _PATCHES_FOR_CLASS_THRESHOLDS:
            groups += list(np.eye(len(self._classes), dtype=bool))
        for group in groups:
            trials = [np.where(group, candidate, thresholds) for candidate in _CANDIDATES]
            curve = np.nan_to_num([mean_f1(self._counts(trial)).mean() for trial in trials])
            if np.ptp(curve):
                # The top of the curve is flat and rough, so neighbours have a say.
                smooth = np.convolve(np.pad(curve, 2, "edge"), (1, 2, 3, 2, 1), "valid")
                thresholds = trials[smooth.argmax()]
        return tuple(thresholds.tolist())

    def scores(self, thresholds: Sequence[float]) -> dict[str, Any]:
        by_radius = [
            {
                "radius_um": radius_um,
                "mf1": float(mean_f1(counts)),
                "f1": dict(zip(self._classes, f1(counts).tolist(), strict=True)),
            }
            for radius_um, counts in zip(self._radii_um, self._counts(thresholds), strict=True)
        ]
        return plain({"patches": len(self._peaks), "by_radius": by_radius})

    def _counts(self, thresholds: Any) -> NDArray[np.int64]:
        """TP, FP and FN by radius and class."""
        classes = len(self._classes)
        tables = np.zeros((len(self._radii_um), classes + 1, classes + 1), np.int64)
        for example, marked in zip(self._examples, self._marked, strict=True):
            region = example.region
            found = Crowd.of([classified(self._peaks[region.name], thresholds)[:2]])
            for table, radius_um in zip(tables, self._radii_um, strict=True):
                reach = Reach.of(radius_um, region.mpp_x, region.mpp_y)
                table += confusions(marked, found, reach, Rule.SAME_CLASS, classes)[0]
        return counts_of(tables)
