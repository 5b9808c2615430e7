"""Pictures of single cells, read in a worker as they come into view."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QObject, Signal
from qtpy.QtGui import QImage

from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.gallery.source import Tile
from napari_concord.slides import Slide, open_slide
from napari_concord.slides.looks import Look

WIDTH_UM = 30.0

_MOST_KEPT = 2_000
_TURN_S = 0.1  # then what is ready is shown, and what has been scrolled past is forgotten

_Key = tuple[int, tuple[float, float]]


class _Request(NamedTuple):
    key: _Key
    path: Path
    box: XY  # its outer corners, in pixels counted from the image's outer corner
    reach: XY | None  # likewise, all that may be seen


class Thumbnails(QObject):
    """An image that cannot be read gives null pictures, and no message that would name it."""

    arrived = Signal()

    def __init__(self, context: WindowContext, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._job = context.workspace, context.job(report=False)
        self._kept: OrderedDict[_Key, QImage] = OrderedDict()
        self._slide: Slide | None = None  # the worker's alone
        self._path: Path | None = None
        self._tissue = context.canvas.tissue
        self._tissue.look_changed.connect(self._read_again)
        context.workspace.structure_changed.connect(self._read_again)

    def get(self, tile: Tile) -> QImage | None:
        return self._kept.get((tile.patch.id, tile.xy))

    def want(self, tiles: Sequence[Tile], side_px: int) -> None:
        """Read those that are missing. Ask again when some have `arrived`."""
        study, missing = self._workspace.study, [t for t in tiles if self.get(t) is None]
        if study and missing and not self._job.running:
            found: dict[int, Path] = {}
            for patch_id, image in {t.patch.id: t.patch.image for t in missing}.items():
                with suppress(ConcordError):
                    found[patch_id] = study.image_path(image)
            self._keep({(t.patch.id, t.xy): QImage() for t in missing if t.patch.id not in found})
            requests = [self._request(t, found[t.patch.id]) for t in missing if t.patch.id in found]
            requests.sort(key=lambda each: str(each.path))  # a plain image is decoded whole
            self._job.start(
                partial(self._read, requests, side_px, self._tissue.look), self._on_read
            )

    def forget(self) -> None:
        self._job.cancel()
        self._job.after(self._close_slide)
        self._kept.clear()

    def _read_again(self) -> None:
        """The stain may be shown otherwise, or an image relinked or given another pixel size."""
        self.forget()
        self.arrived.emit()

    def _request(self, tile: Tile, path: Path) -> _Request:
        """An annotator sees no more around a patch than on the canvas, or controls would show."""
        image, reach = tile.patch.image, patch_box(tile.patch)
        half = WIDTH_UM / 2 / np.array([image.mpp_x, image.mpp_y])
        if self._workspace.is_lead:
            reach = None
        elif reach is not None:
            reach = reach + 0.5 + self._workspace.margin_px(tile.patch) * np.array([[-1], [1]])
        box = np.add(tile.xy, 0.5) + np.array([-half, half])
        return _Request((tile.patch.id, tile.xy), path, box, reach)

    def _read(
        self, requests: list[_Request], side_px: int, look: Look, _: Progress
    ) -> dict[_Key, QImage]:
        pictures, end_s = {}, monotonic() + _TURN_S
        for request in requests:
            try:
                pictures[request.key] = self._picture(request, side_px, look)
            except ConcordError:
                pictures[request.key] = QImage()
            if monotonic() > end_s:
                break
        return pictures

    def _picture(self, request: _Request, side_px: int, look: Look) -> QImage:
        slide = self._slide
        if slide is None or self._path != request.path:
            self._close_slide()
            slide = self._slide = open_slide(request.path)
            self._path = request.path
        size = request.box[1] - request.box[0]
        (left, top), (width, height) = request.box[0], size
        pixels = look.source(slide).read_scaled(left, top, width, height, (side_px, side_px))
        pixels = look.toned(pixels, slide)
        if request.reach is not None:
            near, far = ((request.reach - request.box[0]) / size * side_px).clip(0, side_px)
            (x0, y0), (x1, y1) = np.ceil(near).astype(int), np.floor(far).astype(int)
            pixels[:y0] = pixels[y1:] = pixels[:, :x0] = pixels[:, x1:] = 255
        form, content = QImage.Format.Format_RGB888, pixels.tobytes()
        return QImage(content, side_px, side_px, 3 * side_px, form).copy()

    def _on_read(self, pictures: dict[_Key, QImage]) -> None:
        self._keep(pictures)
        self.arrived.emit()

    def _keep(self, pictures: dict[_Key, QImage]) -> None:
        self._kept.update(pictures)
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)

    def _close_slide(self) -> None:
        slide, self._slide = self._slide, None
        if slide:
            slide.close()
