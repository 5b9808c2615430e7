"""The whole slide, with the study's patches on it coloured by agreement."""

from collections.abc import Mapping
from math import isnan, nan

import numpy as np
from matplotlib import colormaps

from napari_concord.model.entities import Patch
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.desk import Desk

_LOW = 0.4
_UNSCORED = (0.45, 0.45, 0.45, 1.0)
_PIN_PX = 16  # on screen, so that a patch can be seen and hit on a slide of any size


class Overview:
    """Shows nothing until `show`. The canvas empties it when the patch changes."""

    legend = f"Pooled F1: red is {_LOW} or less, yellow {(1 + _LOW) / 2}, blue 1. Grey is unscored."

    def __init__(self, desk: Desk) -> None:
        self.patches: list[Patch] = []
        self.colours = np.empty((0, 4))
        self._canvas, self._workspace = desk.canvas, desk.workspace
        self._boxes = np.empty((0, 2, 2))
        self._f1: list[float] = []
        desk.canvas.view.settled.connect(self._pin)

    def show(self, f1_by_patch_id: Mapping[int, float]) -> None:
        """Outline every patch on the shown patch's image."""
        study, shown = self._workspace.study, self._workspace.patch
        assert study
        assert shown
        self.patches = [p for p in study.patches(image_id=shown.image.id) if p.width and p.height]
        self._boxes = np.array([patch_box(patch) for patch in self.patches]).reshape(-1, 2, 2)
        self._f1 = [f1_by_patch_id.get(patch.id, nan) for patch in self.patches]
        ramp = colormaps["RdYlBu"].with_extremes(bad=_UNSCORED)
        self.colours = ramp((np.array(self._f1, float) - _LOW) / (1 - _LOW))
        corners = self._boxes[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
        self._canvas.lines("patch outlines").show(
            corners, np.roll(corners, 1, axis=1), np.repeat(self.colours, 4, axis=0)
        )
        self._pin()

    def fit(self) -> None:
        """Zoom out to the slide or, where its size is unknown, to its patches."""
        image = self.patches[0].image if self.patches else None
        if image and image.width and image.height:
            self._canvas.view.fit([(0, 0), (image.width, image.height)])
        elif image:
            self._canvas.view.fit([self._boxes.min(axis=(0, 1)), self._boxes.max(axis=(0, 1))])

    def clear(self) -> None:
        self.patches = []
        self._canvas.lines("patch outlines").clear()
        self._canvas.markers("patches").clear()

    def at(self, xy: XY | None) -> Patch | None:
        """The patch under a position, or whose pin is."""
        if xy is None or not self.patches:
            return None
        offset = np.abs(self._boxes.mean(axis=1) - xy)
        half = np.maximum(np.ptp(self._boxes, axis=1), _PIN_PX / self._canvas.view.zoom) / 2
        distance = np.where((offset <= half).all(axis=1), np.hypot(*offset.T), np.inf)
        return self.patches[distance.argmin()] if np.isfinite(distance).any() else None

    def describe(self, patch: Patch) -> str:
        value = self._f1[self.patches.index(patch)]
        return f"{patch.name}: " + ("not scored" if isnan(value) else f"pooled F1 {value:.3f}")

    def _pin(self) -> None:
        if self.patches:
            canvas = self._canvas
            least_px = _PIN_PX / canvas.view.zoom
            size_px = np.clip(np.ptp(self._boxes, axis=1).min(axis=1), least_px, 4 * least_px)
            size = size_px * canvas.view.frame.um_per_px / canvas.marker_um
            canvas.markers("patches").show(self._boxes.mean(axis=1), self.colours, "square", size)
