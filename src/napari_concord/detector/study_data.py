"""A study's patches as regions, and its finished readings as examples to learn from."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement.cells import group_cells
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.detector.regions import Box, Example, Region, TrainingData
from napari_concord.model.entities import Kind, Patch, PatchSet, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.model.regions import CountedArea
from napari_concord.slides import Slide, open_slide
from napari_concord.store import Study
from napari_concord.store.history import points_of
from napari_concord.store.indexing import label_lookup
from napari_concord.store.regions import regions_by_patch

_Marks = tuple[NDArray[np.float64], NDArray[np.int64]]

_OPEN_PX = 32_000_000
_OPEN_SLIDES = 128
_PYRAMID_PX = _OPEN_PX // 8  # what a tiled file is taken to hold in its caches
_CACHED_READINGS = 256


class StudyRegions:
    """Makes regions that share the few most recently used images."""

    def __init__(self, study: Study) -> None:
        self._study, self._slides = study, _OpenSlides()
        self._regions = regions_by_patch(study)
        self._counted: dict[int, CountedArea] = {}

    def counted(self, patch: Patch) -> CountedArea | None:
        """None for a patch that has no regions."""
        if patch.id in self._regions and patch.id not in self._counted:
            self._counted[patch.id] = CountedArea.of(patch, self._regions[patch.id])
        return self._counted.get(patch.id)

    def of(self, patch: Patch) -> Region:
        image = patch.image
        slide = partial(self._slides.get, self._study.image_path(image))
        box = Box(patch.x, patch.y, patch.width or slide().width, patch.height or slide().height)
        return Region(patch.name, box, image.mpp_x, image.mpp_y, slide, self.counted(patch))


class _OpenSlides:
    def __init__(self) -> None:
        self._open: OrderedDict[Path, Slide] = OrderedDict()
        self._lock = Lock()

    def __reduce__(self) -> tuple[Callable[[], "_OpenSlides"], tuple[()]]:
        """Regions that are sent to another process share the slides that it has open."""
        return _slides_of_this_process, ()

    def get(self, path: Path) -> Slide:
        with self._lock:
            slide = self._open[path] = self._open.get(path) or open_slide(path)
            self._open.move_to_end(path)
            # Another thread may still be reading the oldest, so it is dropped and not closed.
            while len(self._open) > _OPEN_SLIDES or (
                len(self._open) > 1 and sum(map(_held_px, self._open.values())) > _OPEN_PX
            ):
                self._open.popitem(last=False)
        return slide


@cache
def _slides_of_this_process() -> _OpenSlides:
    return _OpenSlides()


def _held_px(slide: Slide) -> int:
    tiled = slide.levels[0].tile_width < slide.width
    return min(slide.width * slide.height, _PYRAMID_PX if tiled else _OPEN_PX)


class StudyExamples:
    """A study's finished readings, as they now stand. Models' readings are never among them."""

    def __init__(self, study: Study, readings: Iterable[Reading] | None = None) -> None:
        """`readings` narrows it to some of the finished ones, in the study's order."""
        self._study, self._settings = study, study.settings
        self._regions = StudyRegions(study)
        self.patches = {patch.id: patch for patch in study.patches()}
        self.kinds = {rater.id: rater.kind for rater in study.raters()}
        classes = study.classes()
        self.classes = [each for each in classes if each.merged_into is None]
        self._labels = label_lookup(classes).astype(np.int64)
        self._marks = lru_cache(_CACHED_READINGS)(self._read_marks)
        self._latest: dict[int, dict[int, Reading]] = defaultdict(dict)
        has_set = any(patch.set == PatchSet.TRAIN for patch in self.patches.values())
        self.training_set = PatchSet.TRAIN if has_set else None
        if readings is None:
            readings = study.readings(state=State.FINISHED, repeat=0)
        for reading in readings:
            if reading.patch_id in self.patches and self.kinds[reading.rater_id] != Kind.MODEL:
                self._latest[reading.patch_id][reading.rater_id] = reading

    def trusted(self, wanted: PatchSet | None, anchor_id: int | None = None) -> list[list[Reading]]:
        """For each patch of a set, the latest by a reference, else the anchor, else each person."""
        chosen = []
        for patch_id, by_rater in self._latest.items():
            if self.patches[patch_id].set == wanted:
                ranks = {i: (self.kinds[i] == Kind.REFERENCE, i == anchor_id) for i in by_rater}
                best = max(ranks.values())
                chosen.append([own for i, own in by_rater.items() if ranks[i] == best])
        return chosen

    def data(self, train: Sequence[Reading], judged: Sequence[Sequence[Reading]]) -> TrainingData:
        """To learn from each of `train`, and to score against each patch's `judged` readings."""
        return TrainingData(
            [each.name for each in self.classes],
            [Example(self._region(each), partial(self._marks, each)) for each in train],
            [Example(self._region(own[0]), partial(self._reference, own)) for own in judged],
            self._settings.radius_um,
            [each.name for each in self.classes if not each.scored],
        )

    def _region(self, reading: Reading) -> Region:
        check_pictures(self._study, [patch := self.patches[reading.patch_id]])
        return self._regions.of(patch)

    def _read_marks(self, reading: Reading) -> _Marks:
        points = points_of(self._study, reading)
        if area := self._regions.counted(self.patches[reading.patch_id]):
            points = area.counted(points)
        return xy_of(points), self._labels[points["class_id"]]

    def deciding(self, readings: Sequence[Reading]) -> list[Reading]:
        """Of a patch's trusted readings: the adjudicated one, another reference, or else all."""
        if self.kinds[readings[0].rater_id] == Kind.REFERENCE:
            return [max(readings, key=lambda each: bool(each.based_on))]
        return list(readings)

    def _reference(self, readings: Sequence[Reading]) -> _Marks:
        """The one deciding reading, or else the consensus."""
        if len(readings := self.deciding(readings)) == 1:
            return self._marks(readings[0])
        image = self.patches[readings[0].patch_id].image
        scored = np.array([each.scored for each in self.classes])
        crowd = Crowd.of([self._marks(each) for each in readings]).only(scored)
        reach = Reach.of(self._settings.radius_um, image.mpp_x, image.mpp_y)
        cells = group_cells(crowd, reach, len(scored))
        agreed = cells.at_quorum(self._settings.quorum)
        return cells.centres[agreed], cells.labels[agreed].astype(np.int64)


def training_data(
    study: Study,
    group: Iterable[Reading] | None = None,
    notify: Callable[[str], object] = lambda notice: None,
) -> TrainingData:
    """The training and validation sets. Of the former, a `group` keeps only its own readings."""
    examples = StudyExamples(study)
    sets = {patch.id: patch.set for patch in examples.patches.values()}
    training_set = examples.training_set
    if group is None:
        train = list(chain.from_iterable(examples.trusted(training_set, study.settings.anchor_id)))
    else:
        train = [r for r in group if r.patch_id in sets and sets[r.patch_id] == training_set]
    if not train:
        raise ConcordError(
            f"{study.location} has no finished readings of training patches"
            f"{'' if group is None else ' in that group'}. Finish or import some; control, "
            "validation and test patches, and models' points, are never trained on."
        )
    if training_set is None:
        notify("The study has no training set, so the patches that are in no set are used.")
    return examples.data(train, examples.trusted(PatchSet.VALIDATION))


def check_pictures(study: Study, patches: Iterable[Patch]) -> None:
    """Find a missing image now, and not hours into the work."""
    for patch in patches:
        if not (path := study.image_path(patch.image)).exists():
            open_slide(path)
