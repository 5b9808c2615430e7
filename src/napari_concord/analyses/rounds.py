"""Agreement from round to round."""

from collections.abc import Iterator
from functools import partial

from napari_concord.agreement.rounds import rounds_of, scores_by_round
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Chart,
    Finding,
    Note,
    Part,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import (
    ANOVA_METHODS,
    SMALLEST_CHANGE,
    anova_data,
    anova_table,
    heading,
    shown,
)


def _result(scored: ScoredReadings) -> Result:
    found = figures.rounds(scored)
    if len(found.table) < 2:
        return Result("Rounds", absent="Rounds: there is only one.", json={"rounds": found})
    table = found.table.drop(columns=["round", "assisted"]).rename(columns={"name": "round"})
    parts: list[Part] = [Table(table.rename(columns=heading))]
    if found.raters["mf1"].notna().any():
        draw = partial(charts.by_round, raters=found.raters, named=figures.below(scored))
        parts.append(Chart(draw, "Each rater's conformity, round by round."))
    parts += [Table(anova_table(found.pairs), "Pairs of people, mean ± SD"), Note(found.note)]
    data = {
        "rounds": found.table,
        "raters_by_round": found.raters,
        "pairs_by_round": anova_data(found.pairs),
    }
    return Result("Rounds", parts, data, methods=ANOVA_METHODS, json={"rounds": found})


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    """Only rounds of one kind are compared: the finding on assistance covers the others."""
    readings, own = scored.readings, scored.scores
    wanted = [each for each in rounds_of(readings, own) if each[1] == own.selection.assisted]
    if len(wanted) < 2:
        return
    alike = scores_by_round(readings, own, wanted, scored.step())[0].dropna(subset="median_mf1")
    if len(alike) < 2:
        return
    first, last = alike.iloc[0], alike.iloc[-1]
    measure = "median_mf1" if alike["mean_kappa"].isna().any() else "mean_kappa"
    start, end = first[measure], last[measure]
    verb = "rose" if end > start else "fell"
    if abs(end - start) < SMALLEST_CHANGE:
        verb = "hardly changed"
    scores = f"The median mF1 went from {first['median_mf1']:.2f} to {last['median_mf1']:.2f}."
    yield Finding(
        f"Agreement {verb} from round {first['round']} to round {last['round']}: "
        f"{heading(measure)} {shown(start)} to {shown(end)}.",
        [
            scores * (measure == "mean_kappa"),
            "Rounds can differ in their patches and raters, as well as in skill.",
        ],
        Severity.WARNING if verb == "fell" else Severity.INFO,
    )


ANALYSIS = Analysis(_result, _findings, position=60)
