"""The lead's report: the findings, every analysis, and the methods."""

from napari_concord.analyses.base.analysis import applies, every_analysis, findings, result_of
from napari_concord.analyses.base.result import Document, Note, Result, as_sections
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.documents.methods import methods


def report(scored: ScoredReadings) -> Document:
    found = findings(scored)
    names = [name for name, own in every_analysis().items() if applies(own, scored)]
    results = [result_of(scored, name) for name in names]
    notes = [Note(notice) for notice in scored.notices if notice not in found[0].evidence]
    sections = [Result("Findings", [*found, *notes]), *as_sections(results)]
    if scored.is_scored:
        absent = Result("Not in this report", [Note(own.absent) for own in results if own.absent])
        sections += as_sections([absent, methods(scored, results)])
    title = f"Agreement report: {scored.name}" if scored.name else "Agreement report"
    reveals = "reveals control patches" if scored.aliases else "names raters and reveals controls"
    return Document(title, f"For the study's lead: it {reveals}.", sections)
