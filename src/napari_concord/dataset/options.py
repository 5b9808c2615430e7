"""What a data set is asked to hold."""

from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.units import MAX_MPP, MIN_MPP

FORMAT = "dataset"
MIN_TILE_PX, MAX_TILE_PX = 16, 10_000
DISK_RADIUS_UM, MAX_DISK_RADIUS_UM = 3.0, 50.0


class MaskStyle(StrEnum):
    DOTS = "dots"
    DISKS = "disks"


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    mpp: float | None = None  # None keeps each image's own
    tile_px: int | None = None  # None keeps patches whole
    masks: MaskStyle | None = None
    disk_radius_um: float | None = None
    with_controls: bool = False
    with_names: bool = False
    mask_raters: bool = False

    def __post_init__(self) -> None:
        if self.mpp is not None and not MIN_MPP <= self.mpp <= MAX_MPP:
            raise ConcordError(
                f"A data set's pixel size is from {MIN_MPP:g} to {MAX_MPP:g} µm, not {self.mpp:g}."
            )
        if (side := self.tile_px) is not None and not (
            isinstance(side, Integral) and MIN_TILE_PX <= side <= MAX_TILE_PX
        ):
            raise ConcordError(
                f"A tile's side is a whole number of pixels from {MIN_TILE_PX} to "
                f"{MAX_TILE_PX:,}, not {self.tile_px}."
            )
        if (radius_um := self.disk_radius_um) is None:
            return
        if self.masks != MaskStyle.DISKS:
            remedy = Remedy("Add --masks disks.", "Choose disks under “Masks”.", "masks")
            raise ConcordError("A radius is for masks of disks.", remedy)
        if not 0 < radius_um <= MAX_DISK_RADIUS_UM:
            raise ConcordError(
                f"A disk's radius is above 0 and at most {MAX_DISK_RADIUS_UM:g} µm, "
                f"not {radius_um:g}."
            )

    @property
    def mask_radius_um(self) -> float:
        """A dot has none."""
        return (self.disk_radius_um or DISK_RADIUS_UM) if self.masks == MaskStyle.DISKS else 0.0
