"""The limits on physical sizes."""

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy

DEFAULT_RADIUS_UM = 10.0
MAX_RADIUS_UM = 100.0
MIN_MPP, MAX_MPP = 0.05, 10.0
GIVE_TRUE_MPP = Remedy(
    "Give the true size with --mpp.", "Give the true size under “Pixel size”.", "mpp"
)


def checked_mpp(mpp: float | None, subject: object) -> float:
    """A pixel size in µm that can be believed. It is never guessed, since it scales the radius."""
    if mpp is None or mpp != mpp:
        raise ConcordError(
            f"{subject} has no pixel size.",
            Remedy("Give it in µm per pixel with --mpp.", "Fill in “Pixel size”.", "mpp"),
        )
    if not MIN_MPP <= mpp <= MAX_MPP:
        raise ConcordError(
            f"{subject} has a pixel size of {mpp:g} µm, outside {MIN_MPP:g}–{MAX_MPP:g} µm.",
            GIVE_TRUE_MPP,
        )
    return float(mpp)


def checked_radius_um(radius_um: float) -> float:
    """A match radius that is positive, and small enough to keep matching local."""
    if not 0 < radius_um <= MAX_RADIUS_UM:
        raise ConcordError(
            f"The match radius must be above 0 and at most {MAX_RADIUS_UM:g} µm, not {radius_um:g}."
        )
    return float(radius_um)
