"""How image pixels, x first, become layer data, y first."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.plugin.canvas.modes import XY


@dataclass(frozen=True)
class Frame:
    """`scale` is the world size of a pixel and `origin` the pixel at the world's zero; x first."""

    scale: tuple[float, float] = (1.0, 1.0)
    origin: tuple[float, float] = (0.0, 0.0)
    units: str = "µm"
    um_per_unit: float = 1.0  # for a world of the user's own layers, which may be in any unit

    @property
    def um_per_px(self) -> float:
        return self.scale[0] * self.um_per_unit

    def to_data(self, xy: ArrayLike) -> XY:
        return (np.asarray(xy, dtype=float) - self.origin)[..., ::-1]

    def to_world(self, xy: ArrayLike) -> XY:
        return self.to_data(xy) * self.scale[::-1]

    def from_world(self, yx: ArrayLike) -> XY:
        return np.asarray(yx, dtype=float)[..., ::-1] / self.scale + self.origin
