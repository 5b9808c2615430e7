"""The pixels under the markers: the patch at once, and the rest of the view from a worker."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from napari import Viewer
from numpy.typing import NDArray

from napari_concord.model.entities import Patch
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.owned import Picture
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


@dataclass(frozen=True)
class _Prepared:
    request: tuple[Path, Patch, int]
    slide: Slide
    pixels: NDArray[np.uint8] | None


class Tissue:
    """Unlike napari's own multiscale layer, this never makes the window wait for a slide."""

    def __init__(self, viewer: Viewer, view: View, job: Job, ahead: Job) -> None:
        self.surroundings = Picture(viewer, view, "surroundings", below=[])
        self.image = Picture(viewer, view, "image", below=[self.surroundings])
        self.slide: Slide | None = None
        self._view, self._job, self._ahead = view, job, ahead
        self._prepared: _Prepared | None = None
        self._levels: list[LazyLevel] = []
        self._reach: _Edges | None = None  # what may be seen
        self._whole: _Edges | None = None  # what `image` holds
        self._around: tuple[int, _Edges] | None = None  # the level and part in `surroundings`
        view.settled.connect(self._look_around)

    def show(self, path: Path, patch: Patch, margin_px: int, roam: bool) -> None:
        """The patch with a margin. With `roam`, the rest of its slide can be seen too."""
        self._forget_view()
        self._ahead.cancel()
        if self._prepared and self._prepared.request == (path, patch, margin_px):
            slide, pixels, self._prepared = self._prepared.slide, self._prepared.pixels, None
            self._take(slide)
        else:
            is_open = self.slide is not None and self.slide.path == path.absolute()
            slide = self.slide if self.slide and is_open else self._take(open_slide(path))
            pixels = _read_near(slide, patch, margin_px)
        near = _near(slide, patch, margin_px)
        self._reach = np.array([(0, 0), (slide.width, slide.height)]) if roam else near
        if pixels is None:
            self.image.clear()
        else:
            self.image.show(pixels, near - 0.5)
            self._whole = near
        self._view.settle_again()  # reading the surroundings now would hold up the patch itself

    def prepare(self, path: Path, patch: Patch, margin_px: int) -> None:
        """Read what `show` will need. A slow slide then cannot be told from a quick one."""
        request = path, patch, margin_px
        if not (self._prepared and self._prepared.request == request):
            self._ahead.start(partial(_prepare, request), self._keep)

    def clear(self) -> None:
        self._forget_view()
        self._close_slide()
        self._ahead.cancel()
        self._keep(None)
        self.image.clear()

    def _forget_view(self) -> None:
        self._job.cancel()
        self._reach = self._whole = self._around = None
        self.surroundings.clear()

    def _keep(self, prepared: _Prepared | None) -> None:
        if self._prepared:
            self._prepared.slide.close()
        self._prepared = prepared

    def _take(self, slide: Slide) -> Slide:
        self._close_slide()
        self.slide, self._levels = slide, multiscale(slide)
        return slide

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


def _near(slide: Slide, patch: Patch, margin_px: int) -> _Edges:
    size, corner = np.array([slide.width, slide.height]), np.array([patch.x, patch.y])
    far = corner + np.array([patch.width or size[0], patch.height or size[1]])
    return np.array([corner - margin_px, far + margin_px]).clip(0, size)


def _read_near(slide: Slide, patch: Patch, margin_px: int) -> NDArray[np.uint8] | None:
    """The patch with its margin, or None if that is too large to hold."""
    corner, far = _near(slide, patch, margin_px)
    too_large = (far - corner).max() > _LARGEST_AT_ONCE_PX
    return None if too_large else slide.read(*corner, *(far - corner))


def _prepare(request: tuple[Path, Patch, int], progress: Progress) -> _Prepared:
    path, patch, margin_px = request
    with ExitStack() as stack:
        slide = stack.enter_context(open_slide(path))
        pixels = _read_near(slide, patch, margin_px)
        progress(1, 1)  # if nobody wants it any more, this closes the slide
        stack.pop_all()
    return _Prepared(request, slide, pixels)


def _covers(outer: _Edges | None, inner: _Edges) -> bool:
    return outer is not None and bool((outer[0] <= inner[0]).all() and (inner[1] <= outer[1]).all())


def _read(
    level: LazyLevel, edges: _Edges, step: XY, _progress: Progress
) -> tuple[NDArray[np.uint8], XY]:
    """The level's pixels that cover the edges, and their box at full resolution."""
    start = np.floor(edges[0] / step).astype(int)
    stop = np.minimum(np.ceil(edges[1] / step).astype(int), level.shape[1::-1])
    return level[start[1] : stop[1], start[0] : stop[0]], np.array([start, stop]) * step - 0.5
