"""The pictures of a packet: bare pixels encoded afresh, with no trace of their source's format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from napari_concord.campaign.channels import telling
from napari_concord.model.entities import PatchSet
from napari_concord.model.reporting import tell
from napari_concord.slides import Slide, open_slide
from napari_concord.slides.channel_png import with_channels
from napari_concord.slides.channels import Channel, Intensities
from napari_concord.slides.looks import Look
from napari_concord.store import Study
from napari_concord.store.channels import recorded_channels

Box = tuple[int, int, int, int]
"""x, y, width and height."""

_NEVER_DEEP = (".jpg", ".jpeg", ".svs", ".mrxs", ".dcm")


class Encoder:
    """Channels go as they are told, and all in one bit depth."""

    def __init__(self, study: Study, images: Iterable[tuple[int, Path]]) -> None:
        """`images` are the ids and paths of those to be cut. Their files have the last word."""
        with study.connection():
            patches, by_image = study.patches(), recorded_channels(study)
        for image_id, path in images:
            if path.suffix.lower() not in _NEVER_DEEP:
                with open_slide(path) as slide:
                    by_image[image_id] = slide.channels
        told, notices = telling(patches, by_image)
        tell(*notices)
        self._look = Look(told=told)
        self._hides = any(patch.set == PatchSet.CONTROL for patch in patches)

    def png(self, slide: Slide, box: Box) -> bytes:
        picture = self._look.source(slide).read(*box)
        if self._look.listed(slide):
            return with_channels(picture, self._channels(slide, box))
        return bytes(imagecodecs.png_encode(picture, level=1))

    def _channels(self, slide: Slide, box: Box) -> Iterator[tuple[Channel, Intensities]]:
        shape, random = (box[3], box[2]), np.random.default_rng(box)
        for channel, source in self._look.listed(slide):
            if source is None:
                yield channel, np.zeros(shape, np.float32)
                continue
            values = slide.read_channel(source, *box)
            if self._hides:  # the gaps between a camera's levels would show its bit depth
                values += (random.random(shape, np.float32) - 0.5) * np.float32(slide.step)
            yield channel, values
