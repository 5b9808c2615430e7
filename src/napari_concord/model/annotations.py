"""What formats hand to a study or to scoring, and take back."""

from dataclasses import dataclass, field

import pandas as pd

UNCLASSIFIED = "unclassified"
MAX_COORDINATE = 10_000_000  # pixels; the largest slides are about 300,000 across
POINT_COLUMNS = ("rater", "image", "x", "y", "class")
OPTIONAL_COLUMNS = ("mpp", "round", "repeat", "score", "assisted", "kind", "patch")
REGION_COLUMNS = ("rater", "image", "name", "x", "y", "width", "height")


def _no_regions() -> pd.DataFrame:
    return pd.DataFrame(columns=list(REGION_COLUMNS))


@dataclass
class Annotations:
    """Checked points, in full-resolution pixels with (0, 0) at the first pixel's centre.

    `points` has `POINT_COLUMNS` and any of `OPTIONAL_COLUMNS`. Names are text (categorical, to
    keep millions of rows small); x, y, mpp and score are floats; round and repeat are integers;
    assisted is boolean. A row whose x, y and class are missing is a finished, empty reading.
    The columns `file` and `line`, where present, let a later check say where a row came from.

    `regions` holds the rectangles that the files drew, as pixel ranges like a `Patch`'s, with
    a `round` where one was given. In writing, a region with no rater goes to every rater.
    `notices` say what was skipped, dropped or converted.
    """

    points: pd.DataFrame
    regions: pd.DataFrame = field(default_factory=_no_regions)
    notices: list[str] = field(default_factory=list)
