"""A study's patches as regions, and its finished readings as examples to learn from."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from napari_concord.detector.regions import Box, Example, Region, TrainingData
from napari_concord.model.entities import Kind, Patch, PatchSet, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.slides import Slide, open_slide
from napari_concord.study import Study
from napari_concord.study.history import points_of

_OPEN_PX = 32_000_000
_OPEN_SLIDES = 128
_PYRAMID_PX = _OPEN_PX // 8  # what a tiled file is taken to hold in its caches
_CACHED_READINGS = 256


class StudyRegions:
    """Makes regions that share the few most recently used images."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._open: OrderedDict[Path, Slide] = OrderedDict()
        self._lock = Lock()

    def of(self, patch: Patch) -> Region:
        image = patch.image
        slide = partial(self._slide, self._study.image_path(image))
        box = Box(patch.x, patch.y, patch.width or slide().width, patch.height or slide().height)
        return Region(patch.name, box, image.mpp_x, image.mpp_y, slide)

    def _slide(self, path: Path) -> Slide:
        with self._lock:
            slide = self._open[path] = self._open.pop(path, None) or open_slide(path)
            # Another thread may still be reading the oldest, so it is dropped and not closed.
            while len(self._open) > _OPEN_SLIDES or (
                len(self._open) > 1 and sum(map(_held_px, self._open.values())) > _OPEN_PX
            ):
                self._open.popitem(last=False)
        return slide


def _held_px(slide: Slide) -> int:
    tiled = slide.levels[0].tile_width < slide.width
    return min(slide.width * slide.height, _PYRAMID_PX if tiled else _OPEN_PX)


def training_data(
    study: Study,
    group: Iterable[Reading] | None = None,
    notify: Callable[[str], object] = lambda notice: None,
) -> TrainingData:
    """The training and validation sets. Of the former, a `group` keeps only its own readings."""
    patches = {patch.id: patch for patch in study.patches()}
    trusted = _trusted_readings(study)
    training_set: PatchSet | None = PatchSet.TRAIN
    if not any(patch.set == PatchSet.TRAIN for patch in patches.values()):
        training_set = None

    def of_set(readings: Iterable[Reading], wanted: PatchSet | None) -> list[Reading]:
        return [r for r in readings if r.patch_id in patches and patches[r.patch_id].set == wanted]

    train = of_set(trusted if group is None else group, training_set)
    if not train:
        raise ConcordError(
            f"{study.location} has no finished readings of training patches"
            f"{'' if group is None else ' in that group'}. Finish or import some; control, "
            "validation and test patches, and models' points, are never trained on."
        )
    if training_set is None:
        notify("The study has no training set, so the patches that are in no set are used.")
    names, labels = _merged_classes(study)
    regions = StudyRegions(study)

    @lru_cache(_CACHED_READINGS)
    def marks(reading: Reading) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        points = points_of(study, reading)
        return xy_of(points), np.array([labels[i] for i in points["class_id"].tolist()], np.int64)

    def examples(readings: Sequence[Reading]) -> list[Example]:
        check_pictures(study, (patches[r.patch_id] for r in readings))
        return [Example(regions.of(patches[r.patch_id]), partial(marks, r)) for r in readings]

    validation = examples(of_set(trusted, PatchSet.VALIDATION))
    return TrainingData(names, examples(train), validation, study.settings.radius_um)


def _trusted_readings(study: Study) -> list[Reading]:
    """For each patch, the latest reading by a reference, else the anchor, else every person."""
    anchor_id = study.settings.anchor_id
    standing = {
        rater.id: (rater.kind == Kind.REFERENCE, rater.id == anchor_id)
        for rater in study.raters()
        if rater.kind != Kind.MODEL
    }
    latest: dict[int, dict[int, Reading]] = defaultdict(dict)
    for reading in study.readings(state=State.FINISHED, repeat=0):
        if reading.rater_id in standing:
            latest[reading.patch_id][reading.rater_id] = reading
    return [
        reading
        for by_rater in latest.values()
        for best in [max(standing[rater_id] for rater_id in by_rater)]
        for rater_id, reading in by_rater.items()
        if standing[rater_id] == best
    ]


def _merged_classes(study: Study) -> tuple[list[str], Mapping[int, int]]:
    """The names of the classes after merging, and each class id's position among them."""
    classes = study.classes()
    kept = [each for each in classes if each.merged_into is None]
    position = {each.id: index for index, each in enumerate(kept)}
    labels = {each.id: position[each.merged_into or each.id] for each in classes}
    return [each.name for each in kept], labels


def check_pictures(study: Study, patches: Iterable[Patch]) -> None:
    """Find a missing image now, and not hours into the work."""
    for patch in patches:
        if not (path := study.image_path(patch.image)).exists():
            open_slide(path)
