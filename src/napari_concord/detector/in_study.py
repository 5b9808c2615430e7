"""Detecting in a study's patches, which makes the model one of its raters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from napari_concord.detector.appearance import difference
from napari_concord.detector.class_mapping import Targets, as_points, named_targets, rater_name
from napari_concord.detector.counts import Count
from napari_concord.detector.processes import gathered, own_share, process_group
from napari_concord.detector.region_detection import (
    DetectionTask,
    area_mm2,
    find_cells,
    slide_tissue,
    unfamiliar_notices,
)
from napari_concord.detector.states import States
from napari_concord.detector.study_data import StudyRegions, check_pictures
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model.entities import Kind, Patch, PatchSet, Rater, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.points import Points, xy_of
from napari_concord.model.progress import Progress, stage
from napari_concord.store import Study, history
from napari_concord.store.classes import add_classes
from napari_concord.store.exporting import export_readings, finished_readings
from napari_concord.store.releases import note_model

UNFAMILIAR = "unfamiliar"  # in the detail of a model's edit


class ModelReading(NamedTuple):
    points: Points
    area_mm2: float
    unfamiliar: str | None  # how the patch is unlike those that the model learned from


class ModelRater:
    """A detector that reads patches as people do: once in each round."""

    def __init__(
        self, study: Study, detector: TiledDetector, targets: Targets, name: str | None = None
    ) -> None:
        self.detector, self.targets = detector, targets
        self.regions = StudyRegions(study)
        self._study = study
        name = name or rater_name(detector.name, detector.info.classes, targets)
        self.rater = study.ensure_rater(name, Kind.MODEL)
        note_model(study, self.rater.id, detector.info.checksum)

    def read(self, patch: Patch, progress: Progress, skip_glass: bool = True) -> ModelReading:
        """The model's points, detected and stored unless they already are."""
        study, region = self._study, self.regions.of(patch)
        reading = study.reading(patch.id, self.rater.id)
        if reading.state == State.FINISHED:
            tissue = slide_tissue(self.detector, region, progress) if skip_glass else None
            how = difference(self.detector.info, region)
            return ModelReading(history.points_of(study, reading), area_mm2(region, tissue), how)
        finding = find_cells(self.detector, region, progress, skip_glass)
        points = as_points(finding.cells, self.targets, self.rater.id)
        # Another window may have stored the same points meanwhile.
        with suppress(history.ReadingMoved):
            detail: dict[str, Any] = {UNFAMILIAR: finding.unfamiliar} if finding.unfamiliar else {}
            history.store(study, [history.replacement(reading, points, study.actor, **detail)])
        finding.settle()
        return ModelReading(points, finding.area_mm2, finding.unfamiliar)


def detect_in_study(
    study: Study,
    job: DetectionTask,
    set: PatchSet | None = None,
    renames: Mapping[str, str] | None = None,
) -> list[Count]:
    """Store the model's reading of each patch as it is done, so that a second call resumes.

    Under `torchrun`, the first process writes the output and returns all the counts.
    """
    patches = checked_patches(study, set)
    return read_patches(study, model_rater(study, job, renames or {}), patches, job)


def checked_patches(study: Study, set: PatchSet | None = None) -> list[Patch]:
    patches = study.patches(set=set) if set else study.patches()
    if not patches:
        kind = f"{set} patches" if set else "patches"
        raise ConcordError(
            f"{study.location} has no {kind}.",
            Remedy("Add some with 'concord add'.", "Add some in the Study dock."),
        )
    check_pictures(study, patches)
    return patches


def model_rater(study: Study, job: DetectionTask, renames: Mapping[str, str]) -> ModelRater:
    """A study with no classes takes the model's."""
    with study.transaction():
        if not study.classes():
            add_classes(study, job.detector.info.classes)
        return ModelRater(study, job.detector, targets_of(study, job.detector, renames), job.rater)


def targets_of(study: Study, detector: TiledDetector, renames: Mapping[str, str]) -> Targets:
    states = States(study)
    if not renames and (state := states.with_checksum(detector.info.checksum)):
        return states.targets(state)
    return named_targets(detector.info.classes, study.classes(), renames)


def read_patches(
    study: Study, model: ModelRater, patches: Sequence[Patch], job: DetectionTask
) -> list[Count]:
    info, used = job.detector.info, [each for each in study.classes() if each in model.targets]
    own = own_share([model.regions.of(patch).area_mm2 for patch in patches])
    own_results = {}
    with process_group(job.detector.predictor.device):
        for done, position in enumerate(own):
            patch = patches[position]
            found = model.read(patch, stage(job.progress, done, len(own)), job.skip_glass)
            # All the points are stored, since the regions can change.
            region = model.regions.of(patch)
            class_ids = found.points["class_id"][region.counts(xy_of(found.points))]
            cells = {each.name: int((class_ids == each.id).sum()) for each in used}
            own_results[position] = Count(patch.name, cells, found.area_mm2), found.unfamiliar
        results = gathered(own_results)
    if results:
        job.notify(f"The points are stored in the study as the rater '{model.rater.name}'.")
        for notice in unfamiliar_notices(info, {count.name: how for count, how in results}):
            job.notify(notice)
        states = States(study)
        if seen := states.patch_ids(states.with_checksum(info.checksum)) & {p.id for p in patches}:
            job.notify(f"It learned from {len(seen):,} of the patches, so scores there flatter it.")
        _export(study, model.rater, patches, job)
    return [count for count, _ in results]


def _export(study: Study, rater: Rater, patches: Sequence[Patch], job: DetectionTask) -> None:
    if job.output:
        wanted = {patch.id for patch in patches}
        readings = finished_readings(study, [rater.name], study.settings.round)
        readings = [reading for reading in readings if reading.patch_id in wanted]
        for notice in export_readings(study, readings, job.output, job.format):
            job.notify(notice)
