"""A model file's network as a detector."""

from dataclasses import replace
from pathlib import Path

from napari_concord.detector.devices import pick_device
from napari_concord.detector.model_file import Model, load_model
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.predictor import Predictor
from napari_concord.detector.tiled import TiledDetector


class Detector(TiledDetector):
    """A model, ready on a device. `eager` turns the speed-ups off."""

    def __init__(self, model: Model, device: str = "auto", *, eager: bool = False) -> None:
        predictor = Predictor(model.network, model.info.architecture, pick_device(device), eager)
        super().__init__(model.name, model.info, predictor)


def open_detector(path: Path | None = None, device: str = "auto", fast: bool = False) -> Detector:
    """The model in a file, or else the shipped one. `fast` does not average over flips."""
    model = load_model(path or SHIPPED_MODEL)
    return Detector(with_one_view(model) if fast else model, device)


def with_one_view(model: Model) -> Model:
    if model.info.architecture.views == 1:
        return model
    info = replace(model.info, architecture=replace(model.info.architecture, views=1))
    return Model(f"{model.name}-fast", info, model.network)
