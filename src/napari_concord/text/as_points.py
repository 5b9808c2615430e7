"""Spans as points, so that the analyses which rank raters serve text unchanged.

A document is a patch and a label a class. Equal spans lie at one place, and all others far apart.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_concord.model.reading_set import ReadingSet
from napari_concord.text.corpus import Corpus

RADIUS_UM = 1.0
FEWEST_PEOPLE = 3
MOST_DOCUMENTS = 2_000
_SPACING_UM, _IN_A_ROW = 10, 1000


@dataclass(frozen=True)
class SpansAsPoints:
    readings: ReadingSet
    round: int
    assisted: bool
    is_sample: bool


def spans_as_points(corpus: Corpus, marks: pd.DataFrame, seed: int) -> SpansAsPoints | None:
    """The last round in which enough people shared screens, unassisted if there is such a one."""
    readings = corpus.readings
    is_model = readings["rater"].isin(list(corpus.models))
    is_assisted = readings["rater"].isin(list(corpus.assisted))
    for assisted in (False, True):
        people = readings[~is_model & (is_assisted == assisted)]
        if people["rater"].nunique() < FEWEST_PEOPLE:
            continue
        people = people[
            people.groupby(["round", "screen"])["rater"].transform("size") >= FEWEST_PEOPLE
        ]
        if len(people):
            round = int(people["round"].max())
            people = people[people["round"] == round]
            documents = people["document"].unique()
            drawn = np.random.default_rng(seed).permutation(documents)[:MOST_DOCUMENTS]
            people = people[people["document"].isin(drawn)]
            models = readings[is_model & (readings["round"] == round) & ~readings["trained_on"]]
            models = models[models["screen"].isin(people["screen"])]
            table = _points(pd.concat([people, models]), marks)
            points = ReadingSet.from_table(table, mpp=1.0).with_models(models["rater"].unique())
            return SpansAsPoints(points, round, assisted, len(drawn) < len(documents))
    return None


def _points(readings: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Screens of one document are one patch only if the same raters completed them."""
    readers = readings["rater"].cat.codes.groupby(readings["screen"]).agg(frozenset)
    crowd = pd.factorize(readings["screen"].map(readers))[0]
    patches = readings.assign(crowd=crowd).groupby(["document", "crowd"]).ngroup().astype(str)
    read = pd.DataFrame({"rater": readings["rater"].astype(str), "image": patches})
    marked = marks[["reading", "item", "label"]].join(read, on="reading", how="inner")
    place = marked.groupby("image")["item"].rank(method="dense")
    marked = marked.assign(x=place % _IN_A_ROW * _SPACING_UM, y=place // _IN_A_ROW * _SPACING_UM)
    marked["class"] = marked["label"].astype(str)
    return pd.concat(
        [marked[[*read, "x", "y", "class"]], read.drop_duplicates()], ignore_index=True
    )
