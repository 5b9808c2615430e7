"""A demo study of real breast-cancer patches, fetched from the BRCA-M2C data set."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pooch

from napari_concord.detector.in_study import detect_in_study
from napari_concord.detector.opening import open_source
from napari_concord.detector.platforms import require_torch
from napari_concord.detector.region_detection import DetectionTask
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.files import replacing
from napari_concord.model.messages import Remedy
from napari_concord.model.progress import Progress, no_progress, stage, tracked
from napari_concord.simulate.cells import TrueCells
from napari_concord.simulate.crowd import points_table
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.store import Study, create_study
from napari_concord.store.images import add_images
from napari_concord.store.importing import import_annotations

SOURCE_URL = (
    "https://raw.githubusercontent.com/TopoXLab/Dataset-BRCA-M2C/"
    "90e595410a9c5f0baa6b45aecf671bc87f576d1e/"
)
CREDIT = (
    "Images and published_labels: BRCA-M2C (Abousamra et al., ICCV 2021; BSD-3-Clause; "
    "github.com/TopoXLab/Dataset-BRCA-M2C), from TCGA. The simulated_ raters are simulated."
)
ANCHOR = "published_labels"
_REGISTRY = Path(__file__).with_name("real_demo_files.txt")
_MPP = 0.5
_CLASSES = ("lymphocyte", "tumor", "other")  # as the label files number them, from 1
_SKILLS = {"simulated_1": 0.85, "simulated_2": 0.75, "simulated_3": 0.6, "simulated_4": 0.45}


def build_real_demo(
    folder: Path,
    progress: Progress = no_progress,
    notify: Callable[[str], object] = lambda notice: None,
) -> Path:
    """The study's path. One that is already in the folder is left as it is."""
    location = folder / "brca-m2c.concord"
    notify(CREDIT)
    if location.exists():
        return location
    images = _download(folder, stage(progress, 0, 2))
    with replacing(location) as draft, create_study(draft, preset="three") as study:
        add_images(study, images, mpp=_MPP, set=PatchSet.CONTROL)
        import_annotations(study, _readings(study, folder))
        study.configure(anchor_id=study.rater(ANCHOR).id)
        _add_detector(study, stage(progress, 1, 2), notify)
    return location


def _download(folder: Path, progress: Progress) -> list[Path]:
    files = pooch.create(folder, SOURCE_URL)
    files.load_registry(_REGISTRY)
    pooch.get_logger().setLevel("WARNING")
    for name in tracked(files.registry, progress):
        try:
            files.fetch(name)
        except ValueError as error:
            raise ConcordError(
                f"{SOURCE_URL}{name} arrived with the wrong checksum, and was discarded. Try again."
            ) from error
        except OSError as error:
            raise ConcordError(
                f"Cannot download {SOURCE_URL}{name} into {folder}. Check the connection and the "
                "folder.",
                Remedy("Without --real, the demo needs no network.", ""),
            ) from error
    return [folder / name for name in files.registry if name.endswith(".png")]


def _readings(study: Study, folder: Path) -> Annotations:
    random = np.random.default_rng(0)
    readings = {}
    for image in study.images():
        assert image.width
        assert image.height
        labels = folder / "labels" / f"{Path(image.name).stem}_gt_class_coords.txt"
        y, x, number = np.loadtxt(labels, dtype=np.int32).T
        published = TrueCells(np.column_stack([x, y]).astype(float), number - 1)
        readings[ANCHOR, image.name] = published
        for rater, skill in _SKILLS.items():
            readings[rater, image.name] = annotate(
                published,
                Habits.from_skill(skill),
                random,
                size_px=(image.width, image.height),
                mpp=_MPP,
                classes=len(_CLASSES),
            )
    return Annotations(points_table(readings, _CLASSES))


def _add_detector(study: Study, progress: Progress, notify: Callable[[str], object]) -> None:
    try:
        require_torch("Showing the detector as a rater")
    except ConcordError as missing:
        notify(message_of(missing))
        return
    detect_in_study(study, DetectionTask(open_source(None), progress=progress))
