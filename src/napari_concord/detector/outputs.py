"""Refusing an output before the long work, and not after it."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    """It tries a file, since `os.access` is true of every folder on Windows."""
    check_output(path, inputs)
    with suppress(OSError):
        if not path.is_dir():
            (probe := path.with_name(f".{secrets.token_hex(6)}")).touch(exist_ok=False)
            probe.unlink()
            return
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
