"""Saving compared layers as a study, with their image where that can be had."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
from napari.layers import Image
from numpy.typing import NDArray

from napari_concord.api.study import Study
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.placement import in_frame, in_world
from napari_concord.plugin.compare.reading import Marked
from napari_concord.slides import is_image


@dataclass(frozen=True)
class Draft:
    """All that a study needs, copied out of the layers so that a worker can write it."""

    table: pd.DataFrame  # in the picture's pixels, if there is one
    picture: Path | NDArray[np.uint8] | None
    mpp: float | None  # None for pixels that are not square, whose file must say their size


def draft_of(marked: Marked, frame: Frame, image: Image | None) -> Draft:
    if marked.is_stack:
        raise ConcordError("A study holds flat images, so the points of a stack cannot be saved.")
    picture = _picture(image) if image is not None and image.ndim == 2 else None
    if image is None or picture is None:
        return Draft(marked.table, None, frame.um_per_px)
    origin, *ends = in_frame(image, in_world(image, np.array([(0, 0), (0, 1), (1, 0)])), frame)
    axes = np.array(ends) - origin
    table = marked.table.drop(columns="mpp")
    table[["x", "y"]] = (table[["x", "y"]].to_numpy(float) - origin) @ np.linalg.inv(axes)
    mpp_x, mpp_y = np.hypot(*axes.T) * frame.um_per_px
    return Draft(table, picture, float(mpp_x) if np.isclose(mpp_x, mpp_y, rtol=1e-3) else None)


def save_study(path: Path, draft: Draft, radius_um: float, anchor: str | None, _: Progress) -> str:
    """Write all of it or nothing, and say what was saved. Loose pixels go in a PNG beside it."""
    picture = path.with_suffix(".png") if isinstance(draft.picture, np.ndarray) else draft.picture
    made = [path]
    study = Study.create(path, radius_um=radius_um)
    try:
        with study:
            if picture and isinstance(draft.picture, np.ndarray):
                _write_png(picture, draft.picture)
                made.append(picture)
            summary = _fill(study, draft, picture)
            if anchor:
                study.configure(anchor=anchor)
    except BaseException:
        for each in made:
            each.unlink(missing_ok=True)
        raise
    without = "" if picture else " It has no picture: add one in the Study dock."
    return f"Saved {summary} in {path.name}.{without}"


def _picture(image: Image) -> Path | NDArray[np.uint8] | None:
    source = Path(image.source.path) if image.source.path else None
    if source and source.exists() and is_image(source):
        return source
    is_8_bit = isinstance(image.data, np.ndarray) and image.dtype == np.uint8
    return np.array(image.data) if is_8_bit else None


def _write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    if path.exists():
        raise ConcordError(f"The picture would replace {path}. Choose another name for the study.")
    with replacing(path) as draft:
        PIL.Image.fromarray(pixels).save(draft, "PNG")


def _fill(study: Study, draft: Draft, picture: Path | None) -> str:
    table = draft.table
    if picture:
        study.add_images(picture, mpp=draft.mpp)
        table = table.assign(image=picture.name)
    return str(study.import_readings(table))
