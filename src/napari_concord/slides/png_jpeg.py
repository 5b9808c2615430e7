"""PNG and JPEG files, which can only be decoded whole."""

from contextlib import suppress
from pathlib import Path
from threading import Lock

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from napari_concord.slides import channel_png, channels
from napari_concord.slides.channels import Intensities
from napari_concord.slides.colour import Rgb, to_rgb, white_level
from napari_concord.slides.slide import Slide, check_piece, pyramid, unshown_of

PNG_START, JPEG_START = b"\x89PNG", b"\xff\xd8\xff"
_PNG_END, _JPEG_END = b"IEND\xaeB`\x82", b"\xff\xd9"
_PNG_HEADER_BYTES = 26
_PNG_IN_COLOUR = 2  # a bit of the colour type


class PlainImage(Slide):
    """Decoded at the first read. Its dpi describes a printout, so it has no pixel size."""

    def __init__(self, path: Path, *, png: bool) -> None:
        self.path = path
        self._png = png
        self._pixels: Rgb | None = None
        self._deep: tuple[NDArray[np.uint16], float] | None = None  # samples, and their white
        self._carried: list[bytes] = []
        self._decoded: dict[int, NDArray[np.uint16]] = {}  # of those
        self._lock = Lock()
        # Image.open would apply Pillow's process-wide size limit in place of ours.
        with (PngImageFile if png else JpegImageFile)(path) as header:
            width, height = header.size
            frames = getattr(header, "n_frames", 1) if png else 1
            if isinstance(header, PngImageFile):
                found = channel_png.carried_channels(header.private_chunks, header.size)
                self.channels, self._carried = found
        if png and not self.channels:
            self.channels = _own_channels(path)
        self.unshown = unshown_of(3, frames)
        if exif_orientation(path) != 1:
            self.unshown += ("The pixels are shown as stored, not as the EXIF tag turns them.",)
        check_piece(width, height, path, "Save it as a tiled TIFF.")
        self.levels = pyramid([(width, height, width)])
        if not _ends_with(path, _PNG_END if png else _JPEG_END):
            self._decode()  # tells a truncated file from one with something appended

    def close(self) -> None:
        self._pixels, self._deep, self._decoded = None, None, {}

    @property
    def step(self) -> float:
        return 1 / (channel_png.STORED_WHITE if self._carried else self._deep_samples()[1])

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        with self._lock:
            pixels = self._pixels = self._decode() if self._pixels is None else self._pixels
        return pixels[y : y + height, x : x + width].copy()

    def _read_channel(
        self, channel: int, x: int, y: int, width: int, height: int, level: int
    ) -> Intensities:
        piece = np.s_[y : y + height, x : x + width]
        if self._carried:
            if (whole := self._decoded.get(channel)) is None:
                whole = self._decoded[channel] = channel_png.decoded_channel(self._carried[channel])
            return channels.intensities(whole[piece], channel_png.STORED_WHITE)
        samples, white = self._deep_samples()
        values = channels.intensities(samples[piece][..., channel], white)
        if samples.shape[2] > len(self.channels):
            return channels.on_glass(values, channels.intensities(samples[piece][..., -1], white))
        return values

    def _deep_samples(self) -> tuple[NDArray[np.uint16], float]:
        with self._lock:
            if (deep := self._deep) is None:
                samples = np.atleast_3d(imagecodecs.png_decode(self.path.read_bytes()))
                deep = self._deep = samples, white_level(samples)
        return deep

    def _decode(self) -> Rgb:
        if not self._png:
            with JpegImageFile(self.path) as image:
                return np.asarray(image.convert("RGB"))
        # Pillow would drop the low byte of 16-bit colour.
        samples = np.atleast_3d(imagecodecs.png_decode(self.path.read_bytes()))
        return to_rgb(samples, white_level(samples), alpha=samples.shape[2] in (2, 4))


def _own_channels(path: Path) -> channels.Channels:
    with path.open("rb") as file:
        *_, bits, colour_type = channel_png.png_header(file.read(_PNG_HEADER_BYTES))
    if bits <= 8:
        return ()
    return channels.RGB if colour_type & _PNG_IN_COLOUR else channels.GREY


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
