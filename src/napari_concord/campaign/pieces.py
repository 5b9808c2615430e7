"""One reading on its way into a packet: its picture and points, with no trace of their source."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np

from napari_concord.campaign import archive, records
from napari_concord.model.entities import Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.slides import open_slide
from napari_concord.store import Study, history
from napari_concord.store.changes import pack_points

_THREADS = 4


@dataclass(frozen=True)
class Piece:
    reading: Reading
    patch: Patch
    path: Path
    box: tuple[int, int, int, int]  # the picture's x, y, width and height on the image
    record: records.PacketPatch


def cut(
    reading: Reading, patch: Patch, root: Path, margin_um: float, told_mpps: Mapping[float, float]
) -> Piece:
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
    return Piece(reading, patch, root / image.path, (left, top, width, height), record)


def pictures(pieces: Sequence[Piece]) -> Iterator[bytes]:
    with ThreadPoolExecutor(_THREADS) as pool:
        # A few at a time, to bound both memory and the wait after a cancel.
        for start in range(0, len(pieces), 2 * _THREADS):
            yield from pool.map(_picture, pieces[start : start + 2 * _THREADS])


def _picture(piece: Piece) -> bytes:
    """Encoding bare pixels afresh leaves no metadata, nor a trace of the source's format."""
    with open_slide(piece.path) as slide:
        if (slide.width, slide.height) != (piece.patch.image.width, piece.patch.image.height):
            raise ConcordError(f"{piece.path} has changed its size. Put the original back.")
        return bytes(imagecodecs.png_encode(slide.read(*piece.box), level=1))


def add_points(writer: archive.Writer, study: Study, piece: Piece, model_id: int | None) -> None:
    """The rater's own work so far, and the pre-fill of that model."""
    reading, patch = piece.reading, piece.patch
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
