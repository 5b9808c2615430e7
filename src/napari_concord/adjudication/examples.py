"""Keeping an adjudicated cell as a picture in its class's guideline."""

import io

from PIL import Image, ImageDraw

from napari_concord.adjudication.cases import Case, CellState
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.slides import open_slide
from napari_concord.store import Study
from napari_concord.store.classes import add_example, examples

_WIDTH_UM = 36.0
_SIDE_PX = 192
_TICK_PX = 22
_CAPTION = "An adjudicated cell"  # annotators read it, so it names neither patch nor rater


def save_example(study: Study, patch: Patch, case: Case) -> bool:
    """Add the cell to the guideline of the class it was given. False if it is there already."""
    if case.state != CellState.ACCEPTED:
        raise ConcordError("Give the cell its class first, then save it as an example.")
    png = _picture(study, patch, case.xy)
    with study.transaction():
        if any((each.class_id, each.png) == (case.class_id, png) for each in examples(study)):
            return False
        add_example(study, case.class_id, png, _CAPTION)
    return True


def _picture(study: Study, patch: Patch, xy: tuple[float, float]) -> bytes:
    """Ticks at the edges point to the cell, and leave it uncovered."""
    width, height = _WIDTH_UM / patch.image.mpp_x, _WIDTH_UM / patch.image.mpp_y
    left, top = xy[0] + 0.5 - width / 2, xy[1] + 0.5 - height / 2
    with open_slide(study.image_path(patch.image)) as slide:
        picture = Image.fromarray(slide.read_scaled(left, top, width, height, (_SIDE_PX,) * 2))
    pen, middle = ImageDraw.Draw(picture), _SIDE_PX // 2
    for start in (0, _SIDE_PX - _TICK_PX):
        pen.line((start, middle, start + _TICK_PX, middle), "black", 4)
        pen.line((middle, start, middle, start + _TICK_PX), "black", 4)
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()
