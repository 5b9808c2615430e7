"""The pictures cut so far, kept beside a data set until it is whole, so that an export resumes."""

import hashlib
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile

from napari_concord.dataset.grid import Grid
from napari_concord.detector.regions import Box
from napari_concord.slides import Slide

_VERSION = 1  # of the way in which pictures are cut
_OURS = re.compile(r"[0-9a-f]{40}\.(png|[0-9a-f]{8})")


def png_of(pixels: NDArray[np.uint8]) -> bytes:
    """Bare pixels, with none of the source's metadata."""
    return bytes(imagecodecs.png_encode(pixels, level=1))


class KeptPictures:
    """A picture is named by all that it depends on, so a kept one is never out of date."""

    def __init__(self, target: Path) -> None:
        target = target.resolve()
        self.folder = target.with_name(f"{target.name}.unfinished")

    def get(self, slide: Slide, grid: Grid, tile: Box) -> tuple[Path, bytes, bool]:
        """The file, its content, and whether an earlier run had made it."""
        source = slide.path.stat()
        key = _VERSION, os.fspath(slide.path), source.st_size, source.st_mtime_ns, grid, tile
        path = self.folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:40]}.png"
        if _is_whole(path):
            return path, path.read_bytes(), True
        png = png_of(grid.cut(slide, tile))
        self.folder.mkdir(exist_ok=True)
        (draft := path.with_suffix(f".{secrets.token_hex(4)}")).write_bytes(png)
        draft.replace(path)
        return path, png, False

    def clear(self) -> None:
        """Whatever else someone has put in the folder stays."""
        with suppress(OSError):
            with os.scandir(self.folder) as entries:
                for entry in entries:
                    if _OURS.fullmatch(entry.name):
                        Path(entry.path).unlink()
            self.folder.rmdir()


def _is_whole(path: Path) -> bool:
    """A power cut can leave a file's name without all of its content."""
    with suppress(OSError, SyntaxError, IndexError), PngImageFile(path) as picture:
        picture.verify()
        return True
    return False


def place(kept: Path, path: Path) -> None:
    try:
        path.hardlink_to(kept)
    except OSError:  # as on a memory stick
        shutil.copyfile(kept, path)
