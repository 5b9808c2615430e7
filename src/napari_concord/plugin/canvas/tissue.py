"""The pixels under the markers: the patch at once, and the rest of the view from a worker."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from napari import Viewer
from numpy.typing import NDArray
from psygnal import Signal

from napari_concord.model.entities import Patch
from napari_concord.model.places import long_path
from napari_concord.model.planes import at_plane, plane_of
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.owned import Picture
from napari_concord.plugin.canvas.view import View
from napari_concord.plugin.jobs import Job
from napari_concord.slides.colour import Rgb
from napari_concord.slides.looks import Look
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
    look: Look
    slide: Slide
    pixels: Rgb | None


class Tissue:
    """Unlike napari's own multiscale layer, this never makes the window wait for a slide."""

    look_changed = Signal()

    def __init__(self, viewer: Viewer, view: View, job: Job, ahead: Job) -> None:
        self.surroundings = Picture(viewer, view, "surroundings", below=[])
        self.image = Picture(viewer, view, "image", below=[self.surroundings])
        self.slide: Slide | None = None
        self.look = Look()  # it lasts from patch to patch
        self._view, self._job, self._ahead = view, job, ahead
        self._prepared: _Prepared | None = None
        self._levels: list[LazyLevel] = []
        self.reach: _Edges | None = None  # what may be seen
        self._whole: _Edges | None = None  # what `image` holds
        self._whole_look = self.look
        self._around: tuple[int, _Edges, Look] | None = None  # what `surroundings` holds
        view.settled.connect(self._catch_up)

    def show(self, path: Path, patch: Patch, margin_px: int, roam: bool) -> None:
        """The patch with a margin. With `roam`, the rest of its slide can be seen too."""
        self._forget_view()
        self._ahead.cancel()
        if self._prepared and self._prepared.request == (path, patch, margin_px):
            prepared, self._prepared = self._prepared, None
            slide, pixels = self._take(prepared.slide), prepared.pixels
            if prepared.look != self.look:
                pixels = _read_near(slide, patch, margin_px, self.look)
        else:
            absolute = at_plane(long_path(path.absolute()), plane_of(path))
            is_open = self.slide is not None and self.slide.path == absolute
            slide = self.slide if self.slide and is_open else self._take(open_slide(path))
            pixels = _read_near(slide, patch, margin_px, self.look)
        near = _near(slide, patch, margin_px)
        self.reach = np.array([(0, 0), (slide.width, slide.height)]) if roam else near
        if pixels is None:
            self.image.clear()
        else:
            self.image.show(pixels, near - 0.5)
            self._whole, self._whole_look = near, self.look
        self._view.settle_again()  # reading the surroundings now would hold up the patch itself

    def prepare(self, path: Path, patch: Patch, margin_px: int) -> None:
        """Read what `show` will need. A slow slide then cannot be told from a quick one."""
        request, prepared = (path, patch, margin_px), self._prepared
        if not (prepared and (prepared.request, prepared.look) == (request, self.look)):
            self._ahead.start(partial(_prepare, request, self.look), self._keep)

    def set_look(self, look: Look) -> None:
        """A worker redraws. While a slider moves, it skips the looks that it has no time for."""
        before, self.look = self.look, look
        if look == before:
            return
        if self.slide and look.mixes(self.slide) != before.mixes(self.slide):
            self._levels = multiscale(look.source(self.slide))
        if not self._job.running:
            self._catch_up()
        self.look_changed.emit()

    def clear(self) -> None:
        self._forget_view()
        self._close_slide()
        self._ahead.cancel()
        self._keep(None)
        self.image.clear()

    def _forget_view(self) -> None:
        self._job.cancel()
        self.reach = self._whole = self._around = None
        self.surroundings.clear()

    def _keep(self, prepared: _Prepared | None) -> None:
        if self._prepared:
            self._prepared.slide.close()
        self._prepared = prepared

    def _take(self, slide: Slide) -> Slide:
        self._close_slide()
        self.slide, self._levels = slide, multiscale(self.look.source(slide))
        return slide

    def _close_slide(self) -> None:
        slide, self.slide, self._levels = self.slide, None, []
        if slide:
            self._job.after(slide.close)

    def _catch_up(self) -> None:
        slide, whole, look = self.slide, self._whole, self.look
        if slide and whole is not None and look != self._whole_look:
            self._job.start(
                lambda _: _read_box(slide, whole, look), partial(self._on_redrawn, look)
            )
        else:
            self._look_around()

    def _on_redrawn(self, look: Look, pixels: Rgb) -> None:
        assert self._whole is not None
        self._whole_look = look
        self.image.show(pixels, self._whole - 0.5)
        self._catch_up()

    def _look_around(self) -> None:
        if self.reach is None or self.slide is None:
            return
        seen = self._in_reach(self._view.box())
        if (seen[1] <= seen[0]).any() or _covers(self._whole, seen):
            if self._around and self._around[2] != self.look:
                self._around = None
                self.surroundings.clear()
            return
        width = self._levels[0].shape[1]
        sharp = sum(width / each.shape[1] * self._view.zoom <= _BLUR for each in self._levels)
        level = max(sharp - 1, 0)
        around, look = self._around, self.look
        if around and (around[0], around[2]) == (level, look) and _covers(around[1], seen):
            return
        wanted = self._in_reach(self._view.box(_READ_AHEAD))
        step = np.divide(self._levels[0].shape[1::-1], self._levels[level].shape[1::-1])
        read = partial(
            _read, self._levels[level], wanted, step, partial(look.toned, slide=self.slide)
        )
        self._job.start(read, partial(self._on_read, (level, wanted, look)))

    def _in_reach(self, box: XY) -> _Edges:
        assert self.reach is not None
        return np.array([np.floor(box[0]), np.ceil(box[1]) + 1]).clip(*self.reach).astype(int)

    def _on_read(self, around: tuple[int, _Edges, Look], part: tuple[Rgb, XY]) -> None:
        self._around = around
        self.surroundings.show(*part)
        if around[2] != self.look:
            self._catch_up()


