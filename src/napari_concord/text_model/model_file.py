"""A text model as one safetensors file: numbers and JSON, and nothing that can be run."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.names import checked_name
from napari_concord.text_model.network import Arrays, Network
from napari_concord.text_model.recipes import TextRecipe, stored_network

FORMAT_VERSION = 1
MODEL, CHECKPOINT = "concord-text-model", "concord-text-checkpoint"
_DESCRIPTION = "description.json"  # an array of bytes, since the header's size is limited


@dataclass(frozen=True)
class TextModel:
    recipe: TextRecipe
    labels: list[str]
    network: Network
    codes: dict[str, str]
    """The code of each phrase that had one in training."""
    marks_abbreviations: bool
    """Whether the raters marked the abbreviation of a phrase that they had marked."""
    trained_on: list[str]
    """The `fingerprint` of each text that it learnt from."""


def fingerprint(text: str) -> str:
    """The same whatever the line ends, which copying a note often changes."""
    words = " ".join(text.removeprefix("\ufeff").split())
    return hashlib.blake2b(words.encode(errors="replace"), digest_size=8).hexdigest()


def stored_weights(network: Network) -> Arrays:
    """Matrices in half precision, which halves the file and moves no span that matters."""
    return {
        name: own.astype(np.float16) if own.ndim > 1 and own.dtype == np.float32 else own
        for name, own in network.weights().items()
    }


def save_model(path: Path, model: TextModel, training: dict[str, Any]) -> None:
    """`training` says how it was made, for whoever looks into the file."""
    description = {
        "recipe": model.recipe,
        "labels": model.labels,
        "settings": model.network.settings(),
        "codes": model.codes,
        "marks_abbreviations": model.marks_abbreviations,
        "trained_on": model.trained_on,
        "training": training,
    }
    write_arrays(path, MODEL, stored_weights(model.network), description)


def load_model(path: Path, device: str = "auto") -> TextModel:
    weights, stored = read_arrays(path, MODEL)
    with _reading(path):
        recipe = TextRecipe(stored["recipe"])
        labels = [checked_name(label, "label") for label in stored["labels"]]
        network = stored_network(recipe, stored["settings"], labels, device)
        if not all(np.isfinite(own).all() for own in weights.values()):
            raise ValueError("some weights are not numbers")
        network.set_weights(weights)
        codes = {str(phrase): str(code) for phrase, code in stored["codes"].items()}
        trained_on = list(map(str, stored["trained_on"]))
        return TextModel(
            recipe, labels, network, codes, bool(stored["marks_abbreviations"]), trained_on
        )


def write_arrays(path: Path, kind: str, arrays: Arrays, description: dict[str, Any]) -> None:
    from safetensors.numpy import save

    arrays = {name: np.asarray(own, order="C") for name, own in arrays.items()}
    arrays[_DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    header = {"format": kind, "version": str(FORMAT_VERSION), "sha256": _checksum(arrays)}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, header))


def read_arrays(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    from safetensors import safe_open

    if not path.is_file():
        raise ConcordError(f"There is no model file at {path}. Check the path.")
    with _reading(path), safe_open(path, "numpy") as file:
        header = file.metadata() or {}
        if header.get("format") != kind:
            raise ValueError("it holds something else")
        if (version := int(header["version"])) > FORMAT_VERSION:
            raise ConcordError(
                f"{path} is a version {version} text model, and this napari-concord reads up to "
                f"version {FORMAT_VERSION}. Upgrade napari-concord."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(arrays) != header["sha256"]:
            raise ValueError("its contents do not match their checksum")
        return arrays, dict(json.loads(arrays.pop(_DESCRIPTION).tobytes()))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ConcordError, MemoryError):
        raise
    except Exception as error:  # safetensors and tokenizers share no class with torch's errors.
        cause = str(error).partition("\n")[0][:200].rstrip(".:")
        raise ConcordError(
            f"{path} is damaged, or is not a model made by concord text-train ({cause}). "
            "Copy it again from its source, or choose another file."
        ) from error


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, own in sorted(arrays.items()):
        digest.update(f"{name} {own.dtype} {own.shape}".encode())
        digest.update(own.tobytes())
    return digest.hexdigest()
