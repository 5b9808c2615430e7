"""Agreement on every cell that anyone marked, which counts extra points too."""

from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Result
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import shown


def _result(scored: ScoredReadings) -> Result:
    scores = figures.crowd_scores(scored)
    if scored.skips_cells:
        return Result("Patches", json={"alpha": scores.alpha})
    return Result(
        "Patches",
        [f"Krippendorff's alpha on all marked cells: {shown(scores.alpha)}."],
        methods="Krippendorff's nominal alpha was computed on all marked cells.",
        json={"alpha": scores.alpha},
    )


ANALYSIS = Analysis(_result, position=42, always=True)
