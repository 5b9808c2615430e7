"""Having a model read every patch, so that the whole team is offered the same pre-fill."""

from pathlib import Path

from napari_concord.api.study import Study
from napari_concord.detector.class_mapping import Targets, as_class_map, is_one_to_one, namesakes
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.opening import classes_of
from napari_concord.plugin.campaign.section import CampaignSection
from napari_concord.plugin.files import choose_files, home_of
from napari_concord.plugin.prefill.class_dialog import ClassDialog


def prefill_from_file(section: CampaignSection) -> None:
    kinds = {"Models": [".safetensors"]}
    if paths := choose_files(section, "Choose a model", home_of(section.workspace), kinds):
        prefill_all(section, paths[0])


def prefill_all(section: CampaignSection, model: Path = SHIPPED_MODEL) -> None:
    """Ask what the model's classes stand for, unless that is clear, and start the work."""
    names, classes = classes_of(model), section.workspace.classes

    def start(targets: Targets) -> None:
        renames = as_class_map(names, targets)
        section.run("Detecting…", lambda study: _detect(study, model, renames))

    if is_one_to_one(targets := namesakes(names, classes), classes):
        start(targets)
    else:
        dialog = ClassDialog(section, names, classes, targets)
        dialog.accepted.connect(lambda: start(dialog.targets))
        dialog.open()


def _detect(study: Study, model: Path, renames: dict[str, str]) -> str:
    study.prefill_all(model, class_map=renames)
    return f"All {len(study.patches()):,} patches have a pre-fill."
