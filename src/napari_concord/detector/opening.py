"""A detector by what users call it: a model file, an installed one's name, or nothing."""

import os
from pathlib import Path

from napari_concord.detector.model_info import SHIPPED_MODEL, read_info
from napari_concord.detector.platforms import require_torch
from napari_concord.detector.protocol import installed_detectors, open_installed
from napari_concord.detector.tiled import TiledDetector

ModelSource = str | os.PathLike[str] | None


def is_installed(model: ModelSource) -> bool:
    """A file of the same name comes first."""
    return model is not None and not Path(model).is_file() and str(model) in installed_detectors()


def open_source(model: ModelSource, device: str = "auto", fast: bool = False) -> TiledDetector:
    if is_installed(model):
        return open_installed(str(model))
    require_torch("Detection")
    from napari_concord.detector.inference import open_detector

    return open_detector(Path(model) if model else None, device, fast)


def classes_of(model: ModelSource) -> tuple[str, ...]:
    """For a model file, without the seconds that torch takes to load."""
    if is_installed(model):
        return open_installed(str(model)).info.classes
    require_torch("Pre-fill")
    return read_info(Path(model or SHIPPED_MODEL)).classes
