"""TIFF and its dialects: SVS, NDPI, OME-TIFF and plain pyramids."""

import logging
import math
from functools import cached_property
from operator import add
from pathlib import Path

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from napari_concord.model.errors import ConcordError
from napari_concord.slides.colour import WHITE, Rgb, to_rgb, white_level
from napari_concord.slides.pixel_size import tiff_mpp
from napari_concord.slides.slide import Slide, middle, pyramid, unshown_of
from napari_concord.slides.tiff_plane import Plane, Samples, TileCache

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NDPI_Z_OFFSET = 65424
_COLOUR_SPACES = {
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
    PHOTOMETRIC.YCBCR,
}

# Damage is reported as one ConcordError; without a handler, tifffile would print its own as well.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class TiffSlide(Slide):
    """The largest image in the file, at its first time point and focal plane, or in focus."""

    def __init__(self, path: Path, file: TiffFile, cache_bytes: int) -> None:
        self.path = path
        series = max(file.series, key=lambda each: _area(each.keyframe))
        page = series.keyframe
        if page.photometric not in _COLOUR_SPACES:
            raise ConcordError(f"{path} is not in RGB, CMYK or grey. Save it as RGB.")
        self._cache = TileCache(cache_bytes)
        self._planes = [self._planes_of(level) for level in _levels(file, series)]
        firsts = [planes[0] for planes in self._planes]
        self.levels = pyramid([(each.width, each.height, each.tile_width) for each in firsts])
        self.mpp = tiff_mpp(file, page)
        self._page = page
        self.unshown = _unshown(file, series)
        self._palette = _palette(page) if page.photometric == PHOTOMETRIC.PALETTE else None

    def close(self) -> None:
        self._cache.clear()

    def _planes_of(self, level: TiffPageSeries) -> list[Plane]:
        page = level.keyframe
        indices = [_in_focus(level)]
        if page.samplesperpixel == 1 and "C" in level.axes:
            after = level.axes.index("C") + 1
            stride = math.prod(level.shape[after:]) // page.size
            indices = [
                channel * stride for channel in range(min(level.shape[level.axes.index("C")], 3))
            ]
        pages = [level[index] for index in indices]
        if not all(pages):
            raise ValueError("a file that holds some of its channels is missing")
        return [
            Plane(each, sample, self._cache)
            for each in pages
            if each is not None
            for sample in range(page.shaped[0])
        ]

    def _samples(self, x: int, y: int, width: int, height: int, level: int) -> Samples:
        parts = [plane.read(x, y, width, height) for plane in self._planes[level]]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    @cached_property
    def _white(self) -> float:
        bits = self._page.bitspersample
        if isinstance(bits, tuple):  # packed colour, which the decoder spreads over bytes
            return WHITE
        if bits < 16:
            return 2**bits - 1
        return white_level(self._samples(*middle(self.levels[-1]), level=-1))

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        pixels = self._coloured(self._samples(x, y, width, height, level))
        for piece in self._planes[level][0].absent(x, y, width, height):
            pixels[piece] = WHITE  # scanners leave out tiles of bare glass
        return pixels

    def _coloured(self, samples: Samples) -> Rgb:
        if self._palette is not None:
            return self._palette[samples[..., 0].astype(np.intp)]
        if self._page.photometric == PHOTOMETRIC.SEPARATED:
            inks, black = to_rgb(samples, self._white), to_rgb(samples[..., 3:4], self._white)
            return ((WHITE - inks) * (1 - black / WHITE)).round().astype(np.uint8)
        alpha = self._page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
        pixels = to_rgb(samples, self._white, alpha=alpha)
        return WHITE - pixels if self._page.photometric == PHOTOMETRIC.MINISWHITE else pixels


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _in_focus(level: TiffPageSeries) -> int:
    """The page of an NDPI z-stack that the scanner focused on; of any other series, the first."""
    if not level.keyframe.is_ndpi:
        return 0
    offsets_nm = [page.aspage().tags.valueof(_NDPI_Z_OFFSET, 0) for page in level if page]
    return int(np.argmin(np.abs(offsets_nm)))


def _unshown(file: TiffFile, series: TiffPageSeries) -> tuple[str, ...]:
    page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
    channels = sizes.get("C", 1) * sizes.get("S", 1)
    planes = series.size // (_area(page) * channels)
    if page.samplesperpixel > 1:  # each page is a whole picture, and only one is read
        planes *= sizes.get("C", 1)
        opacities = sum(each != EXTRASAMPLE.UNSPECIFIED for each in page.extrasamples)
        channels = 3 if page.photometric == PHOTOMETRIC.SEPARATED else sizes.get("S", 1) - opacities
    lost = unshown_of(channels, planes, "one in focus out" if series.kind == "ndpi" else "first")
    images = sum(
        each.kind in ("ome", "shaped") and not each.keyframe.is_reduced for each in file.series
    )
    return (*lost, *[f"Only the largest of the file's {images:,} images is shown."] * (images > 1))


def _palette(page: TiffPage) -> Rgb:
    colours = np.asarray(page.colormap).T[np.newaxis]
    return to_rgb(colours, 2**16 - 1 if colours.max() > WHITE else WHITE)[0]


def _levels(file: TiffFile, series: TiffPageSeries) -> list[TiffPageSeries]:
    """The pyramid, and any other shrunken copy, such as the thumbnail of an SVS."""
    levels = list(series.levels)
    full = series.keyframe
    for other in file.series:
        page = other.keyframe
        shrunken = other.name == "Thumbnail" or (
            other.kind == "generic" and (page.is_reduced or page.is_tiled)
        )
        expected_height = full.imagelength * page.imagewidth / full.imagewidth
        same_view = (
            abs(page.imagelength - expected_height) <= 1 + full.imagelength / full.imagewidth
        )
        if shrunken and same_view and page.shaped[::4] == full.shaped[::4]:
            levels += other.levels
    by_width = {level.keyframe.imagewidth: level for level in reversed(levels)}
    return [by_width[width] for width in sorted(by_width, reverse=True)]


def check_complete(file: TiffFile) -> None:
    """Refuse a file that points past its own end. tifffile would just show fewer pages."""
    handle, tiff = file.filehandle, file.tiff
    file.pages.cache = True
    last_link = file.pages.next_page_offset if file.pages else None
    if last_link is not None:
        handle.seek(last_link)
        if handle.read(tiff.offsetsize) == bytes(tiff.offsetsize) and all(
            _is_within(page.aspage(), handle.size) for page in file.pages
        ):
            return
    raise ValueError("the file is truncated")


def _is_within(page: TiffPage, size: int) -> bool:
    return (
        max(map(add, page.dataoffsets, page.databytecounts), default=math.inf) <= size
        and all(offset < size for offset in page.subifds or ())
        and all(_is_within(child.aspage(), size) for child in page.pages or ())
    )
