"""Each person against themselves, on the patches that they read twice."""

import pandas as pd

from napari_concord.agreement.pairs import intra_rater
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import heading

_TITLE = "Each rater against themselves"


@once
def repeats(scored: ScoredReadings) -> pd.DataFrame:
    return intra_rater(scored.readings, scored.scores.radius_um, scored.step())


def _result(scored: ScoredReadings) -> Result:
    table = repeats(scored)
    tables = {"intra_rater": table}
    if table.empty:
        why = "Intra-rater agreement: nobody read a patch twice under the same conditions."
        return Result(_TITLE, absent=why, json=tables)
    parts: list[Part] = [
        "Each person's reading against their own next reading of the same patch. People can "
        "hardly agree with others more than with themselves.",
        Table(table.rename(columns=heading)),
    ]
    return Result(_TITLE, parts, tables, json=tables)


ANALYSIS = Analysis(_result, position=70)
