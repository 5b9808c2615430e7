"""How the user wants the tissue shown. It changes the screen, and never what is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_concord.model.names import folded
from napari_concord.slides.channels import (
    HEADROOM,
    SHOWN_AT_FIRST,
    Channel,
    Channels,
    Mix,
    is_plain_colour,
    mixed,
)
from napari_concord.slides.colour import WHITE, Rgb
from napari_concord.slides.slide import Slide
from napari_concord.slides.told import Listed, Told, as_told

_BAND_PX = 2**18  # separated at a time, since that takes 40 bytes a pixel
_SAMPLE_PX = 1024  # the side of what `fitted` looks at
_FITTED_PERCENTILES = 1, 99.9
_NARROWEST_FIT = 1 / 32  # or an empty channel would show its noise as cells


class Stain(StrEnum):
    ALL = "All"
    HEMATOXYLIN = "Hematoxylin"
    DAB = "DAB"


class ChannelLook(NamedTuple):
    on: bool = True
    low: float = 0.0  # as shares of the image's white level
    high: float = 1.0


@dataclass(frozen=True)
class Look:
    """`channels` go by folded name, so that they last from one image to the next."""

    brightness: float = 0.0  # added; 1 is the whole range
    contrast: float = 1.0  # about the middle grey
    gamma: float = 1.0  # above 1 darkens the middle tones, as in napari and QuPath
    stain: Stain = Stain.ALL
    channels: Mapping[str, ChannelLook] = field(default_factory=dict)
    told: Told = field(default_factory=dict)

    def listed(self, slide: Slide) -> Listed:
        """The channels to offer, each with its place in the slide."""
        return as_told(slide.channels, self.told)

    def of(self, channel: Channel, position: int) -> ChannelLook:
        return self.channels.get(folded(channel.name), ChannelLook(position < SHOWN_AT_FIRST))

    def mixes(self, slide: Slide) -> list[Mix] | None:
        """None for a plain picture."""
        listed, mixes = self.listed(slide), []
        for position, (channel, source) in enumerate(listed):
            on, low, high = self.of(channel, position)
            if on and source is not None:
                mixes.append(Mix(source, channel.colour, low, high))
        return mixes if listed else None

    def source(self, slide: Slide) -> Slide:
        """The slide, with its channels mixed as chosen. Its pixels are still to be `toned`."""
        mixes = self.mixes(slide)
        return slide if mixes is None else _Mixed(slide, mixes)

    def has_stains(self, slide: Slide) -> bool:
        """Stains absorb light, so there are none to separate in fluorescence."""
        channels: Channels = tuple(channel for channel, _ in self.listed(slide))
        return not channels or (len(channels) == 3 and is_plain_colour(channels))

    def toned(self, pixels: Rgb, slide: Slide) -> Rgb:
        """The same array, if nothing is to be changed."""
        if self.stain != Stain.ALL and self.has_stains(slide):
            pixels = stain_alone(pixels, self.stain)
        if (self.brightness, self.contrast, self.gamma) == (0, 1, 1):
            return pixels
        levels = (np.linspace(0, 1, WHITE + 1) - 0.5) * self.contrast + 0.5 + self.brightness
        return np.rint(levels.clip(0, 1) ** self.gamma * WHITE).astype(np.uint8).take(pixels)


def stain_alone(pixels: Rgb, stain: Stain) -> Rgb:
    """By Ruifrok and Johnston's colour deconvolution, with their hematoxylin, eosin and DAB."""
    from skimage import color  # slow to import

    apart, together = (each.astype(np.float32) for each in (color.hed_from_rgb, color.rgb_from_hed))
    kept = np.array([stain == Stain.HEMATOXYLIN, False, stain == Stain.DAB], np.float32)
    alone, rows = np.empty_like(pixels), max(1, _BAND_PX // max(pixels.shape[1], 1))
    for top in range(0, len(pixels), rows):
        light = np.maximum(pixels[top : top + rows], 1) / np.float32(WHITE)  # 0 has no logarithm
        amounts = color.separate_stains(light, apart) * kept
        alone[top : top + rows] = np.rint(color.combine_stains(amounts, together) * WHITE)
    return alone


def fitted(
    slide: Slide, listed: Listed, box: Sequence[Sequence[float]]
) -> dict[str, tuple[float, float]]:
    """By folded name, the low and high that span what each channel holds in a box of pixels."""
    corner, far = np.asarray(box, float)
    level = slide.best_level((far - corner).max() / _SAMPLE_PX)
    stored = slide.levels[level]
    size = np.clip((far - corner) / stored.downsample, 1, _SAMPLE_PX).astype(int)
    size = np.minimum(size, (stored.width, stored.height))
    start = ((corner + far) / 2 / stored.downsample - size / 2).astype(int)
    start = start.clip(0, np.subtract((stored.width, stored.height), size))
    (x, y), (width, height), limits = start, size, {}
    for channel, source in listed:
        if source is not None:
            values = slide.read_channel(source, x, y, width, height, level)
            low, high = np.percentile(values, _FITTED_PERCENTILES).clip(0, HEADROOM).tolist()
            high = max(high, _NARROWEST_FIT)
            limits[folded(channel.name)] = min(low, high - _NARROWEST_FIT, high / 2), high
    return limits


class _Mixed(Slide):
    def __init__(self, slide: Slide, mixes: Sequence[Mix]) -> None:
        self.path, self.levels, self.mpp = slide.path, slide.levels, slide.mpp
        self._slide, self._mixes = slide, mixes

    def close(self) -> None:
        """The slide is its owner's to close."""

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        read = partial(self._slide.read_channel, x=x, y=y, width=width, height=height, level=level)
        return mixed(read, self._mixes, width, height)
