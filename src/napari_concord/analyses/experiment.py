"""The study's latest training experiment, if it has had one."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.charts import LIGHT, Theme, new_axes, text_style
from napari_concord.analyses.base.result import Chart, Finding, Note, Part, Result, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import DASH, joined, p_value, shown
from napari_concord.experiment.results import Results, evidence_of, latest_results
from napari_concord.experiment.verdicts import LEVEL, Outcome, tests_table, verdicts
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLE = "Training experiment"
_OUT_OF_DATE = Message(
    "Readings, sets or settings have changed since this experiment, so its groups may differ from "
    "today's.",
    Remedy(command="Run 'concord experiment' again.", window="Run the experiment again."),
)
_MOST_ROWS = 60
_CLEAR = (Outcome.BETTER, Outcome.WORSE)
_MARKERS = "os^vDPX*"


@once
def _latest(scored: ScoredReadings) -> tuple[Results | None, bool]:
    """The results, and whether they are out of date."""
    with scored.open_study() as study:
        if study is None or (results := latest_results(study)) is None:
            return None, False
        return results, results.evidence != evidence_of(study)


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    results, out_of_date = _latest(scored)
    for verdict in verdicts(results) if results else ():
        yield Finding(verdict.headline, [*verdict.evidence, *[_OUT_OF_DATE] * out_of_date])


def _result(scored: ScoredReadings) -> Result:
    results, out_of_date = _latest(scored)
    if results is None:
        return Result(_TITLE, absent="Training experiment: none has been run.")
    return experiment_section(results, out_of_date)


def experiment_section(results: Results, out_of_date: bool = False) -> Result:
    unit = "hours" if results.groups["hours"].notna().all() else "patches"
    parts: list[Part] = [
        Note(_OUT_OF_DATE if out_of_date else "", warning=True),
        *(Finding(verdict.headline, verdict.evidence) for verdict in verdicts(results)),
        Chart(
            partial(cost_chart, results=results, unit=unit),
            f"Each group's mF1 against its annotation {unit}. The bars span the seeds."
            + " Working time was not recorded for every group." * (unit == "patches"),
        ),
        Table(_paper_table(results), f"mF1 by {results.by}, as the mean of the seeds."),
        Table(_tests(results), f"Two-sided Wilcoxon signed-rank tests, paired by {results.by}."),
        Note(_methods(results)),
        *(Note(notice) for notice in results.methods["notices"]),
    ]
    data = {
        "experiment_groups": results.summary.reset_index(),
        "experiment_table": results.table.reset_index(),
        "experiment_runs": results.runs,
        "experiment_tests": tests_table(results),
    }
    return Result(_TITLE, parts, data)


def cost_chart(figure: "Figure", results: Results, unit: str, theme: Theme = LIGHT) -> None:
    """Equal shares cost about the same, so their points are told apart by shape and legend."""
    axes = new_axes(figure, f"annotation {unit}", "mF1", theme)
    summary, seeds = results.summary.sort_values("mf1", ascending=False), results.by_seed
    for number, (name, own) in enumerate(summary.iterrows()):
        axes.vlines(own[unit], seeds[name].min(), seeds[name].max(), theme.faint)
        colour = theme.alert if str(name).startswith("p0-") else theme.accent
        marker = _MARKERS[number % len(_MARKERS)]
        axes.plot(own[unit], own["mf1"], marker, color=colour, label=name)
    axes.set_xlim(0, 1.08 * summary[unit].max())
    axes.grid(axis="y", color=theme.faint, alpha=0.3)
    for text in axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False).get_texts():
        text.set(**text_style(theme))


def _figure(value: float, sign: str = "") -> str:
    """Groups differ in the third decimal."""
    return DASH if pd.isna(value) else f"{value:{sign}z.3f}".replace("-", "−")


def _paper_table(results: Results) -> pd.DataFrame:
    table, summary = results.table, results.summary
    rows = [[name, *map(_figure, own)] for name, own in table.head(_MOST_ROWS).iterrows()]
    if len(table) > _MOST_ROWS:
        rows.append([f"and {len(table) - _MOST_ROWS:,} more", *[""] * len(summary)])
    rows.append(["Mean", *map(_figure, summary["mf1"])])
    rows.append(["SD over seeds", *map(_figure, summary["seed_sd"])])
    rows += [[c.title(), *map(shown, summary[c])] for c in ("raters", "patches", "cells", "hours")]
    return pd.DataFrame(rows, columns=[results.by, *summary.index])


def _tests(results: Results) -> pd.DataFrame:
    rows = [
        (
            f"{own.second} against {own.first}",
            _figure(own.test.mean_difference, "+"),
            *map(p_value, (own.test.p_normal, own.test.p_exact, own.test.p_exact_ties)),
            f"{own.second} is {own.outcome}" if own.outcome in _CLEAR else str(own.outcome),
        )
        for own in verdicts(results)
    ]
    tests = ["p, normal", "p, exact", "p, exact with ties"]
    return pd.DataFrame(rows, columns=["comparison", "change in mF1", *tests, "outcome"])


def _methods(results: Results) -> str:
    methods = results.methods
    references = [f"{kind} on {counted(n, 'patch')}" for kind, n in methods["references"].items()]
    return (
        f"Each group trained {counted(len(results.by_seed), 'detector')}, one a seed, for "
        f"{counted(methods['steps'], 'step')} of the recipe '{methods['recipe']}', starting from "
        f"'{methods['init']}'. They were scored at {methods['radius_um']:g} µm on the "
        f"{joined(methods['sets'])} patches, against {joined(references)}. No patch had a say in "
        "the thresholds that it was scored with. An outcome counts as a difference if the exact p "
        f"with ties is below {LEVEL} and the two groups' seeds do not overlap. The p-values are "
        "not corrected for the number of comparisons. Groups differ in their patches as well as "
        "in their raters."
    )


ANALYSIS = Analysis(_result, _findings, position=90, needs_scores=False)
