"""What a set of annotations holds, for a preview."""

import pandas as pd

from napari_concord.model.annotations import Annotations


def summary(annotations: Annotations) -> tuple[list[str], list[list[object]]]:
    """A header, and a row for each rater: images, images with no points, and points by class."""
    points = annotations.points
    per_image = points.groupby(["rater", "image"], observed=True)["x"].count()
    by_class = points.groupby(["rater", "class"], observed=True).size().unstack(fill_value=0)
    totals = pd.DataFrame({"images": 1, "empty": per_image == 0, "points": per_image})
    totals = totals.groupby(level="rater", observed=True).sum()
    by_class = by_class.reindex(totals.index, fill_value=0)
    rows = zip(totals.index, totals.to_numpy().tolist(), by_class.to_numpy().tolist(), strict=True)
    header = ["rater", *totals.columns, *by_class.columns]
    return header, [[rater, *counts, *classes] for rater, counts, classes in rows]
