import numpy as np
import pandas as pd
import pytest

from napari_concord.model.reading_set import ReadingSet
from napari_concord.simulate.crowd import simulate_crowd


@pytest.fixture(scope="session")
def build():
    """A ReadingSet at 1 µm per pixel from (rater, image, points, further columns) tuples.

    Points are (x, y, class), or (x, class) on the line y = 0.
    """

    def make(*readings):
        rows = []
        for rater, image, points, *columns in readings:
            for x, *y, name in points or [(np.nan, np.nan, None)]:
                place = {"x": x, "y": y[0] if y else 0, "class": name}
                rows.append({"rater": rater, "image": image} | place | dict(*columns))
        return ReadingSet.from_table(pd.DataFrame(rows), mpp=1)

    return make


@pytest.fixture(scope="session")
def crowd():
    """Six simulated raters on twelve patches."""
    return simulate_crowd(6, 12, 60, size_px=512).reading_set()


@pytest.fixture(scope="session")
def asthma(data):
    """Round 1 alone and round 2 from a model's proposals; the anchor read once."""
    alone, helped = (pd.read_csv(data / f"asthma/{n}.csv") for n in ("unassisted", "assisted"))
    helped = helped[helped["rater"] != "ground_truth"]
    table = pd.concat(
        [alone.assign(round=1, assisted=False), helped.assign(round=2, assisted=True)]
    )
    return ReadingSet.from_table(table, mpp=0.25).with_models(["algorithm"])
