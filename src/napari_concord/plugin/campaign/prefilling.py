"""Having a model read every patch, so that the whole team is offered the same pre-fill."""

from pathlib import Path

from napari_concord.detector.class_mapping import LEAVE_OUT, Targets, is_one_to_one, namesakes
from napari_concord.detector.model_info import SHIPPED_MODEL, read_info
from napari_concord.model.errors import require_extra
from napari_concord.model.progress import Progress
from napari_concord.plugin.campaign.part import Part
from napari_concord.plugin.files import choose_files, home_of
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.store import Study


def prefill_from_file(part: Part) -> None:
    kinds = {"Models": [".safetensors"]}
    if paths := choose_files(part, "Choose a model", home_of(part.workspace), kinds):
        prefill_all(part, paths[0])


def prefill_all(part: Part, model: Path = SHIPPED_MODEL) -> None:
    """Ask what the model's classes stand for, unless that is plain, and start the work."""
    require_extra("detector", "Pre-fill")
    names, classes = read_info(model).classes, part.workspace.classes

    def start(targets: Targets) -> None:
        renames = {n: t.name if t else LEAVE_OUT for n, t in zip(names, targets, strict=True)}
        part.run("Detecting…", lambda study, progress: _detect(study, model, renames, progress))

    if is_one_to_one(targets := namesakes(names, classes), classes):
        start(targets)
    else:
        dialog = ClassDialog(part, names, classes, targets)
        dialog.accepted.connect(lambda: start(dialog.targets))
        dialog.open()


def _detect(study: Study, model: Path, renames: dict[str, str], progress: Progress) -> str:
    # torch takes seconds to import, which belong in the worker too.
    from napari_concord.detector.in_study import detect_in_study
    from napari_concord.detector.inference import open_detector
    from napari_concord.detector.region_detection import DetectionTask

    notices: list[str] = []
    job = DetectionTask(open_detector(model), progress=progress, notify=notices.append)
    counts = detect_in_study(study, job, renames=renames)
    return " ".join([f"All {len(counts):,} patches have a pre-fill.", *notices])
