"""Which patches to mark next: those where a model is least sure, spread over the slides."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from napari_concord.detector.regions import Region
from napari_concord.detector.states import LEARNABLE
from napari_concord.detector.study_data import StudyRegions
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model.entities import Kind, Patch, State
from napari_concord.model.progress import Progress, tracked
from napari_concord.store import Study

MOST_SUGGESTIONS = 60  # and as many patches are looked at
_SIDE_PX = 384
_FAINTEST = 0.4  # the weakest peak that counts, as a share of the threshold
_SURE_CELLS = 20  # are added to each patch, so that glass with one speck does not come first


def suggest_patches(
    study: Study, detector: TiledDetector, count: int, progress: Progress
) -> pd.DataFrame:
    """Columns: patch, slide and doubt, from 0 to 1. A slide comes up again only after the rest."""
    with study.connection():
        people = [rater.id for rater in study.raters() if rater.kind != Kind.MODEL]
        read = study.readings(rater_id=people, state=[State.FINISHED, State.UNUSABLE])
        patches = [patch for patch in study.patches() if patch.set in LEARNABLE]
    done = {reading.patch_id for reading in read}
    waiting = [p for p in patches if p.id not in done and p.image.path]
    # Another draw after each finished patch, so that in time every patch is looked at.
    order = np.random.default_rng(len(done)).permutation(len(waiting))
    candidates = _in_turns(waiting[position] for position in order)[:MOST_SUGGESTIONS]
    regions = StudyRegions(study)
    doubts = {p.id: _doubt(detector, regions.of(p)) for p in tracked(candidates, progress)}
    ranked = sorted(candidates, key=lambda patch: -doubts[patch.id])
    ranked = _in_turns(p for p in ranked if doubts[p.id]) + [p for p in ranked if not doubts[p.id]]
    rows = [(patch.name, _slide(patch), doubts[patch.id]) for patch in ranked[:count]]
    return pd.DataFrame(rows, columns=["patch", "slide", "doubt"])


def _slide(patch: Patch) -> str:
    return patch.image.slide or patch.image.name


def _in_turns(patches: Iterable[Patch]) -> list[Patch]:
    by_slide: dict[str, list[Patch]] = defaultdict(list)
    for patch in patches:
        by_slide[_slide(patch)].append(patch)
    return [patch for patch in chain.from_iterable(zip_longest(*by_slide.values())) if patch]


def _doubt(detector: TiledDetector, region: Region) -> float:
    info = detector.info
    shape = region.counted.shape if region.counted else None
    centre = np.array(shape.representative_point().coords[0]) if shape else None
    piece = replace(region, box=region.piece(_SIDE_PX * info.mpp, centre))
    peaks = detector.counted_peaks(piece, _FAINTEST * min(info.thresholds))
    return doubt_of(peaks[:, 2:], info.thresholds)


def doubt_of(likelihoods: np.ndarray, thresholds: Sequence[float]) -> float:
    """The mean over peaks of the greater doubt: whether it is a cell, or which class it has."""
    margins = np.sort(np.pad(likelihoods / thresholds, ((0, 0), (1, 0))), axis=1)
    best, second = margins[:, -1], margins[:, -2]
    of_cell, of_class = (1 - np.abs(best - 1)).clip(0), second / best * (best >= 1)
    return round(float(np.maximum(of_cell, of_class).sum() / (len(best) + _SURE_CELLS)), 4)
