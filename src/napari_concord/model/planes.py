"""What is shown of a z-stack: one focal plane, numbered from 1, or a projection of them all."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_concord.model.errors import ConcordError

PROJECTIONS = {"max": "maximum", "min": "minimum", "mean": "mean"}

if TYPE_CHECKING:
    _NativePath = Path
else:
    _NativePath = type(Path())  # before Python 3.12, Path itself cannot be subclassed


class _PlanePath(_NativePath):
    """A path like any other, by which `open_slide` also knows the study's plane.

    So whatever reads a study's image, for the window, a packet or the detector, gets the same
    pixels, and what is cached by path is not mistaken for another plane.
    """

    plane: str | None = None  # a path that is derived from this one has none

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Path) and super().__eq__(other) and plane_of(other) == self.plane

    def __hash__(self) -> int:
        return super().__hash__()

    def __reduce__(self) -> tuple[Any, ...]:
        return at_plane, (Path(str(self)), self.plane)


def at_plane(path: Path, plane: str | None) -> Path:
    if plane is None:
        return path
    carrying = _PlanePath(path)
    carrying.plane = plane
    return carrying


def plane_of(path: str | PathLike[str]) -> str | None:
    return path.plane if isinstance(path, _PlanePath) else None


def checked_plane(plane: int | str) -> str:
    """As it is stored."""
    text = str(plane).strip().lower()
    for short, long in PROJECTIONS.items():
        if text in (short, long):
            return short
    if text.isascii() and text.isdecimal() and len(text) < 10 and int(text) > 0:
        return str(int(text))
    raise ConcordError(
        f"{str(plane)[:40]!r} is no plane. Give its number, counted from 1, or max, min or mean "
        "for a projection."
    )


def plane_text(plane: str) -> str:
    """As in "plane 3" and "the maximum projection"."""
    return f"the {PROJECTIONS[plane]} projection" if plane in PROJECTIONS else f"plane {plane}"
