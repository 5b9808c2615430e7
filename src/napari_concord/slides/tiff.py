"""TIFF and its dialects: SVS, NDPI, OME-TIFF and plain pyramids."""

import logging
import math
from functools import cached_property
from operator import add
from pathlib import Path

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from napari_concord.model.errors import ConcordError
from napari_concord.model.planes import PROJECTIONS
from napari_concord.slides import channels
from napari_concord.slides.channel_tags import stated_channels
from napari_concord.slides.channels import MAX_CHANNELS, Channels, Intensities
from napari_concord.slides.colour import WHITE, Rgb, to_rgb, white_level
from napari_concord.slides.pixel_size import tiff_mpp
from napari_concord.slides.slide import Slide, middle, pyramid, unshown_of
from napari_concord.slides.stacks import planes_to_read, projected
from napari_concord.slides.tiff_plane import Plane, Samples, TileCache

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NDPI_Z_OFFSET = 65424
_DEPTH_AXES = "ZIQ"  # the pages of a file that does not say what they are can be chosen from too
_OPACITY = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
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
    """The largest image in the file, at its first time point."""

    def __init__(self, path: Path, file: TiffFile, cache_bytes: int, plane: str | None) -> None:
        self.path = path
        series = max(file.series, key=lambda each: _area(each.keyframe))
        page = self._page = series.keyframe
        if page.photometric not in _COLOUR_SPACES:
            raise ConcordError(f"{path} is not in RGB, CMYK or grey. Save it as RGB.")
        self._palette = _palette(page) if page.photometric == PHOTOMETRIC.PALETTE else None
        if self._palette is not None and plane in PROJECTIONS:
            raise ConcordError(f"{path} has indexed colours, which cannot be projected.")
        self._cache, self._plane = TileCache(cache_bytes), plane
        self._has_opacity = page.extrasamples in _OPACITY
        self.planes, self.usual_plane = len(_depth_pages(series)), _in_focus(series) + 1
        chosen = planes_to_read(plane, self.planes, self.usual_plane - 1, path)
        levels = (self._stacks_of(level, series, chosen) for level in _levels(file, series))
        self._stacks = [stacks for stacks in levels if stacks]  # by level, part and focal plane
        firsts = [stacks[0][0] for stacks in self._stacks]
        self.levels = pyramid([(each.width, each.height, each.tile_width) for each in firsts])
        self.mpp = tiff_mpp(file, page)
        self.channels = self._channels_of(file, series)
        self.unshown = _unshown(file, series, 1 if plane is None else self.planes)

    def close(self) -> None:
        self._cache.clear()

    @property
    def step(self) -> float:
        return 0.0 if np.dtype(self._page.dtype).kind == "f" else 1 / self._white

    def _stacks_of(
        self, level: TiffPageSeries, full: TiffPageSeries, chosen: range
    ) -> list[list[Plane]]:
        """For each part that is stored apart, the planes to read. Empty if the level lacks any."""
        depths, starts = _depth_pages(level), _channel_pages(level)
        if len(starts) != len(_channel_pages(full)):
            return []
        if len(depths) == self.planes:
            offsets = [depths[index] for index in chosen]
        elif list(chosen) == [self.usual_plane - 1]:
            offsets = [depths[_in_focus(level)]]
        else:
            return []
        stacks = [[level[start + offset] for offset in offsets] for start in starts]
        if not all(map(all, stacks)):
            raise ValueError("a file that holds some of its channels or planes is missing")
        return [
            [Plane(page, sample, self._cache) for page in pages if page is not None]
            for pages in stacks
            for sample in range(level.keyframe.shaped[0])
        ]

    def _channels_of(self, file: TiffFile, series: TiffPageSeries) -> Channels:
        page, pages = self._page, _channel_pages(series)
        bits = page.bitspersample
        if self._palette is not None or page.photometric == PHOTOMETRIC.SEPARATED:
            return ()
        count = len(pages) * page.samplesperpixel - self._has_opacity
        is_rgb = count == 3 and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        is_shallow = isinstance(bits, tuple) or bits <= 8
        if is_rgb and not file.ome_metadata:
            return () if is_shallow else channels.RGB
        stated = stated_channels(file, series, pages)
        if is_rgb and len(stated) != count:  # OME lists one channel of three samples
            return () if is_shallow else channels.RGB
        found = channels.channels_of(count, stated)
        return () if is_shallow and len(pages) == 1 and channels.is_plain_colour(found) else found

    def _part(self, part: int, x: int, y: int, width: int, height: int, level: int) -> Samples:
        stack = self._stacks[level][part]
        return projected((each.read(x, y, width, height) for each in stack), self._plane)

    def _samples(self, x: int, y: int, width: int, height: int, level: int) -> Samples:
        count = len(self._stacks[level])
        parts = [self._part(part, x, y, width, height, level) for part in range(count)]
        return parts[0] if count == 1 else np.concatenate(parts, axis=2)

    @cached_property
    def _white(self) -> float:
        bits = self._page.bitspersample
        if isinstance(bits, tuple):  # packed colour, which the decoder spreads over bytes
            return WHITE
        if bits < 16:
            return 2**bits - 1
        place, parts = middle(self.levels[-1]), range(len(self._stacks[-1]))
        return max(white_level(self._part(part, *place, level=-1)) for part in parts)

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        if self.channels and not channels.is_plain_colour(self.channels):
            return self._mixed(x, y, width, height, level)
        pixels = self._coloured(self._samples(x, y, width, height, level))
        for piece in self._stacks[level][0][0].absent(x, y, width, height):
            pixels[piece] = WHITE  # scanners leave out tiles of bare glass
        return pixels

    def _read_channel(
        self, channel: int, x: int, y: int, width: int, height: int, level: int
    ) -> Intensities:
        def stored(number: int) -> Intensities:
            part, sample = divmod(number, self._page.shaped[-1])
            samples = self._part(part, x, y, width, height, level)
            return channels.intensities(samples[..., sample], self._white)

        values = stored(channel)
        if self._has_opacity:
            values = channels.on_glass(values, stored(self._page.samplesperpixel - 1))
        if self._page.photometric == PHOTOMETRIC.MINISWHITE:
            values = 1 - values
        for piece in self._stacks[level][0][0].absent(x, y, width, height):
            values[piece] = channels.is_plain_colour(self.channels)  # glass does not glow
        return values

    def _coloured(self, samples: Samples) -> Rgb:
        if self._palette is not None:
            return self._palette[samples[..., 0].astype(np.intp)]
        if self._page.photometric == PHOTOMETRIC.SEPARATED:
            inks, black = to_rgb(samples, self._white), to_rgb(samples[..., 3:4], self._white)
            return ((WHITE - inks) * (1 - black / WHITE)).round().astype(np.uint8)
        pixels = to_rgb(samples, self._white, alpha=self._has_opacity)
        return WHITE - pixels if self._page.photometric == PHOTOMETRIC.MINISWHITE else pixels


