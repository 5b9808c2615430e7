"""Each rater's score at other match radii."""

from functools import partial

import pandas as pd

from napari_concord.agreement.sensitivity import radius_curve
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Chart, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import TRUST


@once
def curve(scored: ScoredReadings) -> pd.DataFrame:
    """mF1 with a row for each rater and a column for each radius."""
    return radius_curve(scored.readings, scored.scores, progress=scored.step())


def _result(scored: ScoredReadings) -> Result:
    found, radius_um = curve(scored), scored.scores.radius_um
    lines, below = found.dropna(how="all"), figures.below(scored)
    table = found.rename(columns="{:g}".format).reset_index(names="rater")
    chart = Chart(
        partial(charts.radius_curve, curve=lines, radius_um=radius_um, named=below),
        f"Scores at other match radii; the dotted line is the {radius_um:g} µm in use. A line "
        "that still climbs there points to loose clicking more than to missed cells.",
        as_table=Table(table, "mF1 by match radius in µm"),
    )
    raters = [{"rater": name, "mf1": row.to_numpy()} for name, row in found.iterrows()]
    return Result(
        TRUST,
        [chart],
        {"radius_curve": found.add_suffix(" µm").reset_index(names="rater")},
        json={"radius_curve": {"radii_um": list(found.columns), "raters": raters}},
    )


ANALYSIS = Analysis(_result, position=32)
