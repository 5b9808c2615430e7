"""Detecting in a study's patches, which makes the model one of its raters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from napari_concord.detector.class_mapping import Targets, as_points, named_targets, rater_name
from napari_concord.detector.counts import Count
from napari_concord.detector.devices import process_group
from napari_concord.detector.inference import Detector
from napari_concord.detector.region_detection import (
    DetectionTask,
    area_mm2,
    find_cells,
    gathered,
    own_share,
    slide_tissue,
)
from napari_concord.detector.study_data import StudyRegions, check_pictures
from napari_concord.model.entities import Kind, Patch, PatchSet, Rater, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, stage
from napari_concord.store import Study, history
from napari_concord.store.classes import add_classes
from napari_concord.store.exporting import export_readings, finished_readings


class ModelRater:
    """A detector that reads patches as people do: once in each round."""

    def __init__(
        self, study: Study, detector: Detector, targets: Targets, name: str | None = None
    ) -> None:
        self.detector, self.targets = detector, targets
        self.regions = StudyRegions(study)
        self._study = study
        name = name or rater_name(detector.name, detector.info.classes, targets)
        self.rater = study.ensure_rater(name, Kind.MODEL)

    def read(
        self, patch: Patch, progress: Progress, skip_glass: bool = True
    ) -> tuple[Points, float]:
        """The model's points, detected and stored unless they already are, and the area in mm²."""
        study, region = self._study, self.regions.of(patch)
        reading = study.reading(patch.id, self.rater.id)
        if reading.state == State.FINISHED:
            tissue = slide_tissue(self.detector, region, progress) if skip_glass else None
            return history.points_of(study, reading), area_mm2(region, tissue)
        finding = find_cells(self.detector, region, progress, skip_glass)
        points = as_points(finding.cells, self.targets, self.rater.id)
        # Another window may have stored the same points meanwhile.
        with suppress(history.ReadingMoved):
            history.store(study, [history.replacement(reading, points, study.actor)])
        finding.settle()
        return points, finding.area_mm2


def detect_in_study(
    study: Study,
    job: DetectionTask,
    set: PatchSet | None = None,
    renames: Mapping[str, str] | None = None,
) -> list[Count]:
    """Store the model's reading of each patch as it is done, so that a second call resumes.

    Under `torchrun`, the first process writes the output and returns all the counts.
    """
    patches = study.patches(set=set) if set else study.patches()
    if not patches:
        kind = f"{set} patches" if set else "patches"
        raise ConcordError(
            f"{study.location} has no {kind}.",
            Remedy("Add some with 'concord add'.", "Add some in the Study dock."),
        )
    check_pictures(study, patches)
    with study.transaction():
        classes = study.classes() or add_classes(study, job.detector.info.classes)
        targets = named_targets(job.detector.info.classes, classes, renames or {})
        model = ModelRater(study, job.detector, targets, job.rater)
    used = [each for each in classes if each in targets]
    own = own_share([model.regions.of(patch).area_mm2 for patch in patches])
    own_counts = {}
    with process_group(job.detector.predictor.device):
        for done, position in enumerate(own):
            patch = patches[position]
            points, area = model.read(patch, stage(job.progress, done, len(own)), job.skip_glass)
            cells = {each.name: int((points["class_id"] == each.id).sum()) for each in used}
            own_counts[position] = Count(patch.name, cells, area)
        counts = gathered(own_counts)
    if counts:
        job.notify(f"The points are stored in the study as the rater '{model.rater.name}'.")
        _export(study, model.rater, patches, job)
    return counts


def _export(study: Study, rater: Rater, patches: Sequence[Patch], job: DetectionTask) -> None:
    if job.output:
        wanted = {patch.id for patch in patches}
        readings = finished_readings(study, [rater.name], study.settings.round)
        readings = [reading for reading in readings if reading.patch_id in wanted]
        for notice in export_readings(study, readings, job.output, job.format):
            job.notify(notice)
