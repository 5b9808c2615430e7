"""What formats hand to a study or to scoring, and take back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from napari_concord.model.messages import Message

UNCLASSIFIED = "unclassified"
MAX_COORDINATE = 10_000_000  # pixels; the largest slides are about 300,000 across
POINT_COLUMNS = ("rater", "image", "x", "y", "class")
OPTIONAL_COLUMNS = (
    "mpp",
    "round",
    "repeat",
    "score",
    "assisted",
    "kind",
    "patch",
    "slide",
    "patient",
    "area_mm2",
)
DOUBT_COLUMNS = ("unsure", "comment", "patch_comment")  # a study writes them, and none reads them
REGION_COLUMNS = ("rater", "image", "name", "x", "y", "width", "height")
POLYGON_COLUMNS = ("rater", "image", "name", "class", "polygon")


class Caveat(Message):
    """A notice that an input holds something which was not used, so that raters may seem to agree.

    It is kept with an import, and shown with every score. It names no rater and no file.
    """


class ColumnMapping(NamedTuple):
    """How the user said to read a table with this header."""

    header: Sequence[str]
    columns: Mapping[str, str | Sequence[str]]
    units: str | None


def _no_regions() -> pd.DataFrame:
    return pd.DataFrame(columns=list(REGION_COLUMNS))


def _no_polygons() -> pd.DataFrame:
    return pd.DataFrame(columns=list(POLYGON_COLUMNS))


@dataclass
class Annotations:
    """Checked points, in full-resolution pixels with (0, 0) at the first pixel's centre.

    `points` has `POINT_COLUMNS` and any of `OPTIONAL_COLUMNS`. Names are text (categorical, to
    keep millions of rows small); x, y, mpp, score and area_mm2 are floats; round and repeat are
    integers; assisted is boolean. A row whose x, y and class are missing is a finished, empty
    reading. The columns `file` and `line`, where present, let a later check say where a row came
    from.

    `regions` holds the rectangles that the files drew, as pixel ranges like a `Patch`'s, with
    a `round` where one was given. In writing, a region with no rater goes to every rater.
    `polygons` holds every closed shape that is no cell, those rectangles included: each is a
    shapely Polygon or MultiPolygon with its holes, in the points' coordinates, and as drawn, so
    not always valid.

    `notices` say what was skipped, dropped or converted. `image_sizes` has the width and height
    that the files state for an image, and `mappings` the columns that the user named.
    """

    points: pd.DataFrame
    regions: pd.DataFrame = field(default_factory=_no_regions)
    notices: list[str] = field(default_factory=list)
    polygons: pd.DataFrame = field(default_factory=_no_polygons)
    image_sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    mappings: list[ColumnMapping] = field(default_factory=list)

    @property
    def caveats(self) -> list[Caveat]:
        return [notice for notice in self.notices if isinstance(notice, Caveat)]
