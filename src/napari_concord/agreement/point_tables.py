"""What lies behind the scores, point by point: the matches, and the people's vote on each cell."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import Cells
from napari_concord.agreement.crowd import Floats, Ints, Labels, Reach
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingIndex, ReadingSet

_STATUSES = [status.name.lower() for status in MatchStatus]


def match_table(
    readings: ReadingSet, scores: Scores, only: int | None, progress: Progress
) -> pd.DataFrame:
    """Each point and each missed cell, of all raters or `only` this row of `Scores.raters`."""
    places, codes = [np.empty((0, 2))], [np.empty((0, 5), np.int32)]
    for patch, anchor, crowd, reach, rows in contests(readings, scores, progress):
        for reading, rater in enumerate(scores.owners[rows].tolist()):
            if only in (None, rater):
                xy, labels, statuses, theirs = _matches(anchor, crowd.marks(reading), reach)
                places.append(xy)
                columns = np.broadcast_arrays(rater, patch, labels, statuses, theirs)
                codes.append(np.stack(columns, 1, dtype=np.int32))
    (x, y), (raters, patches, labels, statuses, theirs) = (
        np.concatenate(each).T for each in (places, codes)
    )
    classes = readings.classes["name"]
    return pd.DataFrame(
        {
            "rater": _named(raters, scores.rater_names),
            "image": _named(patches, _images(readings)),
            "x": x,
            "y": y,
            "class": _named(labels, classes),
            "status": _named(statuses, _STATUSES),
            "anchor_class": _named(theirs, classes),
            "patch": _named(patches, readings.patches["name"]),
        }
    )


def _matches(
    anchor: tuple[Floats, Labels], own: tuple[Floats, Labels], reach: Reach
) -> tuple[Floats, Labels, Ints, Labels]:
    """Place, class, status and the anchor's class (or -1)."""
    found = compare(anchor, own, reach)
    missed = found.anchor_status == MatchStatus.MISSED
    return (
        np.concatenate([own[0], anchor[0][missed]]),
        np.append(own[1], anchor[1][missed]),
        np.append(found.rater_status, found.anchor_status[missed]),
        np.append(np.append(anchor[1], -1)[found.rater_partner], anchor[1][missed]),
    )


def consensus_table(scores: Scores, cells: Mapping[int, Cells]) -> pd.DataFrame:
    """A row for each of the cells from `patch_cells`."""
    places, codes = [np.empty((0, 2))], [np.empty((0, 6), np.int64)]
    for patch, own in cells.items():
        votes = own.marked_by, own.votes.max(axis=1, initial=0), own.raters
        columns = np.broadcast_arrays(patch, own.labels, *votes, own.contested(scores.quorum))
        places.append(own.centres)
        codes.append(np.column_stack(columns))
    (x, y), (patches, labels, marked_by, class_votes, people, contested) = (
        np.concatenate(each).T for each in (places, codes)
    )
    return pd.DataFrame(
        {
            "image": _named(patches, _images(scores.index)),
            "x": x,
            "y": y,
            "class": _named(labels, scores.index.classes["name"]),
            "votes": marked_by,
            "class_votes": class_votes,
            "people": people,
            "contested": contested.astype(bool),
            "patch": _named(patches, scores.index.patches["name"]),
        }
    )


def _images(index: ReadingIndex) -> pd.Series:
    return index.patches.get("image", index.patches["name"])


def _named(codes: Ints, names: Sequence[str] | pd.Series) -> pd.Series:
    """Missing for -1."""
    return pd.Series(np.array([*names, None], object)[codes])
