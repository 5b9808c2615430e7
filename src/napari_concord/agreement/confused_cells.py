"""The cells behind one count of the confusion table, on all patches."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import group_cells
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Reach
from napari_concord.agreement.matching import compare
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet

UNMARKED = -1
"""In place of a class's row in the index."""

_COLUMNS = {"patch": int, "x": float, "y": float, "raters": int, "of": int, "rater": int}


def confused_cells(
    readings: ReadingSet,
    scores: Scores,
    true: int,
    given: int,
    raters: Collection[int],
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """A row for each cell that the anchor called `true` and any of these raters `given`.

    Columns: patch (a row of the index), x and y (a point that was really placed), how many
    `raters` said so, `of` how many who read the patch, and one such `rater` (a row of
    `Scores.raters`). The most widely shared come first, and `raters` adds up to the table's count.
    """
    found: dict[int, list[tuple[int, Floats, Ints]]] = {}
    reaches: dict[int, Reach] = {}
    for patch, anchor, crowd, reaches[patch], rows in contests(readings, scores, progress):
        for reading, rater in enumerate(scores.owners[rows].tolist()):
            if rater not in raters:
                continue
            own = crowd.marks(reading)
            pair = compare(anchor, own, reaches[patch])
            if given == UNMARKED:
                cells = np.flatnonzero((anchor[1] == true) & (pair.anchor_partner < 0))
                xy = anchor[0][cells]
            else:
                theirs = np.append(anchor[1], UNMARKED)[pair.rater_partner]
                chosen = (own[1] == given) & (theirs == true)
                xy, cells = own[0][chosen], pair.rater_partner[chosen].astype(np.int64)
            found.setdefault(patch, []).append((rater, xy, cells))
    # Against the consensus, each rater has an anchor of their own, so its rows name no one cell.
    by_place = true == UNMARKED or scores.selection.by_consensus
    parts = [np.empty((0, len(_COLUMNS)))]
    for patch, said in found.items():
        crowd = Crowd.of([(xy, np.zeros(len(xy))) for _, xy, _ in said])
        if not len(crowd.xy):
            continue
        cells = np.concatenate([cells for *_, cells in said])
        if by_place:
            cells = group_cells(crowd, reaches[patch], 1).cell
        _, first, counts = np.unique(cells, return_index=True, return_counts=True)
        who = np.array([rater for rater, *_ in said])[crowd.owners()[first]]
        columns = np.broadcast_arrays(patch, *crowd.xy[first].T, counts, len(said), who)
        parts.append(np.column_stack(columns))
    table = pd.DataFrame(np.concatenate(parts), columns=list(_COLUMNS)).astype(_COLUMNS)
    return table.sort_values("raters", ascending=False, kind="stable", ignore_index=True)
