"""Each rater's counts and counted area, pooled over patches, images, slides or patients."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.agreement.measures import values
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import Index
from napari_concord.model.messages import Remedy
from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.words import counted, listed


class Unit(StrEnum):
    PATCH = "patch"
    IMAGE = "image"
    SLIDE = "slide"
    PATIENT = "patient"


def unit_names(index: ReadingIndex, by: Unit) -> pd.Series:
    """For each patch. An image with no slide is its own, and so is a slide with no patient."""
    names = index.patches["name"].astype(str)
    for unit in list(Unit)[1 : list(Unit).index(by) + 1]:
        stated = _stated(index, unit)
        names = stated.where(stated != "", names + " (no patient)" * (unit is Unit.PATIENT))
    return names


def unit_notices(index: ReadingIndex, by: Unit) -> list[str]:
    """Which of the patches that were read have no such unit. It refuses if none has a patient."""
    if by in (Unit.PATCH, Unit.IMAGE):
        return []
    read = np.unique(index.readings["patch"].to_numpy(np.int64))
    unknown = read[(_stated(index, by) == "").to_numpy()[read]]
    if by is Unit.PATIENT and 0 < len(unknown) == len(read):
        raise ConcordError(
            "No image has a patient.",
            Remedy("Give the images a patient column, or count --by slide.", "", about="by"),
        )
    smaller = Unit.IMAGE if by is Unit.SLIDE else Unit.SLIDE
    names = unit_names(index, smaller).iloc[unknown].unique()
    stands = counted(len(names), f"{smaller} has", f"{smaller}s have")
    return [f"{stands} no {by}, so each stands as its own: {listed(names, 3)}."] * bool(len(names))


@dataclass(frozen=True)
class UnitCounts:
    """`keys` has rater (a row of the index's), unit, round, assisted, patches and area_mm2."""

    keys: pd.DataFrame
    counts: dict[str, Ints]  # by class, with one for each row of `keys`

    @property
    def area_mm2(self) -> Floats:
        """NaN where that of any patch is unknown."""
        return self.keys["area_mm2"].to_numpy(float)

    def values(self, index: Index) -> Floats:
        return values(index, self.counts, self.area_mm2)


def pooled(readings: ReadingSet, rows: Ints, by: Unit, *, apart: bool = True) -> UnitCounts:
    """Add up these readings for each rater and unit; with `apart`, for each round and kind too."""
    own = readings.readings.iloc[rows]
    patch = own["patch"].to_numpy(np.int64)
    keys = pd.DataFrame(
        {
            "rater": own["rater"].to_numpy(np.int64),
            "unit": unit_names(readings, by).to_numpy()[patch],
            "round": own["round"].to_numpy(np.int64),
            "assisted": own["assisted"].to_numpy(bool),
        }
    )
    groups = keys.groupby(list(keys)[: 4 if apart else 2])
    group, table = groups.ngroup().to_numpy(), groups.size().reset_index(name="patches")
    areas = readings.patches.get("area_mm2", pd.Series(np.nan, readings.patches.index))
    table["area_mm2"] = np.bincount(group, areas.to_numpy(float)[patch], len(table))
    names = readings.classes["name"].tolist()
    counts = np.zeros((len(table), len(names)), np.int64)
    for place, row in zip(group.tolist(), rows.tolist(), strict=True):
        counts[place] += np.bincount(readings.points(row)[1], minlength=len(names))
    return UnitCounts(table, dict(zip(names, counts.T, strict=True)))


def _stated(index: ReadingIndex, unit: Unit) -> pd.Series:
    patches = index.patches
    return patches.get(unit.value, pd.Series("", patches.index)).fillna("").astype(str)
