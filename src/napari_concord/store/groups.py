"""A study's training readings, by the conformity of those who made them."""

import numpy as np
import pandas as pd

from napari_concord.agreement.groups import Lineup, line_up, parse_group
from napari_concord.agreement.scores import Scores
from napari_concord.model.entities import PatchSet, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed
from napari_concord.store.indexing import index_of
from napari_concord.store.scoreboard import Scoreboard
from napari_concord.store.study import Study


def lineup_of(study: Study, scores: Scores | None = None) -> tuple[Lineup, list[Reading]]:
    """The line-up, and the readings that its rows point to. By default, by the study's scores."""
    scores = scores or Scoreboard.load(study).scores
    with study.connection():
        patches = study.patches(set=PatchSet.TRAIN)
        readings = study.readings_on(patches, state=State.FINISHED)
        index = index_of(study, readings, patches)
    return line_up(index, np.array([each.cells for each in readings], int), scores), readings


def checked_lineup(study: Study, scores: Scores | None = None) -> tuple[Lineup, list[Reading]]:
    """Like `lineup_of`, but an empty line-up is refused with its cause."""
    lineup, readings = lineup_of(study, scores)
    if lineup.readings.empty and lineup.unscored:
        raise ConcordError(
            f"Nobody with training patches has a conformity yet: {listed(lineup.unscored)} must "
            "first finish control patches that the anchor has finished."
        )
    if lineup.readings.empty:
        raise ConcordError(
            f"Nobody has finished a training patch in {study.database.label}. Groups are made of "
            "the patches in the 'train' set."
        )
    return lineup, readings


def group_readings(study: Study, name: str, scores: Scores | None = None) -> list[Reading]:
    """The training readings of a group such as "p25-100"."""
    parse_group(name)
    return readings_in(*checked_lineup(study, scores), name)


def readings_in(lineup: Lineup, readings: list[Reading], name: str) -> list[Reading]:
    """One group of a line-up that is already at hand. An empty group is refused."""
    if not len(rows := lineup.rows(name)):
        raise ConcordError(
            f"The group {name} is empty: there are only {len(lineup.readings)} training readings."
        )
    return [readings[row] for row in rows]


def raters_in(lineup: Lineup) -> pd.DataFrame:
    """Columns: rater, mf1, patches, cells, hours (undefined if untimed); lowest rater first."""
    table = lineup.readings.groupby("rater", sort=False).agg(
        mf1=("mf1", "first"),
        patches=("row", "size"),
        cells=("cells", "sum"),
        hours=("active_s", "sum"),
    )
    return table.assign(hours=table["hours"].where(table["hours"] > 0) / 3600).reset_index()
