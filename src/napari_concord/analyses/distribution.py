"""How the people's conformity and the patches' kappa are distributed."""

from functools import partial

import pandas as pd

from napari_concord.agreement.summary import distribution
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import HALF, Chart, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import TRUST, interval, p_value

_COLUMNS = ["", "n", "median", "range", "SD", "skewness", "Shapiro–Wilk p"]


def _result(scored: ScoredReadings) -> Result:
    mf1, kappas = figures.people(scored)["mf1"], scored.scores.patches["kappa"]
    parts: list[Part] = []
    if len(mf1) > 2:
        draw = partial(charts.histogram, values=mf1, x_label="mF1", y_label="people")
        parts.append(Chart(draw, "Conformity of the people.", HALF))
    if kappas.count() > 2:
        draw = partial(charts.histogram, values=kappas, x_label="kappa", y_label="patches")
        parts.append(Chart(draw, "Kappa of the patches.", HALF))
    found = {"mf1": distribution(mf1), "kappa": distribution(kappas)}
    rows = [
        (name, d.n, d.median, interval(d.low, d.high), d.sd, d.skewness, p_value(d.shapiro_p))
        for name, d in zip(("people's mF1", "patches' kappa"), found.values(), strict=True)
        if d.n
    ]
    parts.append(Table(pd.DataFrame(rows, columns=_COLUMNS), "Distributions"))
    whole = pd.DataFrame([{"of": name} | vars(own) for name, own in found.items()])
    return Result(TRUST, parts, {"distribution": whole}, json={"distribution": found})


ANALYSIS = Analysis(_result, position=36)
