"""Changing the look of the tissue, for the panel and the keys alike."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_concord.model.names import folded
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.context import WindowContext
from napari_concord.slides import open_slide
from napari_concord.slides.channels import is_plain_colour
from napari_concord.slides.looks import ChannelLook, Look, Stain, fitted
from napari_concord.slides.told import Listed


class LookControls:
    """A channel's contrast is fitted when it is first seen, and from then on left to the user."""

    def __init__(self, context: WindowContext) -> None:
        self._context, self._tissue = context, context.canvas.tissue
        self._job = context.job(report=False)  # the canvas says when a picture cannot be read
        context.workspace.patch_shown.connect(self._fit_new)
        self._fit_new()

    @property
    def look(self) -> Look:
        return self._tissue.look

    @property
    def listed(self) -> Listed:
        slide = self._tissue.slide
        return self.look.listed(slide) if slide else ()

    @property
    def has_stains(self) -> bool:
        slide = self._tissue.slide
        return slide is None or self.look.has_stains(slide)

    def change(self, **changes: Any) -> None:
        self._tissue.set_look(replace(self.look, **changes))

    def channel(self, position: int) -> ChannelLook:
        return self.look.of(self.listed[position][0], position)

    def change_channel(self, position: int, **changes: Any) -> None:
        name = folded(self.listed[position][0].name)
        self.change(
            channels={**self.look.channels, name: self.channel(position)._replace(**changes)}
        )

    def switch_channel(self, position: int) -> None:
        if position < len(self.listed):
            on = not self.channel(position).on
            self.change_channel(position, on=on)
            name = self.listed[position][0].name
            self._context.workspace.hint.emit(f"{name} is {'on' if on else 'off'}.")

    def next_stain(self) -> None:
        if self.has_stains:
            order = list(Stain)
            self.change(stain=order[(order.index(self.look.stain) + 1) % len(order)])
        else:
            self._context.workspace.hint.emit("This image has channels, and no stains to separate.")

    def reset(self) -> None:
        self._tissue.set_look(Look(told=self.look.told))
        self._context.canvas.raters.set_hidden_classes(())
        self._fit_new()

    def fit(self) -> None:
        """Every channel's contrast, to what is in view."""
        self._fit(self.listed, self._context.canvas.view.box(), keep=False)

    def _fit_new(self) -> None:
        self._job.cancel()
        listed, patch = self.listed, self._context.workspace.patch
        if listed and patch and not is_plain_colour(tuple(channel for channel, _ in listed)):
            new = tuple(each for each in listed if folded(each[0].name) not in self.look.channels)
            self._fit(new, patch_box(patch), keep=True)

    def _fit(self, listed: Listed, box: np.ndarray | None, *, keep: bool) -> None:
        slide, reach = self._tissue.slide, self._tissue.reach
        if listed and slide and box is not None and reach is not None:
            path, inside = slide.path, box.clip(*reach)

            def work(_: object) -> dict[str, tuple[float, float]]:
                with open_slide(path) as own:  # the canvas closes its slide when the patch changes
                    return fitted(own, listed, inside.tolist())

            self._job.start(work, partial(self._on_fitted, keep))

    def _on_fitted(self, keep: bool, limits: dict[str, tuple[float, float]]) -> None:
        """With `keep`, a contrast that the user has set meanwhile stays."""
        channels = dict(self.look.channels)
        for position, (channel, _) in enumerate(self.listed):
            name, own = folded(channel.name), self.channel(position)
            if name in limits and not (keep and own[1:] != ChannelLook()[1:]):
                channels[name] = ChannelLook(own.on, *limits[name])
        self.change(channels=channels)
