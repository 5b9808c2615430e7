"""Sampling patches, and asking for a pixel size."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from qtpy.QtWidgets import QSpinBox

from napari_concord.api.patches import USUAL_SIDE_PX
from napari_concord.model.entities import Image
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import row, tooltip
from napari_concord.slides.sampling import size_px

_USUAL_SIDE = {False: USUAL_SIDE_PX, True: 250}  # in pixels, and in µm


class SideField:
    """The side of a square patch, in pixels or µm. `widget` goes in a form."""

    def __init__(self) -> None:
        self.size = QSpinBox(minimum=1, maximum=100_000, value=_USUAL_SIDE[False])
        self.unit = fields.choice([("pixels", False), ("µm", True)])
        self.unit.activated.connect(lambda _: self.size.setValue(_USUAL_SIDE[self.in_um]))
        self.widget = row(self.size, self.unit)

    @property
    def in_um(self) -> bool:
        return self.unit.currentData()

    def pixels(self, image: Image) -> tuple[int, int]:
        size = self.size.value()
        return size_px(size, (image.mpp_x, image.mpp_y)) if self.in_um else (size, size)


class SampleDialog(FormDialog):
    def __init__(
        self,
        context: WindowContext,
        selected: Sequence[str],
        on_done: Callable[[pd.DataFrame], object],
    ) -> None:
        intro = "Patches go at random places on the tissue, and overlap no earlier patch."
        super().__init__(context, "Sample patches", "Sample", intro)
        self._selected, self._on_done = selected, on_done
        which = selected[0] if len(selected) == 1 else f"The {len(selected):,} selected images"
        self.only_selected = fields.choice(
            [
                ("Every image at least twice a patch's size", False),
                *[(which, True)] * bool(selected),
            ]
        )
        self.count = QSpinBox(minimum=1, maximum=10_000, value=10)
        self.side = SideField()
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.seed.setToolTip(tooltip("The same seed gives the same places."))
        self.set = fields.set_choice()
        self.form.addRow("From", self.only_selected)
        self.form.addRow("Patches per slide", self.count)
        self.form.addRow("Side", self.side.widget)
        self.form.addRow("Seed", self.seed)
        self.form.addRow("Set", self.set)
        self.submit = self._sample

    def _sample(self) -> None:
        size, in_um = self.side.size.value(), self.side.in_um
        sample = partial(
            self.workspace.actions.sample_patches,
            self.count.value(),
            size_px=None if in_um else size,
            size_um=size if in_um else None,
            seed=self.seed.value(),
            set=fields.chosen_set(self.set),
            images=self._selected if self.only_selected.currentData() else (),
        )
        self.run("Sampling…", lambda _: sample(), self._on_done)


class PixelSizeDialog(FormDialog):
    """Runs `work` with the size that the user gives."""

    def __init__(
        self,
        context: WindowContext,
        intro: str,
        action: str,
        work: Callable[[float], object],
        on_done: Callable[..., object],
    ) -> None:
        super().__init__(context, "Pixel size", action, intro)
        self.mpp = fields.PixelSizeField("µm per pixel: about 0.25 at 40×, and 0.5 at 20×")
        self.form.addRow("Pixel size", self.mpp)

        def submit() -> None:
            mpp = self.mpp.required()
            self.run("Working…", lambda _: work(mpp), on_done)

        self.submit = submit
