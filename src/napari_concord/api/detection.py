"""The cell detector, for scripts."""

import os
from pathlib import Path

import pandas as pd

from napari_concord.api.arguments import Paths, path_list
from napari_concord.api.points import plain_table
from napari_concord.api.reporting import tell
from napari_concord.model.errors import require_extra


def detect(
    images: Paths,
    *,
    mpp: float | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Find the cells of images, slides or folders, as a points table with a score column.

    `model` is a file from `concord train`; by default the shipped one, for breast H&E.
    """
    require_extra("detector", "Detection")
    from napari_concord.detector.in_images import checked_images, points_in_images
    from napari_concord.detector.inference import open_detector
    from napari_concord.detector.region_detection import DetectionTask

    files = checked_images([Path(each) for each in path_list(images)], mpp)
    job = DetectionTask(open_detector(Path(model) if model else None, device), notify=tell)
    return plain_table(points_in_images(files, job).points)
