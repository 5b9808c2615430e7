"""What `concord score` and a notebook show: the findings, the scores, and what is asked for."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from napari_concord.agreement.scoring import rescore
from napari_concord.analyses.base.analysis import applies, every_analysis, findings, result_of
from napari_concord.analyses.base.result import Document, Result, as_sections
from napari_concord.analyses.base.scored import ScoredReadings

_SLOW = "kappa_all and alpha are slow here: add --with kappa-all."


@dataclass(frozen=True)
class ScoreSheet:
    document: Document
    results: list[Result]  # those with nothing to show too
    notices: list[str]
    assisted: list[Result]  # of assisted readings that were set aside, if any


def score_sheet(
    scored: ScoredReadings, asked: Collection[str] = (), both_kinds: bool = False
) -> ScoreSheet:
    """With `both_kinds`, assisted readings that were set aside get a ranking of their own."""
    notices = scored.notices
    if scored.is_crowd and not {"kappa-all", "patches", "raters"} & set(asked):
        scored = scored.without_cells()
        notices.append(_SLOW)
    opening = Result("Findings", findings(scored))
    results, sections = _results(scored, asked)
    assisted: list[Result] = []
    chosen = scored.scores.selection
    if both_kinds and chosen.set_aside and not chosen.assisted:
        scores = rescore(scored.readings, scored.scores, chosen.round, True, scored.step())
        assisted, more = _results(replace(scored, scores=scores).report_to(scored.step()), ())
        sections += [replace(own, title=f"{own.title}, assisted readings") for own in more]
        notices += [f"Assisted readings: {line}" for line in scores.notices if line not in notices]
    document = Document("", _terms(scored), [opening, *sections])
    return ScoreSheet(document, results, notices, assisted)


def _results(scored: ScoredReadings, asked: Collection[str]) -> tuple[list[Result], list[Result]]:
    """Each analysis's result, and the sections to show. One that was asked for says why not."""
    wanted = {name: own for name, own in every_analysis().items() if own.always or name in asked}
    results = {name: result_of(scored, name) for name in wanted}
    shown = (own for name, own in results.items() if applies(wanted[name], scored))
    explained = (Result(own.title, [own.absent]) if own.absent else own for own in shown)
    return list(results.values()), as_sections(explained)


def _terms(scored: ScoredReadings) -> str:
    scores, chosen = scored.scores, scored.scores.selection
    if not len(scores.rows):
        return ""
    return (
        f"Anchor: {scores.anchor}{' (automatic)' * chosen.automatic}. "
        f"Radius: {scores.radius_um:g} µm. "
        f"Round {chosen.round}{', assisted readings' * chosen.assisted}."
    )
