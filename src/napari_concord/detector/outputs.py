"""Refusing an output before the long work, and not after it."""

from collections.abc import Iterable
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output, check_writable


def check_model_output(path: Path, inputs: Iterable[object]) -> None:
    if path.suffix.lower() != ".safetensors":
        raise ConcordError(f"A model's file name must end in .safetensors, unlike {path}.")
    check_output(path, inputs)
    check_writable(path)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
