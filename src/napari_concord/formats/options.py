"""What the user, or a study, knows that a file does not say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from napari_concord.model.annotations import ColumnMapping


class ImageInfo(NamedTuple):
    """An image's size in pixels, its pixel size in µm, and where its bounds rectangle starts."""

    width: int | None = None
    height: int | None = None
    mpp_x: float | None = None
    mpp_y: float | None = None
    bounds_offset: tuple[float, float] = (0, 0)
    path: Path | None = None  # for the formats that need more of its header


UNITS_UM = {"px": None, "um": 1.0, "mm": 1000.0}
ImageLookup = Callable[[str], ImageInfo | None]


@dataclass(frozen=True, kw_only=True)
class _Options:
    format: str | None = None  # a name in `FORMATS`
    mpp: float | None = None
    image_info: ImageLookup | None = None

    def info(self, image: str) -> ImageInfo:
        """What is known of an image. A pixel size given outright wins."""
        found = self.image_info(image) if self.image_info else None
        info = ImageInfo(*found) if found else ImageInfo()
        return info if self.mpp is None else info._replace(mpp_x=self.mpp, mpp_y=self.mpp)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(_Options):
    """`rater`, `image` and `round` fill in what a file lacks.

    They also replace a file's only value, apart from the names in a points table.
    """

    rater: str | None = None
    image: str | None = None
    round: int | None = None
    pattern: str | None = None  # such as "{rater}/{image}.geojson"
    class_map: Mapping[str, str] = field(default_factory=dict, hash=False)
    allow_empty: bool = False  # a file with no points is a finished, empty reading
    rater_from_file_name: bool = False  # as a last resort, in place of a refusal
    # A table's header or column number for "x", "rater" and so on; several for "votes". In other
    # formats, "class" names the field that holds the class.
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict, hash=False)
    cell_class: str | None = None  # for the points that have none
    units: str | None = None  # of `UNITS_UM`, where a file does not declare its own
    sheet: str | None = None
    remembered: Sequence[ColumnMapping] = field(default=(), hash=False)  # newest first
    classes_by_code: Mapping[str, str] = field(default_factory=dict, hash=False)  # a study's


@dataclass(frozen=True, kw_only=True)
class WriteOptions(_Options):
    """`colours` gives "#rrggbb" and `codes` an ontology's code, by class name."""

    colours: Mapping[str, str] = field(default_factory=dict, hash=False)
    codes: Mapping[str, str] = field(default_factory=dict, hash=False)
