"""The pixels under the markers: the patch at once, and the rest of the view from a worker."""

from functools import partial
from pathlib import Path

import numpy as np
from napari import Viewer
from numpy.typing import NDArray

from napari_concord.model.entities import Patch
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.layers import Picture
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.view import View
from napari_concord.plugin.jobs import Job
from napari_concord.slides.multiscale import LazyLevel, multiscale
from napari_concord.slides.opening import open_slide
from napari_concord.slides.slide import Slide

_LARGEST_AT_ONCE_PX = 4096
_READ_AHEAD = 1.6  # times the view, so that a short pan finds its pixels ready
_BLUR = 1.3  # the screen pixels that one pixel of a coarser level may cover

_Edges = NDArray[np.int64]
"""[[left, top], [right, bottom]] in whole pixels, the far ones left out."""


class Tissue:
    """Unlike napari's own multiscale layer, this never makes the window wait for a slide."""

    def __init__(self, viewer: Viewer, view: View, job: Job) -> None:
        self.surroundings = Picture(viewer, view, "surroundings", below=[])
        self.image = Picture(viewer, view, "image", below=[self.surroundings])
        self.slide: Slide | None = None
        self._view, self._job = view, job
        self._levels: list[LazyLevel] = []
        self._reach: _Edges | None = None  # what may be seen
        self._whole: _Edges | None = None  # what `image` holds
        self._around: tuple[int, _Edges] | None = None  # the level and part in `surroundings`
        view.settled.connect(self._look_around)

    def show(self, path: Path, patch: Patch, margin_px: int, roam: bool) -> None:
        """The patch with a margin. With `roam`, the rest of its slide can be seen too."""
        self._forget_view()
        if self.slide is None or self.slide.path != path.absolute():
            self._close_slide()
            self.slide = open_slide(path)
            self._levels = multiscale(self.slide)
        size = np.array([self.slide.width, self.slide.height])
        corner = np.array([patch.x, patch.y])
        far = corner + np.array([patch.width or size[0], patch.height or size[1]])
        near = np.array([corner - margin_px, far + margin_px]).clip(0, size)
        self._reach = np.array([(0, 0), size]) if roam else near
        if (near[1] - near[0]).max() > _LARGEST_AT_ONCE_PX:
            self.image.clear()
        else:
            self.image.show(self.slide.read(*near[0], *(near[1] - near[0])), near - 0.5)
            self._whole = near
        self._look_around()

    def clear(self) -> None:
        self._forget_view()
        self._close_slide()
        self.image.clear()

    def _forget_view(self) -> None:
        self._job.cancel()
        self._reach = self._whole = self._around = None
        self.surroundings.clear()

    def _close_slide(self) -> None:
        slide, self.slide, self._levels = self.slide, None, []
        if slide:
            self._job.after(slide.close)

    def _look_around(self) -> None:
        if self._reach is None:
            return
        seen = self._in_reach(self._view.box())
        if (seen[1] <= seen[0]).any() or _covers(self._whole, seen):
            return
        width = self._levels[0].shape[1]
        sharp = sum(width / each.shape[1] * self._view.zoom <= _BLUR for each in self._levels)
        level = max(sharp - 1, 0)
        if self._around and self._around[0] == level and _covers(self._around[1], seen):
            return
        wanted = self._in_reach(self._view.box(_READ_AHEAD))
        step = np.divide(self._levels[0].shape[1::-1], self._levels[level].shape[1::-1])
        self._job.start(
            partial(_read, self._levels[level], wanted, step), partial(self._on_read, level, wanted)
        )

    def _in_reach(self, box: XY) -> _Edges:
        assert self._reach is not None
        return np.array([np.floor(box[0]), np.ceil(box[1]) + 1]).clip(*self._reach).astype(int)

    def _on_read(self, level: int, edges: _Edges, part: tuple[NDArray[np.uint8], XY]) -> None:
        self._around = level, edges
        self.surroundings.show(*part)


def _covers(outer: _Edges | None, inner: _Edges) -> bool:
    return outer is not None and bool((outer[0] <= inner[0]).all() and (inner[1] <= outer[1]).all())


def _read(
    level: LazyLevel, edges: _Edges, step: XY, _progress: Progress
) -> tuple[NDArray[np.uint8], XY]:
    """The level's pixels that cover the edges, and their box at full resolution."""
    start = np.floor(edges[0] / step).astype(int)
    stop = np.minimum(np.ceil(edges[1] / step).astype(int), level.shape[1::-1])
    return level[start[1] : stop[1], start[0] : stop[0]], np.array([start, stop]) * step - 0.5
