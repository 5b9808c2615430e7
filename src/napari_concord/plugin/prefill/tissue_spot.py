"""Where to pre-fill when too much of a slide is in view."""

from pathlib import Path

import numpy as np

from napari_concord.detector.regions import Box
from napari_concord.model.progress import Progress
from napari_concord.model.regions import CountedArea
from napari_concord.plugin.canvas.modes import XY
from napari_concord.slides.opening import open_slide
from napari_concord.slides.tissue import tissue_mask

_STEPS = 101  # along each side; odd, so that the very middle is among them
_NEARLY_AS_FULL = 0.95


def tissue_spot(path: Path, view: Box, area: CountedArea, field_px: XY, progress: Progress) -> XY:
    """The middle of the counted field that is full of tissue and nearest the middle of `view`."""
    corner, size = np.array(view[:2], float), np.array(view[2:], float)
    steps = np.linspace(0, 1, _STEPS)
    spots = corner + size * np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    if (counted := area.holds(spots)).any():
        spots = spots[counted]
    with open_slide(path) as slide:
        shares = tissue_mask(slide, progress).share(*(spots - field_px / 2).T, *field_px)
    spots = spots[shares >= _NEARLY_AS_FULL * shares.max()]
    return spots[np.argmin(np.hypot(*(spots - corner - size / 2).T))]
