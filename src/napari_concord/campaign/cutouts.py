"""One reading on its way into a packet: its picture and points, with no trace of their source."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from napari_concord.campaign import archive, records
from napari_concord.campaign.packed_pictures import Box, Encoder
from napari_concord.model.entities import Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.model.progress import Progress, tracked, weighted
from napari_concord.slides import Slide
from napari_concord.slides.cutting import map_slides
from napari_concord.store import Study, history
from napari_concord.store.changes import pack_points


@dataclass(frozen=True)
class Cutout:
    reading: Reading
    patch: Patch
    path: Path
    box: Box  # the picture's, on the image
    record: records.PacketPatch


def cut(
    reading: Reading, patch: Patch, root: Path, margin_um: float, told_mpps: Mapping[float, float]
) -> Cutout:
    image = patch.image
    assert image.path and image.width and image.height and patch.width and patch.height  # noqa: PT018
    mpp_x, mpp_y = told_mpps[image.mpp_x], told_mpps[image.mpp_y]
    margin = math.ceil(margin_um / mpp_x)
    left, top = max(patch.x - margin, 0), max(patch.y - margin, 0)
    width = min(patch.x + patch.width + margin, image.width) - left
    height = min(patch.y + patch.height + margin, image.height) - top
    if max(width, height) > records.MAX_SIDE_PX:
        raise ConcordError(
            f"'{patch.name}' is too large for a packet, whose limit is {records.MAX_SIDE_PX:,} "
            "pixels a side with the margin. Cut it into patches, or exclude it."
        )
    start = None
    if reading.head:
        start = records.Start(
            head=reading.head, active_s=reading.active_s, assisted=reading.assisted
        )
    record = records.PacketPatch(
        reading=reading.uuid,
        x=patch.x - left,
        y=patch.y - top,
        width=patch.width,
        height=patch.height,
        mpp_x=mpp_x,
        mpp_y=mpp_y,
        start=start,
    )
    return Cutout(reading, patch, image.file_under(root), (left, top, width, height), record)


class Pictures:
    """The cutouts' PNGs, kept in a scratch `file`, so that each image is decoded only once.

    A packet must hold them in queue order: image by image, it would show which share a slide.
    """

    def __init__(
        self,
        file: IO[bytes],
        cutouts: Sequence[Cutout],
        progress: Progress,
        study: Study,
    ) -> None:
        self._file = file
        self._spans: dict[tuple[Path, Box], tuple[int, int]] = {}
        opening, cutting = weighted(progress, 1, 20)
        distinct = {(each.path, each.box): each for each in cutouts}.values()
        ordered = sorted(distinct, key=lambda each: (each.path, each.box[1], each.box[0]))
        images = {each.patch.image.id: each.path for each in ordered}
        encode = partial(_png, Encoder(study, tracked(images.items(), opening)))
        with closing(map_slides(encode, ((each.path, each) for each in ordered))) as pngs:
            for cutout, png in zip(tracked(ordered, cutting), pngs, strict=True):
                self._spans[cutout.path, cutout.box] = file.tell(), file.write(png)

    def png(self, cutout: Cutout) -> bytes:
        start, size = self._spans[cutout.path, cutout.box]
        self._file.seek(start)
        return self._file.read(size)


def _png(encoder: Encoder, cutout: Cutout, slide: Slide) -> bytes:
    if (slide.width, slide.height) != (cutout.patch.image.width, cutout.patch.image.height):
        raise ConcordError(f"{cutout.path} has changed its size. Put the original back.")
    return encoder.png(slide, cutout.box)


def add_points(writer: archive.Writer, study: Study, cutout: Cutout, model_id: int | None) -> None:
    """The rater's own work so far, and the pre-fill of that model."""
    reading, patch = cutout.reading, cutout.patch
    if reading.head:
        points = records.shifted(history.points_of(study, reading), -patch.x, -patch.y)
        points["model_id"] = np.where(points["model_id"] == model_id, records.PREFILLED, 0)
        writer.add(f"start/{reading.uuid}.points", pack_points(points))
    if model_id is not None:
        latest = study.readings(patch_id=patch.id, rater_id=model_id, state=State.FINISHED)[-1]
        points = records.shifted(history.points_of(study, latest), -patch.x, -patch.y)
        writer.add(f"prefill/{reading.uuid}.points", pack_points(_anonymous(points)))


def _anonymous(points: Points) -> Points:
    """Without the ids, order and origin that show how and when they were stored."""
    points = np.sort(points, order=("y", "x"))
    classes, scores = points["class_id"], points["score"]
    return new_points(xy_of(points), classes, Origin.ACCEPTED, records.PREFILLED, scores)
