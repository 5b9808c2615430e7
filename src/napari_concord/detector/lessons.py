"""What a study's own model may learn from: finished readings, and checked fields of open ones."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from napari_concord.detector.regions import Box, Example, Region, cut_to, thinned
from napari_concord.detector.states import LEARNABLE
from napari_concord.detector.study_data import StudyExamples, StudyRegions
from napari_concord.model.entities import Kind, Patch, PatchSet, Reading, State
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import listed
from napari_concord.store import Study

Fields = Mapping[str, Sequence[Sequence[int]]]
"""By an open reading's uuid, the x, y, width and height of each field that its rater checked."""

_MOST_READINGS = 300  # a round of learning sees too few crops to do justice to more


@dataclass(frozen=True)
class Lesson:
    reading: Reading
    field: Box | None = None  # None for the whole patch


class Lessons:
    """In the order in which they were finished, with the fields last."""

    def __init__(
        self, study: Study, fields: Fields, notify: Callable[[str], object] = lambda notice: None
    ) -> None:
        self._study = study
        with study.connection():
            self._examples = examples = StudyExamples(study)
            settings, opened = study.settings, study.readings(uuid=list(fields), state=State.OPEN)
        self.classes, self.radius_um = examples.classes, settings.radius_um
        trusted = chain.from_iterable(examples.trusted(s, settings.anchor_id) for s in LEARNABLE)
        finished = sorted(chain.from_iterable(trusted), key=_age)
        if len(finished) > _MOST_READINGS:
            notify(
                Message(
                    f"It learns from the latest {_MOST_READINGS} of {len(finished):,} readings.",
                    Remedy("'concord train' uses all.", "Training a model uses all."),
                )
            )
        whole = {reading.patch_id for reading in finished}
        lessons = [Lesson(reading) for reading in finished[-_MOST_READINGS:]]
        for reading in opened:
            patch = examples.patches.get(reading.patch_id)
            by_person = examples.kinds[reading.rater_id] != Kind.MODEL
            if patch and patch.set in LEARNABLE and by_person and patch.id not in whole:
                on_patch = (Box(*box).within(box_of(patch)) for box in fields[reading.uuid])
                lessons += [Lesson(reading, b) for b in dict.fromkeys(on_patch) if all(b[2:])]
        self.all = [lesson for lesson in lessons if self._has_picture(self._patch(lesson.reading))]
        if lost := {self._patch(each.reading).name for each in {*lessons} - {*self.all}}:
            notify(f"Left out, since the picture is missing: {listed(sorted(lost))}.")

    @property
    def fields(self) -> dict[str, list[list[int]]]:
        by_reading: dict[str, list[list[int]]] = {}
        for lesson in self.all:
            if lesson.field:
                by_reading.setdefault(lesson.reading.uuid, []).append(list(lesson.field))
        return by_reading

    @property
    def whole_patches(self) -> int:
        return len({lesson.reading.patch_id for lesson in self.all if not lesson.field})

    @property
    def coarsest_mpp(self) -> float:
        return max(self._patch(lesson.reading).image.mpp_x for lesson in self.all)

    @cached_property
    def key(self) -> str:
        """Changes with the marks and the classes, but not with the time spent on a reading."""
        digest = hashlib.sha256(repr([(each.id, each.name) for each in self.classes]).encode())
        for lesson in self.all:
            example = self.example(lesson)
            rows, area = np.column_stack(example.points()), example.region.counted
            digest.update(repr((lesson.reading.uuid, lesson.field, area and area.key)).encode())
            digest.update(np.unique(rows, axis=0).tobytes())
        return digest.hexdigest()

    @cached_property
    def cells(self) -> NDArray[np.int64]:
        """By class."""
        labels = [np.empty(0, np.int64), *(self.example(each).points()[1] for each in self.all)]
        return np.bincount(np.concatenate(labels), minlength=len(self.classes))

    def example(self, lesson: Lesson) -> Example:
        (whole,) = self._examples.data([lesson.reading], []).train
        return cut_to(whole, lesson.field) if lesson.field else whole

    def validation(self) -> Sequence[Example]:
        """To compare states on, and never to learn from."""
        judged = self._examples.trusted(PatchSet.VALIDATION)
        judged = [own for own in judged if self._has_picture(self._patch(own[0]))]
        return self._examples.data([], judged).validation

    def unread(self, most: int) -> list[Region]:
        """An even sample of the patches that it may learn from, and that have no lesson."""
        taught, regions = {each.reading.patch_id for each in self.all}, StudyRegions(self._study)
        patches = [p for p in self._examples.patches.values() if p.set in LEARNABLE]
        chosen = thinned([patch for patch in patches if patch.id not in taught], most)
        return [regions.of(patch) for patch in chosen if self._has_picture(patch)]

    def names(self, lessons: Iterable[Lesson]) -> list[str]:
        return list(dict.fromkeys(self._patch(lesson.reading).name for lesson in lessons))

    def _patch(self, reading: Reading) -> Patch:
        return self._examples.patches[reading.patch_id]

    def _has_picture(self, patch: Patch) -> bool:
        image = patch.image
        return image.path is not None and self._study.image_path(image).exists()


def _age(reading: Reading) -> tuple[float, int]:
    return reading.finished_at.timestamp() if reading.finished_at else 0, reading.patch_id


def box_of(patch: Patch) -> Box:
    return Box(patch.x, patch.y, patch.width or 0, patch.height or 0)
