"""One round of learning: tune the state in use, compare the two, and keep the better in use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_concord.agreement.crowd import Reach
from napari_concord.detector.appearance import MOST_KEPT, appearances_of
from napari_concord.detector.class_mapping import Targets, namesakes
from napari_concord.detector.corrections import correction_count
from napari_concord.detector.inference import Detector, with_one_view
from napari_concord.detector.lessons import Lessons
from napari_concord.detector.model_file import Model, checksum_of, load_model, save_model
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.regions import SAMPLES, Example, TrainingData, samples_of, thinned
from napari_concord.detector.rehearsal import SEARCHED_PATCHES, rehearsal_examples
from napari_concord.detector.states import States
from napari_concord.detector.tuning import Source, tuned
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.progress import Progress, tracked, weighted
from napari_concord.model.words import listed
from napari_concord.store import Study
from napari_concord.store.events import record
from napari_concord.store.prefill import Learned, state_name

# In corrections per cell. A state is held back for a rise over all that it is compared on.
_WORSE = 0.02
_WORSE_IF_BLENDED = 0.1  # on the marked patches, which such a state is meant to fit less closely
_WORSE_ON_EARLIER_PATCHES = 0.1
_FEWEST_EARLIER_CELLS = 200  # a state knows fewer by heart, and any new patch costs it that
_NEW_SHARE = 0.25  # at least, of the crops, for the patches that are new
_NEW_APPEARANCES = 12
_ENOUGH_TO_LACK_A_CLASS = 8  # patches; a class that is on none of so many may be let go
_COARSE = 2.5  # times the pixel size of the model


@dataclass(frozen=True)
class _Taught:
    """A model, and what it is to the study."""

    model: Model
    targets: Targets
    state: Learned | None = None

    def source(self, classes: Sequence[CellClass]) -> Source:
        own = [self.targets.index(c) if c in self.targets else None for c in classes]
        return Source(self.model, own)


def learn_round(
    study: Study,
    lessons: Lessons,
    quick: bool,
    start: Path | None,
    device: str,
    progress: Progress,
    notify: Callable[[str], object],
) -> Learned:
    """Go on from `start`, or else from the state in use. Until its end, it changes nothing."""
    states = States(study)
    first = start or _origin(states)
    origin = _load(states, lessons, first)
    parent = origin if start or not states.in_use else _load(states, lessons, None)
    earlier = _load(states, lessons, None) if start and states.in_use else parent
    known = states.patch_ids(parent.state)
    if not parent.state and (coarse := lessons.coarsest_mpp) > _COARSE * parent.model.info.mpp:
        notify(
            f"Some patches have pixels of {coarse:g} µm, and the model works at "
            f"{parent.model.info.mpp:g}. Small cells may be lost. Check that the size is right."
        )
    tuning, comparing = weighted(progress, 6 if quick else 40, 1)
    child = _child(origin, parent, lessons, known, quick, device, tuning)
    verdict = _compared(earlier, child, lessons, states.patch_ids(earlier.state), device, comparing)
    checksum = child.model.info.checksum
    state = Learned(
        checksum,
        parent.state.checksum if parent.state else None,
        parent.state.start if parent.state else "" if first == SHIPPED_MODEL else str(first),
        quick,
        [each.id for each in child.targets if each],
        sorted({lesson.reading.patch_id for lesson in lessons.all} - known),
        lessons.key,
        lessons.whole_patches,
        lessons.fields,
        [int(lessons.cells[lessons.classes.index(each)]) for each in child.targets if each],
        verdict.validation,
        verdict.held_back,
    )
    progress(1, 1)
    # The file comes first, so that the log never names one that a kill left unwritten.
    save_model(states.path(state.name), child.model.network, child.model.info)
    record(study, state)
    States(study).prune()
    if verdict.notice:
        notify(verdict.notice)
    return state


def _origin(states: States) -> Path:
    """Where the line began, for when its latest state cannot be used."""
    began = Path(states.latest.start) if states.latest else SHIPPED_MODEL
    return began if began.is_file() else SHIPPED_MODEL


def _load(states: States, lessons: Lessons, path: Path | None) -> _Taught:
    """A file, or else the state in use."""
    if path is None:
        assert states.in_use
        path = states.path(states.in_use.name)
    model = load_model(path)
    if not (state := states.with_checksum(model.info.checksum)):
        return _Taught(model, namesakes(model.info.classes, lessons.classes))
    if leak := states.leak(state):
        raise ConcordError(f"{path} cannot be learned on from.", leak)
    unmerged = {each.id: each for each in lessons.classes}
    ids = [each and (each.merged_into or each.id) for each in states.targets(state)]
    return _Taught(model, tuple(unmerged.get(class_id or 0) for class_id in ids), state)


def _child(
    origin: _Taught,
    parent: _Taught,
    lessons: Lessons,
    known: set[int],
    quick: bool,
    device: str,
    progress: Progress,
) -> _Taught:
    """It has the classes that were marked, and those that its parent already knew."""
    classes = [
        each
        for each, count in zip(lessons.classes, lessons.cells, strict=True)
        if count or each in parent.targets
    ]
    labels = np.array([classes.index(c) if c in classes else -1 for c in lessons.classes])
    examples = [_relabelled(lessons.example(lesson), labels) for lesson in lessons.all]
    is_new = [lesson.reading.patch_id not in known for lesson in lessons.all]
    new = [example for example, own in zip(examples, is_new, strict=True) if own]
    repeats = int(_NEW_SHARE * len(examples) / len(new)) if new else 0
    data = TrainingData([each.name for each in classes], examples + new * repeats, [])
    source, first = parent.source(classes), origin.source(classes)
    searching, tuning = weighted(progress, 1, 10 if quick else 80)
    lacking = {
        own: label
        for label, (each, own) in enumerate(zip(classes, first.classes, strict=True))
        if own is not None and not lessons.cells[lessons.classes.index(each)]
    }
    rehearsal = []
    if lacking and lessons.whole_patches < _ENOUGH_TO_LACK_A_CLASS:
        detector = Detector(with_one_view(origin.model), device)
        unread = lessons.unread(SEARCHED_PATCHES)
        rehearsal = rehearsal_examples(detector, unread, lacking, searching)
    model = tuned(source, first, data, rehearsal, quick, device, tuning)

    regions = [example.region for example in thinned(new or examples[-1:], _NEW_APPEARANCES)]
    seen = appearances_of(regions, model.info.mpp)
    if parent.state or None not in source.classes:
        seen += map(tuple, parent.model.info.appearances)
    facts = {"patches": lessons.whole_patches, "cells": int(lessons.cells.sum())}
    recipe = {**model.info.recipe, **facts, "appearances": list(dict.fromkeys(seen))[:MOST_KEPT]}
    info = replace(model.info, recipe=recipe, checksum=checksum_of(model.network))
    return _Taught(Model(state_name(info.checksum), info, model.network), tuple(classes))


def _relabelled(example: Example, labels: np.ndarray) -> Example:
    xy, own = example.points()
    return Example(example.region, lambda: (xy, labels[own]))


@dataclass(frozen=True)
class _Verdict:
    held_back: bool = False
    validation: float | None = None
    notice: str = ""


def _compared(
    earlier: _Taught,
    child: _Taught,
    lessons: Lessons,
    known: set[int],
    device: str,
    progress: Progress,
) -> _Verdict:
    """On the validation patches. With none, the marked ones can still show a state gone wrong."""
    mpp = child.model.info.mpp
    examples = samples_of(lessons.validation(), mpp)
    is_validation = any(len(each.points()[0]) for each in examples)
    is_old = np.zeros(len(examples), bool)
    if not is_validation:
        chosen = thinned(lessons.all[::-1], SAMPLES)
        examples = samples_of([lessons.example(each) for each in chosen], mpp)
        is_old = np.array([each.reading.patch_id in known for each in chosen])
    cells = np.array([len(each.points()[0]) for each in examples])
    before, after = (
        _corrections(taught, examples, lessons.classes, lessons.radius_um, device, own)
        for taught, own in zip((earlier, child), weighted(progress, 1, 1), strict=True)
    )

    def rates(among: np.ndarray | slice) -> tuple[float, float]:
        total = max(cells[among].sum(), 1)
        return float(before[among].sum() / total), float(after[among].sum() / total)

    was, now = rates(slice(None))
    name, validation = child.model.name, round(now, 4) if is_validation else None
    is_blended = child.model.info.recipe.get("origin_share", 0) > 0
    if now > was + (_WORSE_IF_BLENDED if is_blended and not is_validation else _WORSE):
        rival = earlier.model.name if any(earlier.targets) else "marking by hand"
        notice = Message(
            f"The new state, {name}, was held back: on the "
            f"{'validation' if is_validation else 'marked'} patches it needs {now:.2f} corrections "
            f"per cell, and {rival} {was:.2f}. Check the latest patches, or mark more.",
            Remedy(
                f"To use it anyway: concord learn STUDY --use {name}",
                "To use it anyway, choose it in the list of states under “Learning”.",
                "state",
            ),
        )
        return _Verdict(True, validation, notice)
    was, now = rates(is_old)
    new = [lesson for lesson in lessons.all if lesson.reading.patch_id not in known]
    if (
        new
        and cells[is_old].sum() >= _FEWEST_EARLIER_CELLS
        and now > was + _WORSE_ON_EARLIER_PATCHES
    ):
        notice = Message(
            f"After learning from {listed(lessons.names(new), 4)}, the earlier patches need "
            f"{now:.2f} corrections per cell, up from {was:.2f}. Check that all are marked alike.",
            Remedy(
                f"To go back: concord learn STUDY --use {earlier.model.name}",
                f"To go back, choose {earlier.model.name} in the list of states under “Learning”.",
                "state",
            ),
        )
        return _Verdict(False, validation, notice)
    return _Verdict(False, validation)


def _corrections(
    taught: _Taught,
    examples: Sequence[Example],
    classes: Sequence[CellClass],
    radius_um: float,
    device: str,
    progress: Progress,
) -> np.ndarray:
    if not any(taught.targets):
        return np.array([len(each.points()[0]) for each in examples])
    detector = Detector(with_one_view(taught.model), device)
    labels = np.array([classes.index(each) if each else -1 for each in taught.targets])
    counts = []
    for example in tracked(examples, progress):
        found, region = detector.detect(example.region), example.region
        own = np.where(region.counts(found.xy), labels[found.labels], -1)
        reach = Reach.of(radius_um, region.mpp_x, region.mpp_y)
        counts.append(
            correction_count(example.points(), (found.xy[own >= 0], own[own >= 0]), reach)
        )
    return np.array(counts)
