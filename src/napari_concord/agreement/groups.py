"""Conformity groups: stretches of the training patches, from the lowest rater to the highest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.selection import first_readings
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_set import ReadingIndex

PAPER_GROUPS = ("p0-25", "p75-100", "p0-50", "p50-100", "p25-100", "p0-100")
PAPER_COMPARISONS = (("p0-25", "p75-100"), ("p0-50", "p50-100"), ("p25-100", "p0-100"))


def parse_group(name: str) -> tuple[int, int]:
    """The two percentages of a name such as "p25-100"."""
    found = re.fullmatch(r"p(\d{1,3})[-–](\d{1,3})", name.strip(), re.IGNORECASE)
    if not found or not int(found[1]) < int(found[2]) <= 100:
        raise ConcordError(
            f"'{name}' is not a conformity group. Write two rising percentages from 0 to 100, "
            "such as p25-100."
        )
    return int(found[1]), int(found[2])


@dataclass(frozen=True)
class Lineup:
    """People's finished training readings, end to end, the least conforming rater's first.

    `readings` has the columns row (of `ReadingIndex.readings`), rater, patch, mf1 (undefined for
    the anchor, who comes last), cells and active_s.
    """

    readings: pd.DataFrame
    unscored: list[str]  # people with training readings but no conformity, who are left out

    def group(self, name: str) -> pd.DataFrame:
        """The rows of `readings` in one group."""
        start, stop = (len(self.readings) * percent // 100 for percent in parse_group(name))
        return self.readings.iloc[start:stop]

    def rows(self, name: str) -> Ints:
        """One group, as rows of `ReadingIndex.readings`."""
        return self.group(name)["row"].to_numpy(np.int64)

    def table(self, names: Iterable[str] = PAPER_GROUPS) -> pd.DataFrame:
        """Columns: group, raters (names), patches, cells, hours, lowest_mf1, highest_mf1.

        Hours are undefined for a group with no recorded time, as after an import.
        """
        rows = []
        for name in names:
            own = self.group(name)
            hours = own["active_s"].sum() / 3600 or nan
            raters, mf1 = tuple(own["rater"].unique()), own["mf1"]
            rows.append((name, raters, len(own), own["cells"].sum(), hours, mf1.min(), mf1.max()))
        columns = ["group", "raters", "patches", "cells", "hours", "lowest_mf1", "highest_mf1"]
        return pd.DataFrame(rows, columns=columns)


def line_up(index: ReadingIndex, cells: ArrayLike, scores: Scores) -> Lineup:
    """Order the training readings by their raters' conformity in `scores`, then by name.

    `cells` counts the points of each reading. A patch that a rater finished in several rounds
    counts once, in its latest.
    """
    firsts = first_readings(index)
    is_training = (index.patches["set"] == PatchSet.TRAIN).to_numpy(bool)
    own = firsts[firsts["person"] & is_training[firsts["patch"]]]
    own = own.sort_values("round").drop_duplicates(["rater", "patch"], keep="last")
    table = pd.DataFrame(
        {
            "row": own.index,
            "rater": index.raters["name"].to_numpy()[own["rater"]],
            "patch": index.patches["name"].to_numpy()[own["patch"]],
            "cells": np.asarray(cells, np.int64)[own.index],
            "active_s": own["active_s"].to_numpy(float),
        }
    )
    table["mf1"] = table["rater"].map(scores.raters.set_index("rater")["mf1"]).astype(float)
    table["rank"] = table["mf1"].mask(table["rater"] == scores.anchor, inf)
    unscored = sorted(set(table["rater"][table["rank"].isna()]))
    ranked = table.dropna(subset="rank").sort_values(["rank", "rater", "patch"], ignore_index=True)
    return Lineup(ranked.drop(columns="rank"), unscored)
