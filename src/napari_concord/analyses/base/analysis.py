"""What an analysis is, the list of them, and how they are run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib import import_module

from napari_concord import analyses
from napari_concord.analyses.base.result import Finding, Result, Severity, worst_first
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed


@dataclass(frozen=True)
class Analysis:
    """`findings` runs for every `concord score`, so it computes only what its sentences need.

    `result` runs when asked for, and for the report, even if nobody has a score.
    """

    result: Callable[[ScoredReadings], Result]
    findings: Callable[[ScoredReadings], Iterable[Finding]] = lambda scored: ()
    position: int = 100  # among the report's sections, and among equally severe findings
    always: bool = False  # `concord score` shows it unasked
    needs_scores: bool = True  # it has nothing to say or show until someone has a conformity


def every_analysis() -> dict[str, Analysis]:
    """By name, in the report's order."""
    found = {
        name: import_module(f"{analyses.__name__}.{name.replace('-', '_')}").ANALYSIS
        for name in analyses.names()
    }
    return dict(sorted(found.items(), key=lambda item: item[1].position))


def applies(analysis: Analysis, scored: ScoredReadings) -> bool:
    return scored.is_scored or not analysis.needs_scores


@once
def findings(scored: ScoredReadings) -> list[Finding]:
    """The verdict that every face opens with: all the analyses' findings, the worst first."""
    found = [each for own in every_analysis().values() for each in _findings(own, scored)]
    if not scored.is_scored:
        why = scored.scores.notices[:1]
        found.insert(0, Finding("There is nothing to score yet.", why, Severity.CRITICAL))
    return worst_first(found)


def result_of(scored: ScoredReadings, name: str) -> Result:
    """One analysis, whole."""
    known = every_analysis()
    name = name.lower().replace("_", "-")
    if name not in known:
        raise ConcordError(
            f"There is no analysis '{name}'. There are: {listed(known, len(known))}."
        )
    result = known[name].result(scored)
    json = {name.replace("-", "_"): result.tables} if result.json is None else result.json
    return replace(result, json=json, findings=worst_first(_findings(known[name], scored)))


def _findings(analysis: Analysis, scored: ScoredReadings) -> Iterable[Finding]:
    return analysis.findings(scored) if applies(analysis, scored) else ()
