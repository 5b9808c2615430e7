"""The finished tiles of a slide, kept on disk so that an interrupted detection can resume."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from napari_concord.detector.regions import Region
from napari_concord.model.errors import ConcordError
from napari_concord.model.version import __version__


class Journal:
    """Its name covers all that the peaks depend on, so a changed slide or model starts afresh."""

    def __init__(self, region: Region, model: object) -> None:
        image = region.slide().path.resolve()
        status = image.stat()
        subject = (
            image,
            status.st_size,
            status.st_mtime_ns,
            region.box,
            region.mpp_x,
            region.mpp_y,
        )
        key = hashlib.sha256(repr((__version__, model, subject)).encode()).hexdigest()
        self.path: Path = user_cache_path("napari-concord") / "unfinished" / f"{key[:32]}.npy"

    def read(self) -> dict[int, NDArray[np.float64]]:
        """Peaks by tile number. A record that was cut short is dropped."""
        tiles: dict[int, NDArray[np.float64]] = {}
        with self._writing(), self.path.open("a+b") as file:
            sound = file.seek(0)
            with suppress(ValueError, EOFError):
                while True:
                    number = int(np.lib.format.read_array(file))
                    tiles[number] = np.lib.format.read_array(file)
                    sound = file.tell()
            file.truncate(sound)
        return tiles

    def append(self, number: int, peaks: NDArray[np.float64]) -> None:
        with self._writing(), self.path.open("ab") as file:
            np.save(file, number)
            np.save(file, peaks)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise ConcordError(f"Cannot save progress to {self.path}: {error.strerror}.") from error
