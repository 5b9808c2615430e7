"""Some of an import's points on their tissue, which shows swapped axes and wrong units at once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QLabel, QWidget

from napari_concord.model.errors import ConcordError
from napari_concord.plugin.widgets.text import label, stack_in
from napari_concord.slides import open_slide
from napari_concord.store import Study
from napari_concord.store.image_names import ImageNames

_SIDE_PX = 250  # on the screen
_SIDE_UM = 125.0
_RING_PX = 6
_CANDIDATES = 200
_NO_PICTURE = "The study has no picture of these images."


class Excerpt(NamedTuple):
    caption: str
    pixels: NDArray[np.uint8] | None = None
    xy: NDArray[np.float64] | None = None  # in the excerpt's own pixels


def excerpt_of(study: Study, points: pd.DataFrame) -> Excerpt:
    """A crowded place on the image with the most points. It reads pixels, so call it in a job."""
    marked, names = points.dropna(subset="x"), ImageNames(study.images())
    counts = marked["image"].value_counts()
    try:
        for name in counts.index[counts > 0]:
            if (image := names.find(name)) is None or not (image.width and image.height):
                continue
            xy = marked.loc[marked["image"] == name, ["x", "y"]].to_numpy() + 0.5
            size = np.array([image.width, image.height])
            side = min(_SIDE_UM / image.mpp_x, size.max())
            corner = np.clip(_crowded(xy, side) - side / 2, 0, np.maximum(size - side, 0))
            with open_slide(study.image_path(image)) as slide:
                pixels = slide.read_scaled(corner[0], corner[1], side, side, (_SIDE_PX, _SIDE_PX))
            inside = xy[np.all((xy >= corner) & (xy <= corner + side), axis=1)]
            caption = f"{image.name}. Each ring should be on a cell."
            return Excerpt(caption, pixels, (inside - corner) * _SIDE_PX / side)
    except ConcordError as error:
        return Excerpt(error.cause)
    return Excerpt(_NO_PICTURE if len(marked) else "")


def _crowded(xy: NDArray[np.float64], side: float) -> NDArray[np.float64]:
    some = xy[:: len(xy) // _CANDIDATES + 1]
    neighbours = (np.abs(some[:, None] - some).max(axis=2) < side / 2).sum(axis=1)
    return some[neighbours.argmax()]


class TissuePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture, self.caption = QLabel(), label()
        self.setFixedWidth(_SIDE_PX)
        stack_in(self, self.picture, self.caption).addStretch()

    def show_excerpt(self, excerpt: Excerpt) -> None:
        self.caption.setText(excerpt.caption)
        self.picture.setVisible(excerpt.pixels is not None)
        if excerpt.pixels is None or excerpt.xy is None:
            return
        data = excerpt.pixels.tobytes()
        image = QImage(data, _SIDE_PX, _SIDE_PX, 3 * _SIDE_PX, QImage.Format.Format_RGB888)
        painter = QPainter(pixmap := QPixmap.fromImage(image))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in ((Qt.GlobalColor.black, 3.0), (Qt.GlobalColor.yellow, 1.5)):
            painter.setPen(QPen(QColor(colour), width))
            for x, y in np.unique(excerpt.xy.round(), axis=0).tolist():
                painter.drawEllipse(QPointF(x, y), _RING_PX, _RING_PX)
        painter.end()
        self.picture.setPixmap(pixmap)
