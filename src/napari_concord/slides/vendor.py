"""Scanner formats that OpenSlide reads: MRXS, SCN, Philips, DICOM and others."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import openslide

from napari_concord.model.errors import ConcordError
from napari_concord.slides.colour import WHITE, Rgb, to_rgb
from napari_concord.slides.pixel_size import in_um
from napari_concord.slides.slide import Slide, pyramid, unshown_of


class VendorSlide(Slide):
    """A slide whose parts OpenSlide must find and place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideUnsupportedFormatError as error:
            raise ConcordError(f"Cannot read {path}: {_why_unsupported(path)}") from error
        stated = dict(self._slide.properties)
        tile_width = int(stated.get("openslide.level[0].tile-width", 256))
        self.levels = pyramid([(*size, tile_width) for size in self._slide.level_dimensions])
        self.mpp = in_um(stated.get("openslide.mpp-x"), stated.get("openslide.mpp-y"), "um", "um")
        x, y = (int(stated.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        self.bounds_offset = x, y
        planes = stated.get("dicom.TotalPixelMatrixFocalPlanes") or stated.get("hamamatsu.NoLayers")
        self.unshown = unshown_of(3, int(planes or 1))
        # OpenSlide notices a truncated file only on reaching a lost tile, and the last goes first.
        right = x + int(stated.get("openslide.bounds-width", self.width))
        bottom = y + int(stated.get("openslide.bounds-height", self.height))
        self._slide.read_region((right - 1, bottom - 1), 0, (1, 1))

    def close(self) -> None:
        self._slide.close()

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        slide = self._slide
        try:
            downsample = slide.level_downsamples[level]
            corner = math.ceil(x * downsample), math.ceil(y * downsample)
            pixels = np.array(slide.read_region(corner, level, (width, height)))
        except openslide.OpenSlideError:
            # After one bad tile a handle refuses every read, the good tiles too.
            self._slide = openslide.OpenSlide(self.path)
            raise
        return to_rgb(pixels, alpha=pixels[..., 3].min() < WHITE)


def dicom_series(path: Path) -> str | None:
    """The id that all files of one DICOM slide share, or None if the file cannot be read."""
    with suppress(openslide.OpenSlideError), openslide.OpenSlide(path) as slide:
        return slide.properties.get("dicom.SeriesInstanceUID")
    return None


def _why_unsupported(path: Path) -> str:
    if path.suffix.lower() == ".mrxs":
        return f"an MRXS slide needs its folder '{path.stem}', with Slidedat.ini, beside it."
    return (
        "it is damaged, or not in a known image format. Use PNG, JPEG, TIFF, OME-TIFF, "
        "OME-Zarr, SVS, NDPI, MRXS, SCN, Philips TIFF or a DICOM slide."
    )
