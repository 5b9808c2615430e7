"""How much of a score chance would give, and how few patches or cells it may rest on."""

from functools import partial

import pandas as pd

from napari_concord.agreement.intervals import APPROXIMATE_BELOW
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, RARE_BELOW
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import FULL_WIDTH_IN, Chart, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import TRUST, heading

_METHODS = (
    "The chance level is the mean score after shifting the points by two radii in each of four "
    "directions."
)


def levels(scored: ScoredReadings) -> pd.DataFrame:
    """Columns: rater, mf1, chance_mf1."""
    raters = scored.scores.raters[["rater", "mf1"]]
    return raters.assign(chance_mf1=figures.chance(scored).to_numpy())


def _result(scored: ScoredReadings) -> Result:
    table, patches = levels(scored), scored.scores.raters["patches"]
    patches = patches[patches > 0]
    shared = "–".join(f"{n:,}" for n in sorted({patches.min(), patches.max()}))
    parts: list[Part] = [
        f"Patches behind each score: {shared}. Under {FEW_PATCHES_BELOW} give no interval, and "
        f"under {APPROXIMATE_BELOW} an approximate one that tends to be too narrow. A class of "
        f"which the anchor has under {RARE_BELOW} cells is rare: a few clicks move its F1 a long "
        "way. The chance level is the score with every point moved by two radii; it is high where "
        "cells are packed.",
        Chart(
            partial(charts.histogram, values=table["chance_mf1"], x_label="mF1", y_label="raters"),
            "The raters' chance levels.",
            (FULL_WIDTH_IN, 1.8),
            Table(table.rename(columns=heading), "Chance level"),
        ),
    ]
    return Result(TRUST, parts, {"chance": table}, methods=_METHODS, json={"chance": table})


ANALYSIS = Analysis(_result, position=30)