def _near(slide: Slide, patch: Patch, margin_px: int) -> _Edges:
    size, corner = np.array([slide.width, slide.height]), np.array([patch.x, patch.y])
    far = corner + np.array([patch.width or size[0], patch.height or size[1]])
    return np.array([corner - margin_px, far + margin_px]).clip(0, size)


def _read_near(slide: Slide, patch: Patch, margin_px: int, look: Look) -> Rgb | None:
    """The patch with its margin, or None if that is too large to hold."""
    near = _near(slide, patch, margin_px)
    return None if (near[1] - near[0]).max() > _LARGEST_AT_ONCE_PX else _read_box(slide, near, look)


def _read_box(slide: Slide, edges: _Edges, look: Look) -> Rgb:
    return look.toned(look.source(slide).read(*edges[0], *(edges[1] - edges[0])), slide)


def _prepare(request: tuple[Path, Patch, int], look: Look, progress: Progress) -> _Prepared:
    path, patch, margin_px = request
    with ExitStack() as stack:
        slide = stack.enter_context(open_slide(path))
        pixels = _read_near(slide, patch, margin_px, look)
        progress(1, 1)  # if nobody wants it any more, this closes the slide
        stack.pop_all()
    return _Prepared(request, look, slide, pixels)


def _covers(outer: _Edges | None, inner: _Edges) -> bool:
    return outer is not None and bool((outer[0] <= inner[0]).all() and (inner[1] <= outer[1]).all())


def _read(
    level: LazyLevel, edges: _Edges, step: XY, toned: Callable[[Rgb], Rgb], _progress: Progress
) -> tuple[Rgb, XY]:
    """The level's pixels that cover the edges, and their box at full resolution."""
    start = np.floor(edges[0] / step).astype(int)
    stop = np.minimum(np.ceil(edges[1] / step).astype(int), level.shape[1::-1])
    return toned(level[start[1] : stop[1], start[0] : stop[0]]), np.array(
        [start, stop]
    ) * step - 0.5
