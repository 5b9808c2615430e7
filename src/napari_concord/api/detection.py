"""Finding cells with a model, in image files or in a study."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from napari_concord.api.arguments import Paths, chosen, path_list
from napari_concord.api.points import editable_table
from napari_concord.api.study_base import StudyBase
from napari_concord.detector.counts import Count
from napari_concord.detector.in_images import checked_images, detect_in_images, points_in_images
from napari_concord.detector.in_study import detect_in_study
from napari_concord.detector.opening import is_installed, open_source
from napari_concord.detector.region_detection import DetectionTask
from napari_concord.model.entities import PatchSet
from napari_concord.model.outputs import check_output, check_writable
from napari_concord.model.reporting import current_progress, tell


def detect(
    images: Paths,
    *,
    mpp: float | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Find the cells of images, slides or folders, as a points table with a score column.

    `model` is a file from `concord train` or `concord learn`, or the name of an installed
    detector; by default the shipped one, for breast H&E.
    """
    task = detection_task(model, device)
    files = checked_images([Path(each) for each in path_list(images)], mpp)
    return editable_table(points_in_images(files, task).points)


def count_in_images(images: Paths, mpp: float | None, task: DetectionTask) -> list[Count]:
    """Like `detect`, but the points go to the task's output, and only their counts come back."""
    return detect_in_images(checked_images([Path(each) for each in path_list(images)], mpp), task)


def detection_task(
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    *,
    rater: str | None = None,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    fast: bool = False,
    all_tiles: bool = False,
) -> DetectionTask:
    if output:
        check_output(output, [model])
        check_writable(Path(output))
    detector = open_source(model, device, fast)
    if not is_installed(model):
        from napari_concord.detector.devices import device_notices

        tell(*device_notices(device))
    path = Path(output) if output else None
    return DetectionTask(detector, rater, path, format, not all_tiles, current_progress(), tell)


class DetectionActions(StudyBase):
    def detect(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        set: str | None = None,
        class_map: Mapping[str, str] | None = None,
        rater: str | None = None,
        output: str | os.PathLike[str] | None = None,
        format: str | None = None,
        device: str = "auto",
        fast: bool = False,
        all_tiles: bool = False,
    ) -> list[Count]:
        """Have a model read the patches, as a rater, and count each one's cells.

        Each patch is stored as it is done, so a second call resumes. `class_map` names the
        study's class for each of the model's that has another name, or "none". `output` is a file
        for the points. `fast` does not average over flips, and `all_tiles` does not skip glass.
        """
        its_set = chosen(PatchSet, set, "set") if set else None
        task = detection_task(
            model, device, rater=rater, output=output, format=format, fast=fast, all_tiles=all_tiles
        )
        return detect_in_study(self._store, task, its_set, class_map)
