"""A fluorescence image as a viewer's own layers: one lazy, full-depth array for each channel."""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_concord.model.names import folded
from napari_concord.slides.channels import HEADROOM, SHOWN_AT_FIRST, Channel, Intensities
from napari_concord.slides.looks import Look, fitted
from napari_concord.slides.multiscale import LazyLevel
from napari_concord.slides.slide import Slide

_COARSEST_PX = 4096  # a viewer loads the coarsest level whole
_BAND_PX = 2**24


class ChannelLayer(NamedTuple):
    """The values are the file's own counts, where it stores whole numbers."""

    channel: Channel
    levels: list[LazyLevel]  # finest first
    limits: tuple[float, float]
    most: float
    visible: bool


def channel_layers(slide: Slide) -> list[ChannelLayer]:
    white = 1 / (slide.step or 1)
    limits = fitted(slide, Look().listed(slide), [(0, 0), (slide.width, slide.height)])
    layers = []
    for source, channel in enumerate(slide.channels):
        low, high = (each * white for each in limits[folded(channel.name)])
        levels = _levels(slide, source, white)
        shown = source < SHOWN_AT_FIRST
        layers.append(ChannelLayer(channel, levels, (low, high), HEADROOM * white, shown))
    return layers


def _levels(slide: Slide, source: int, white: float) -> list[LazyLevel]:
    steps, coarsest = [(level, 1) for level in range(len(slide.levels))], slide.levels[-1]
    while max(coarsest.width, coarsest.height) > _COARSEST_PX * steps[-1][1]:
        steps.append((steps[-1][0], steps[-1][1] * 2))
    return [
        LazyLevel(
            -(-slide.levels[level].width // step),
            -(-slide.levels[level].height // step),
            partial(_every, slide, source, white, level, step),
            grey=True,
        )
        for level, step in steps
    ]


def _every(
    slide: Slide,
    source: int,
    white: float,
    level: int,
    step: int,
    x: int,
    y: int,
    width: int,
    height: int,
) -> Intensities:
    """Every `step`th pixel of a stored level, read in bands."""
    values, across = np.empty((height, width), np.float32), (width - 1) * step + 1
    rows = max(1, _BAND_PX // (across * step))
    for top in range(0, height, rows):
        band = values[top : top + rows]
        down = (len(band) - 1) * step + 1
        stored = slide.read_channel(source, x * step, (y + top) * step, across, down, level)
        band[:] = stored[::step, ::step] * white
    return np.rint(values) if slide.step else values
