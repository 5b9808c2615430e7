"""What the panes of a presentation share: one camera, and the tissue in front of it."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtGui import QImage

from napari_concord.model.entities import Patch
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.slides import Slide, open_slide
from napari_concord.slides.looks import Look

CLOSE_UP_UM = 60.0

_SETTLE_MS = 60
_READ_AHEAD = 1.6  # times the view, so that a short pan finds its pixels ready
_NARROWEST_UM = 10.0
_WIDEST_UM = 50_000.0


class Scene(QObject):
    """`span_um` is what the shorter side of a pane shows, whatever its size."""

    changed = Signal()

    def __init__(self, context: WindowContext, parent: QObject) -> None:
        super().__init__(parent)
        self.patch: Patch | None = None
        self.centre: XY = np.zeros(2)
        self.span_um = CLOSE_UP_UM
        self.tissue: tuple[QImage, XY] | None = None  # pixels, and their outer corners
        self.markers_hidden = False
        self._workspace, self._job = context.workspace, context.job()
        self._shown = context.canvas.tissue  # whose stain and channels apply here too
        self._pane_px: XY = np.ones(2)
        self._slide: Slide | None = None  # the worker's alone
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(context.guarded(self._read))

    @property
    def mpp(self) -> XY:
        image = self.patch.image if self.patch else None
        return np.array([image.mpp_x, image.mpp_y]) if image else np.ones(2)

    @property
    def moving(self) -> bool:
        return self._timer.isActive() or self._job.running

    def set_patch(self, patch: Patch | None) -> None:
        if (patch and patch.id) != (self.patch and self.patch.id):
            self._job.cancel()
            self.patch, self.tissue = patch, None
            self.look(self.centre)

    def close(self) -> None:
        """Let go of the image, until there is a patch again."""
        self.set_patch(None)
        self._job.after(self._close_slide)

    def set_pane_size(self, width_px: int, height_px: int) -> None:
        self._pane_px = np.maximum([width_px, height_px], 1.0)
        self._timer.start()

    def set_markers_hidden(self, hidden: bool) -> None:
        self.markers_hidden = hidden
        self.changed.emit()

    def look(self, centre: ArrayLike, span_um: float | None = None) -> None:
        self.centre = np.asarray(centre, dtype=float)
        self.span_um = float(np.clip(span_um or self.span_um, _NARROWEST_UM, _WIDEST_UM))
        self._timer.start()
        self.changed.emit()

    def zoom(self, factor: float, about: XY) -> None:
        """Magnify, and keep the pixel `about` where it is on screen."""
        span_um = float(np.clip(self.span_um / factor, _NARROWEST_UM, _WIDEST_UM))
        self.look(about + (self.centre - about) * span_um / self.span_um, span_um)

    def fit(self, box: XY) -> None:
        spans_um = (box[1] - box[0]) * self.mpp * self._pane_px.min() / self._pane_px
        self.look(box.mean(axis=0), 1.03 * spans_um.max())

    def _read(self) -> None:
        study, patch = self._workspace.study, self.patch
        if study and patch and patch.image.path:
            half = self._pane_px / self._pane_px.min() * self.span_um / self.mpp / 2 * _READ_AHEAD
            box = np.array([np.floor(self.centre - half), np.ceil(self.centre + half)])
            work = partial(
                self._pixels, study.image_path(patch.image), box, self._pane_px, self._shown.look
            )
            self._job.start(work, self._on_read)

    def _pixels(
        self, path: Path, box: XY, pane_px: XY, look: Look, _progress: Progress
    ) -> tuple[NDArray[np.uint8], XY] | None:
        if self._slide is None or self._slide.path != path.absolute():
            self._close_slide()
            self._slide = open_slide(path)
        inside = box.clip(0, (self._slide.width, self._slide.height))
        extent = inside[1] - inside[0]
        if not extent.all():
            return None
        shrink = max(1.0, ((box[1] - box[0]) / pane_px / _READ_AHEAD).min())
        width, height = np.ceil(extent / shrink).astype(int).tolist()
        (left, top), (across, down) = inside[0], extent
        pixels = look.source(self._slide).read_scaled(left, top, across, down, (width, height))
        return look.toned(pixels, self._slide), inside - 0.5

    def _on_read(self, read: tuple[NDArray[np.uint8], XY] | None) -> None:
        if read:
            pixels, (height, width) = read[0].tobytes(), read[0].shape[:2]
            image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
            self.tissue = image.copy(), read[1]
            self.changed.emit()

    def _close_slide(self) -> None:
        slide, self._slide = self._slide, None
        if slide:
            slide.close()