def _pages_along(level: TiffPageSeries, axis: str) -> list[int]:
    """How many pages on each step of an axis lies. One that is absent or within a page has one."""
    if axis not in level.axes:
        return [0]
    position = level.axes.index(axis)
    stride = math.prod(level.shape[position + 1 :]) // level.keyframe.size
    return [step * stride for step in range(level.shape[position])] if stride else [0]


def _channel_pages(level: TiffPageSeries) -> list[int]:
    """A page of several samples is a whole picture, and only the first of those is read."""
    return _pages_along(level, "C")[:MAX_CHANNELS] if level.keyframe.samplesperpixel == 1 else [0]


def _depth_pages(level: TiffPageSeries) -> list[int]:
    return _pages_along(level, next((axis for axis in _DEPTH_AXES if axis in level.axes), "Z"))


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _in_focus(level: TiffPageSeries) -> int:
    """The plane of an NDPI z-stack that the scanner focused on; of any other series, the first."""
    if not level.keyframe.is_ndpi:
        return 0
    offsets_nm = [page.aspage().tags.valueof(_NDPI_Z_OFFSET, 0) for page in level if page]
    return int(np.argmin(np.abs(offsets_nm)))


def _unshown(file: TiffFile, series: TiffPageSeries, chosen_from: int) -> tuple[str, ...]:
    """The focal planes that someone has `chosen_from` are not lost."""
    page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
    apart = sizes.get("C", 1) if page.samplesperpixel == 1 else 1
    planes = series.size // (_area(page) * page.samplesperpixel * apart * chosen_from)
    which = "one in focus out" if series.kind == "ndpi" else "first"
    lost = unshown_of(apart * page.samplesperpixel, planes, which)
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
