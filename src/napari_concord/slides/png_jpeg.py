"""PNG and JPEG files, which can only be decoded whole."""

from contextlib import suppress
from pathlib import Path
from threading import Lock

import imagecodecs
import numpy as np
from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from napari_concord.slides.colour import Rgb, to_rgb, white_level
from napari_concord.slides.slide import Slide, check_piece, pyramid, unshown_of

PNG_START, JPEG_START = b"\x89PNG", b"\xff\xd8\xff"
_PNG_END, _JPEG_END = b"IEND\xaeB`\x82", b"\xff\xd9"


class PlainImage(Slide):
    """Decoded at the first read. Its dpi describes a printout, so it has no pixel size."""

    def __init__(self, path: Path, *, png: bool) -> None:
        self.path = path
        self._png = png
        self._pixels: Rgb | None = None
        self._lock = Lock()
        # Image.open would apply Pillow's process-wide size limit in place of ours.
        with (PngImageFile if png else JpegImageFile)(path) as header:
            width, height = header.size
            frames = getattr(header, "n_frames", 1) if png else 1
        self.unshown = unshown_of(3, frames)
        if exif_orientation(path) != 1:
            self.unshown += ("The pixels are shown as stored, not as the EXIF tag turns them.",)
        check_piece(width, height, path, "Save it as a tiled TIFF.")
        self.levels = pyramid([(width, height, width)])
        if not _ends_with(path, _PNG_END if png else _JPEG_END):
            self._decode()  # tells a truncated file from one with something appended

    def close(self) -> None:
        self._pixels = None

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        with self._lock:
            pixels = self._pixels = self._decode() if self._pixels is None else self._pixels
        return pixels[y : y + height, x : x + width].copy()

    def _decode(self) -> Rgb:
        if not self._png:
            with JpegImageFile(self.path) as image:
                return np.asarray(image.convert("RGB"))
        # Pillow would drop the low byte of 16-bit colour.
        samples = np.atleast_3d(imagecodecs.png_decode(self.path.read_bytes()))
        return to_rgb(samples, white_level(samples), alpha=samples.shape[2] in (2, 4))


def exif_orientation(path: Path) -> int:
    """How most viewers turn a JPEG, as EXIF numbers it. It is 1 for any other file."""
    with suppress(OSError, SyntaxError, ValueError), JpegImageFile(path) as header:
        orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
        return orientation if orientation in range(1, 9) else 1
    return 1


def _ends_with(path: Path, marker: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(-len(marker), 2)
        return file.read() == marker
