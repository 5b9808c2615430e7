"""Holding the size that a file states for an image against the image's own."""

import numpy as np
from numpy.typing import NDArray

from napari_concord.formats.options import ImageInfo
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Caveat
from napari_concord.model.errors import ConcordError

Size = tuple[int, int]  # width and height in pixels
_SAME_COPY = "Points drawn on a resized, cropped or turned copy would miss their cells."
# For each EXIF orientation that swaps the axes: whether the stored x, and y, run backwards.
_REVERSED = {5: (False, False), 6: (False, True), 7: (True, True), 8: (True, False)}


def check_same_size(image: str, one: Size, other: Size) -> None:
    if one != other:
        raise ConcordError(
            f"The files give the image '{image}' two sizes, {_worded(one)} and {_worded(other)} "
            f"pixels. {_SAME_COPY} Export every rater's points from the same image."
        )


def size_mismatch(subject: str, stated: Size, own: Size) -> ConcordError:
    return ConcordError(
        f"{subject} {_worded(stated)} pixels, but that image has {_worded(own)}. {_SAME_COPY} "
        "Use the image that they were drawn on."
    )


def orientation_drawn_in(source: Source, image: str, stated: Size, info: ImageInfo) -> int:
    """The EXIF orientation to undo, or 1. A size that no such turn explains is refused."""
    if not (info.width and info.height):
        return 1
    from napari_concord.slides.png_jpeg import exif_orientation  # which loads the image decoders

    own, orientation = (info.width, info.height), exif_orientation(info.path) if info.path else 1
    if stated != own and stated == own[::-1] and orientation in _REVERSED:
        source.counts["Images on which the points were turned back, by their EXIF tag"] += 1
        return orientation
    if stated != own:
        raise size_mismatch(f"{source.path} was drawn on '{image}' at", stated, own)
    if orientation != 1 and (orientation not in _REVERSED or own == own[::-1]):
        unsure = (
            "Images whose EXIF tag may have turned the view, while their points were not turned"
        )
        source.counts[Caveat(unsure)] += 1
    return 1


def turned_back(xy: NDArray[np.float64], orientation: int, info: ImageInfo) -> NDArray[np.float64]:
    """From the pixels of the view that an EXIF tag turned to those that are stored."""
    if orientation not in _REVERSED:
        return xy
    last = np.array([info.width, info.height], float) - 1
    return np.where(_REVERSED[orientation], last - xy[:, ::-1], xy[:, ::-1])


def _worded(size: Size) -> str:
    return f"{size[0]} × {size[1]}"
