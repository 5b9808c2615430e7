"""Human–human against human–model pairs."""

import pandas as pd

from napari_concord.agreement.pairs import MEASURES
from napari_concord.agreement.summary import PAIRS_CAVEAT
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Note, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import ANOVA_METHODS, anova_data, anova_table

_TITLE = "People and models"


def _result(scored: ScoredReadings) -> Result:
    rounds = figures.rounds(scored)
    found = rounds.models
    if not found:
        why = "People against models: no model shares a patch with a person in any round."
        return Result(_TITLE, absent=why)
    parts: list[Part] = []
    for name, tests in found.items():
        caption = "{}: mean ± SD over {:,} human–human and {:,} human–model pairs"
        sizes = tests[MEASURES[0]].groups["n"]
        parts.append(Table(anova_table(tests), caption.format(name.capitalize(), *sizes)))
    if rounds.table["assisted"][rounds.table["name"].isin(list(found))].any():
        parts.append(Note("People who start from a pre-fill are drawn towards its model."))
    data = pd.concat(anova_data(tests).assign(round=name) for name, tests in found.items())
    return Result(
        _TITLE, [*parts, Note(PAIRS_CAVEAT)], {"human_model": data}, methods=ANOVA_METHODS
    )


ANALYSIS = Analysis(_result, position=55)
