"""How much of each rater's disagreement with the anchor lies in the cells marked as unsure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import ratio
from napari_concord.agreement.crowd import Floats
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet


def unsure_shares(
    readings: ReadingSet,
    scores: Scores,
    unsure: Mapping[int, Floats],
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """`unsure` holds the positions of such cells, by row of the readings.

    A disagreement is a missed cell, an extra one or a class conflict. A missed cell has no point,
    so it is never unsure. Columns: rater, marked, unsure, disagreements, in_unsure, share (of the
    disagreements), and the share of the unsure and of the other points that disagree:
    unsure_error_rate and sure_error_rate.
    """
    counts = np.zeros((len(scores.rater_names), 5), np.int64)
    for _, anchor, crowd, reach, places in contests(readings, scores, progress):
        rows = zip(scores.owners[places].tolist(), scores.rows[places].tolist(), strict=True)
        for position, (rater, row) in enumerate(rows):
            own = crowd.marks(position)
            found = compare(anchor, own, reach)
            wrong = found.rater_status != MatchStatus.MATCHED
            doubted = np.isin(own[0] @ (1, 1j), unsure[row] @ (1, 1j) if row in unsure else ())
            missed = found.anchor_status == MatchStatus.MISSED
            counts[rater] += len(wrong), *map(np.sum, (doubted, wrong, doubted & wrong, missed))
    marked, in_doubt, errors, in_unsure, unmarked = counts.T
    return pd.DataFrame(
        {
            "rater": scores.rater_names,
            "marked": marked,
            "unsure": in_doubt,
            "disagreements": errors + unmarked,
            "in_unsure": in_unsure,
            "share": ratio(in_unsure, errors + unmarked),
            "unsure_error_rate": ratio(in_unsure, in_doubt),
            "sure_error_rate": ratio(errors - in_unsure, marked - in_doubt),
        }
    )
