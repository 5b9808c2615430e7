"""Choosing thresholds on the validation set, and scoring them there."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement.cells import TIED
from napari_concord.agreement.coefficients import counts_of, f1, mean_f1
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.matching import Rule, confusions, match
from napari_concord.detector.detections import classified
from napari_concord.detector.regions import TrainingData, thinned
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model.progress import Progress, no_progress, tracked

UNTUNED_THRESHOLD = 0.3
_CANDIDATES = np.arange(10, 91, 2) / 100
_STRICT_RADIUS_UM = 3.0
MOST_PATCHES = 300  # are enough to choose thresholds on
# With fewer patches, a threshold for each class fits them and does worse on new ones.
_PATCHES_FOR_CLASS_THRESHOLDS = 30


class Validation:
    """A detector's peaks on `data.validation`, beside the cells that were marked there.

    `among` picks some of those patches by position.
    """

    def __init__(
        self, detector: TiledDetector, data: TrainingData, progress: Progress = no_progress
    ) -> None:
        self._classes = np.array(detector.info.classes, object)
        self._scored = np.array([name not in data.unscored for name in self._classes])
        self._radii_um = list(dict.fromkeys([data.radius_um, _STRICT_RADIUS_UM]))
        self._regions = [example.region for example in data.validation]
        self._marked = [example.points() for example in data.validation]
        self._peaks = [
            detector.counted_peaks(region, _CANDIDATES[0])
            for region in tracked(self._regions, progress)
        ]

    def best_thresholds(self, among: Sequence[int] | None = None) -> tuple[float, ...]:
        """Those with the highest mF1, averaged over the study's radius and 3 µm."""
        among = thinned(range(len(self._peaks)) if among is None else among, MOST_PATCHES)
        thresholds = np.full(len(self._classes), UNTUNED_THRESHOLD)
        groups = [np.ones(len(self._classes), bool)]
        if len(among) >= _PATCHES_FOR_CLASS_THRESHOLDS:
            groups += list(np.eye(len(self._classes), dtype=bool))
        for group in groups if among else ():
            trials = [np.where(group, candidate, thresholds) for candidate in _CANDIDATES]
            pooled = [self.counts(trial.tolist(), among).sum(axis=0) for trial in trials]
            curve = np.nan_to_num(mean_f1(pooled).mean(axis=1))
            if np.ptp(curve):
                # The top of the curve is flat and rough, so neighbours have a say.
                smooth = np.convolve(np.pad(curve, 2, "edge"), (1, 2, 3, 2, 1), "valid")
                thresholds = trials[smooth.argmax()]
        return tuple(thresholds.tolist())

    def scores(self, thresholds: Sequence[float], among: Sequence[int] | None = None) -> dict:
        """As a model file holds them."""
        among = range(len(self._peaks)) if among is None else among
        pooled = self.counts(thresholds, among).sum(axis=0)
        by_radius: list[dict[str, Any]] = [
            {
                "radius_um": radius_um,
                "mf1": float(mean_f1(counts)),
                "f1": dict(zip(self._classes[self._scored], f1(counts).tolist(), strict=True)),
            }
            for radius_um, counts in zip(self._radii_um, pooled, strict=True)
        ]
        return json_value({"patches": len(among), "by_radius": by_radius})

    def counts(self, thresholds: Sequence[float], among: Iterable[int]) -> NDArray[np.int64]:
        """By patch, radius (the study's first), scored class, and TP, FP, FN."""
        tables = []
        for position in among:
            found = Crowd.of([classified(self._peaks[position], thresholds)[:2]]).only(self._scored)
            tables.append([self._table(position, found, each) for each in self._radii_um])
        return counts_of(np.array(tables))[:, :, self._scored]

    def _table(self, position: int, found: Crowd, radius_um: float) -> NDArray[np.int64]:
        """A cell whose class is tied is left out, with the point that was found on it."""
        region, (xy, labels) = self._regions[position], self._marked[position]
        reach, tied = Reach.of(radius_um, region.mpp_x, region.mpp_y), labels == TIED
        if tied.any():
            partners = match((xy, labels), found, reach, Rule.ANY_CLASS)
            found = found.where((partners < 0) | ~tied[partners])
        settled = xy[~tied], labels[~tied]
        return confusions(settled, found, reach, Rule.SAME_CLASS, len(self._classes))[0]
