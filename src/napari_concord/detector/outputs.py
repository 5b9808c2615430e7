"""Refusing an output before the long work, and not after it."""

from collections.abc import Iterable
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output
from napari_concord.model.places import can_write_in, long_path


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    check_output(path, inputs)
    whole = long_path(path)
    if whole.is_dir() or not (whole.parent.is_dir() and can_write_in(whole.parent)):
        raise ConcordError(f"Cannot write {path}. Name a file in a folder that you can write to.")


def check_model_output(path: Path, inputs: Iterable[object]) -> None:
    if path.suffix.lower() != ".safetensors":
        raise ConcordError(f"A model's file name must end in .safetensors, unlike {path}.")
    check_writable(path, inputs)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
