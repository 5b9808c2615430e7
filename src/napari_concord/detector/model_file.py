"""Saving and loading a trained network, as safetensors in half precision."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn

from napari_concord.detector.model_info import ModelInfo, read_info, reading_model
from napari_concord.detector.network import build_network
from napari_concord.model.files import replacing


@dataclass(frozen=True)
class Model:
    name: str  # as a rater
    info: ModelInfo
    network: nn.Module


def save_model(path: Path, network: nn.Module, info: ModelInfo) -> ModelInfo:
    """Write the file, and give back the description with its checksum."""
    weights = _stored_weights(network)
    info = replace(info, checksum=_checksum(weights))
    write_tensors(path, weights, info.metadata())
    return info


def load_model(path: Path) -> Model:
    """Needs no network connection, and runs no code from the file."""
    info = read_info(path)
    with reading_model(path):
        weights = safetensors.torch.load_file(path)
        if _checksum(weights) != info.checksum:
            raise ValueError("its weights do not match their checksum")
        network = build_network(info.architecture, len(info.classes))
        network.load_state_dict(weights)
    return Model(info.rater_name(path), info, network.eval())


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    contiguous = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(contiguous, metadata))


def checksum_of(network: nn.Module) -> str:
    """The one that its file will have."""
    return _checksum(_stored_weights(network))


def _stored_weights(network: nn.Module) -> dict[str, Tensor]:
    # Variances can pass the range of half precision, and are few.
    return {name: x.half() if x.ndim > 1 else x for name, x in network.state_dict().items()}


def _checksum(weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].cpu().numpy().tobytes())
    return digest.hexdigest()
