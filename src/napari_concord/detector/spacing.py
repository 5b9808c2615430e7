"""Fitting the search for peaks to how closely a tissue's cells lie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_concord.detector.recipes import Architecture
from napari_concord.detector.regions import Example

_FEWEST_CELLS = 30


def spaced(architecture: Architecture, examples: Sequence[Example], mpp: float) -> Architecture:
    """Crowded cells need close peaks, and a large nucleus must not get two."""
    gaps_px = [np.empty(0)]
    for example in examples:
        xy = example.points()[0] * (example.region.mpp_x, example.region.mpp_y) / mpp
        if len(xy) > 1:
            gaps_px.append(KDTree(xy).query(xy, 2)[0][:, 1])
    if len(gaps := np.concatenate(gaps_px)) < _FEWEST_CELLS:
        return architecture
    gap_px = np.quantile(gaps, 0.1)
    spacing_px = int(np.clip(round(0.6 * gap_px), 4, 10))
    smoothing_px = float(np.clip(round((gap_px - 3) / 4, 1), 0.5, 2.5))
    return replace(architecture, spacing_px=spacing_px, smoothing_px=smoothing_px)
