"""What each conformity group of a study's training patches holds and costs."""

import pandas as pd

from napari_concord.agreement.groups import Lineup
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Note, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import interval, joined
from napari_concord.store.groups import lineup_of

_TITLE = "Conformity groups"


def _result(scored: ScoredReadings) -> Result:
    lineup = _lineup(scored)
    if lineup is None or lineup.readings.empty:
        why = "Conformity groups: they need a study in which scored raters have training patches."
        return Result(_TITLE, absent=why)
    rows = lineup.table()
    table = pd.DataFrame(
        {
            "group": rows["group"],
            "raters": rows["raters"].map(len),
            "their mF1": list(map(interval, rows["lowest_mf1"], rows["highest_mf1"])),
            **{name: rows[name] for name in ("patches", "cells", "hours")},
            "who, lowest first": [joined(names, most=4) for names in rows["raters"]],
        }
    )
    parts: list[Part] = [
        "The finished training patches, laid end to end from the least conforming rater to the "
        "most. Group p25-100 drops the first quarter of them; a rater on a boundary is in both.",
        Table(table),
        Note("A dash for hours: no working time was recorded." * bool(rows["hours"].isna().any())),
        Note(f"Left out, with no score: {joined(lineup.unscored)}." if lineup.unscored else ""),
    ]
    data = rows.assign(raters=rows["raters"].map("; ".join))
    return Result(_TITLE, parts, {"groups": data})


def _lineup(scored: ScoredReadings) -> Lineup | None:
    with scored.open_study() as study:
        if study is None:
            return None
        found, aliases = lineup_of(study, scored.unmasked or scored.scores)[0], scored.aliases
    raters = [aliases.get(name, name) for name in found.readings["rater"]]
    unscored = sorted(aliases.get(name, name) for name in found.unscored)
    return Lineup(found.readings.assign(rater=raters), unscored)


ANALYSIS = Analysis(_result, position=80)
