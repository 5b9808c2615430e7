"""Thumbnails of a case's images, with the counted area and the counted points drawn on them."""

import io
from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw

from napari_concord.agreement.crowd import Floats
from napari_concord.analyses.base.result import Card
from napari_concord.analyses.base.words import joined
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import Message
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.regions import CountedArea
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted
from napari_concord.slides import Slide, open_slide
from napari_concord.store import Study
from napari_concord.store.regions import regions_by_patch

_SIDE_PX = 900
_MOST_IMAGES = 4
_MOST_POINTS = 5_000  # more would hide the tissue
_CLOSE_UP_BELOW = 0.5  # of the image's longer side
_MOST_READ_PX = 40_000_000
_LEAST_PX = 16  # an outline that would be smaller is ringed
_COUNTED, _LEFT_OUT = "#ffd400", "#ffffff"


def case_pictures(study: Study, found: ReadingSet) -> list[Card]:
    """Each image whole. A single one gets a close-up too, if little of it was counted."""
    ids = found.patches["id"].to_numpy()[found.readings["patch"]].tolist()
    patches, regions = {patch.id: patch for patch in study.patches()}, regions_by_patch(study, ids)
    images = list(dict.fromkeys(patches[id_].image for id_ in ids))
    cards = []
    for image in images[:_MOST_IMAGES]:
        rows = [row for row, id_ in enumerate(ids) if patches[id_].image == image]
        areas = [CountedArea.of(patches[ids[row]], regions.get(ids[row], ())) for row in rows]
        try:
            with open_slide(study.image_path(image)) as slide:
                views = _views(slide, areas, close_up=len(images) == 1)
        except ConcordError as error:
            tell(Message(f"The sheet has no picture of '{image.name}'.", message_of(error)))
            cards.append(Card(None, image.name, ["Its picture is not available."]))
            continue
        for picture, box in views:
            lines = _outline(picture, box, areas)
            dotted = picture is views[-1][0] and len(images) == 1
            legend = _dots(picture, box, found) if dotted else {}
            picture.save(jpeg := io.BytesIO(), "JPEG", quality=88)
            heading = image.name if picture is views[0][0] else "Close-up"
            size = f"{(box[2] - box[0]) * image.mpp_x / 1000:.3g} mm across."
            cards.append(Card(jpeg.getvalue(), heading, [" ".join([size, *lines])], legend))
    if rest := [image.name for image in images[_MOST_IMAGES:]]:
        cards.append(Card(None, f"And {counted(len(rest), 'more image')}", [joined(rest, 4)]))
    return cards


def _views(
    slide: Slide, areas: Sequence[CountedArea], close_up: bool
) -> list[tuple[Image.Image, Floats]]:
    """Pictures, each with its left, top, right and bottom edge in the image's pixels."""
    whole = np.array([0.0, 0, slide.width, slide.height])
    views = [(slide.thumbnail(_SIDE_PX), whole)]
    box = shapely.total_bounds([area.shape for area in areas]) + 0.5  # NaN if nothing is counted
    side = np.max(box[2:] - box[:2])
    if close_up and side < _CLOSE_UP_BELOW * whole.max():
        side *= 1.1
        corner = (box[:2] + box[2:] - side) / 2
        level = slide.levels[slide.best_level(side / _SIDE_PX)]
        if (side / level.downsample) ** 2 <= _MOST_READ_PX:
            pixels = slide.read_scaled(corner[0], corner[1], side, side, (_SIDE_PX, _SIDE_PX))
            views.append((pixels, np.concatenate([corner, corner + side])))
    return [(_enlarged(Image.fromarray(pixels)), box) for pixels, box in views]


def _enlarged(picture: Image.Image) -> Image.Image:
    factor = _SIDE_PX / max(picture.size)
    return picture.resize((round(picture.width * factor), round(picture.height * factor)))


def _placed(xy: Floats, picture: Image.Image, box: Floats) -> Floats:
    return (xy + 0.5 - box[:2]) / (box[2:] - box[:2]) * picture.size - 0.5


def _outline(picture: Image.Image, box: Floats, areas: Sequence[CountedArea]) -> list[str]:
    """Returns the legend. A dark edge keeps a line visible on any stain."""
    pen = ImageDraw.Draw(picture)
    left_out = [region.shape for area in areas for region in area.regions if region.leave_out]
    hatched = Image.new("1", picture.size)
    for polygon in shapely.get_parts(left_out):
        for number, ring in enumerate(shapely.get_rings(polygon)):
            corners = _placed(shapely.get_coordinates(ring), picture, box)
            ImageDraw.Draw(hatched).polygon(corners.ravel().tolist(), number == 0)
    stripes = np.add(*np.indices(picture.size[::-1])) % 14
    for colour, own in (("black", stripes < 4), (_LEFT_OUT, (stripes > 0) & (stripes < 3))):
        picture.paste(colour, mask=Image.fromarray(np.asarray(hatched) & own))
    for polygon in shapely.get_parts([area.shape for area in areas]):
        for number, ring in enumerate(shapely.get_rings(polygon)):
            corners = _placed(shapely.get_coordinates(ring), picture, box)
            small = number == 0 and np.ptp(corners, axis=0).max() < _LEAST_PX
            for colour, width in (("black", 7), (_COUNTED, 3)):
                if small:
                    pen.ellipse(
                        _around(corners.mean(axis=0), _LEAST_PX + width / 2), None, colour, width
                    )
                else:
                    pen.line(corners.ravel().tolist(), colour, width, "curve")
    return ["Yellow outline: counted.", *["Hatched: left out."] * bool(left_out)]


def _dots(picture: Image.Image, box: Floats, found: ReadingSet) -> dict[str, str]:
    """Returns the colour of each class that was drawn."""
    if len(found.xy) > _MOST_POINTS:
        return {}
    pen, colours = ImageDraw.Draw(picture), found.classes["colour"].to_numpy()[found.labels]
    radius = 5 if len(found.xy) < _MOST_POINTS / 5 else 3
    for xy, colour in zip(_placed(found.xy, picture, box), colours, strict=True):
        pen.ellipse(_around(xy, radius), colour or "black", "white")
    drawn = found.classes.iloc[np.unique(found.labels)]
    return dict(zip(drawn["name"], drawn["colour"], strict=True))


def _around(xy: Floats, radius: float) -> list[float]:
    return [*(xy - radius).tolist(), *(xy + radius).tolist()]
