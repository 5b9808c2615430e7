"""Writing the report, or one rater's feedback sheet, from a study or from tables."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from napari_concord.agreement.groups import Lineup
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress, stage, weighted
from napari_concord.model.words import counted, listed
from napari_concord.report import pair_sections, score_sections
from napari_concord.report.analysis import Analysis, analyse
from napari_concord.report.contested import contested_cards
from napari_concord.report.examples import MOST_NEW_PATCHES
from napari_concord.report.experiment import experiment_sections
from napari_concord.report.feedback import feedback_page
from napari_concord.report.findings import findings
from napari_concord.report.methods import methods
from napari_concord.report.page import (
    Finding,
    Note,
    Page,
    Section,
    check_destination,
    write_page,
)
from napari_concord.report.subject import (
    ReportOptions,
    Sources,
    Subject,
    adjudicated,
    lineup,
    masked,
    opened,
)
from napari_concord.store.patches import update_patches

FEEDBACK_WARNING = (
    f"A feedback sheet shows cells with their answers, from up to {MOST_NEW_PATCHES} control "
    "patches that are still blind. Those patches are marked as exposed, and are not served blind "
    "again."
)


@dataclass(frozen=True)
class Written:
    path: Path
    findings: list[str]  # the headlines
    notices: list[str]


def report_page(
    sources: Sources,
    options: ReportOptions | None = None,
    progress: Progress = no_progress,
) -> Page:
    """The report as data."""
    return _report(sources, options or ReportOptions(), progress)[0]


def write_report(
    sources: Sources,
    path: str | Path,
    options: ReportOptions | None = None,
    progress: Progress = no_progress,
) -> Written:
    """Write `report_page` as one HTML file."""
    path, options = Path(path), options or ReportOptions()
    check_destination(path)
    computing, drawing = weighted(progress, 9, 1)
    page, notices = _report(sources, options, computing)
    _spare_inputs(page, sources, options.csv_folder)
    write_page(page, path, drawing, options.csv_folder)
    return _written(page, path, notices)


def write_feedback(
    sources: Sources,
    rater: str,
    path: str | Path,
    options: ReportOptions | None = None,
    progress: Progress = no_progress,
) -> Written:
    """Write one rater's sheet, and mark the study's patches that it shows as exposed."""
    path, options = Path(path), options or ReportOptions()
    check_destination(path)
    with opened(sources, options, stage(progress, 0, 2)) as subject:
        study = subject.study
        patches = {patch.name: patch for patch in study.patches()} if study else {}
        exposed = {name for name, patch in patches.items() if patch.exposed}
        page, shown = feedback_page(subject, rater, exposed, options.seed, stage(progress, 1, 2))
        notices = [*subject.notices, *subject.scores.notices, *subject.pictures.problems.values()]
        notices.append(_exposure_notice(shown, study is not None))
        _spare_inputs(page, sources, options.csv_folder)
        # Both happen or neither: a sheet must never exist while its controls count as blind.
        with study.transaction() if study and shown else nullcontext():
            if study and (fresh := [patches[name].id for name in shown if name not in exposed]):
                update_patches(study, fresh, exposed=True)
            write_page(page, path, csv_folder=options.csv_folder)
    return _written(page, path, notices)


def _report(sources: Sources, options: ReportOptions, progress: Progress) -> tuple[Page, list[str]]:
    reading, analysing = weighted(progress, 1, 7)
    with opened(sources, options, reading) as named:
        subject, done = masked(named, options.aliases), adjudicated(named)
        analysis = analyse(subject.readings, subject.scores, done, options.seed, analysing)
        parts = _sections(analysis, subject, lineup(named, options.aliases))
        trials = experiment_sections(subject.study) if subject.study else []
    found, notices = findings(analysis), [*subject.notices, *analysis.scores.notices]
    found += [part for section in trials for part in section.parts if isinstance(part, Finding)]
    notes = [Note(notice) for notice in notices if notice not in found[0].evidence]
    sections = [Section("Findings", [*found, *notes])]
    sections += [*(part for part in parts if isinstance(part, Section)), *trials]
    if analysis.is_scored:
        absent = [Note(part) for part in parts if isinstance(part, str)]
        sections += [Section("Not in this report", absent)] * bool(absent) + [methods(analysis)]
    title = f"Agreement report: {subject.name}" if subject.name else "Agreement report"
    reveals = "reveals control patches" if options.aliases else "names raters and reveals controls"
    page = Page(title, f"For the study's lead: it {reveals}.", sections)
    return page, [*notices, *subject.pictures.problems.values()]


def _sections(analysis: Analysis, subject: Subject, training: Lineup | None) -> list[Section | str]:
    """Each section, or the reason why there is none."""
    if not analysis.is_scored:
        # Raters may share patches with each other, though none with the anchor.
        has_pairs = analysis.pairs.table["detection_f1"].notna().any()
        return [pair_sections.pairs(analysis)] if has_pairs else []
    return [
        score_sections.raters(analysis),
        score_sections.classes(analysis),
        score_sections.limits(analysis),
        score_sections.patches(analysis),
        _gallery(analysis, subject),
        pair_sections.pairs(analysis),
        pair_sections.models(analysis),
        pair_sections.rounds(analysis),
        pair_sections.assistance(analysis),
        pair_sections.intra_rater(analysis),
        pair_sections.drift(analysis),
        pair_sections.groups(training),
    ]


def _gallery(analysis: Analysis, subject: Subject) -> Section | str:
    if cards := contested_cards(subject.readings, analysis.cells, subject.pictures):
        return score_sections.gallery(cards)
    if all((own.ratings.max(axis=1) == own.raters).all() for own in analysis.cells.values()):
        return "Pictures: no two people differ on any cell."
    if subject.pictures.problems:
        return "Pictures: the images could not be read."
    remedy = "Add them to the study." if subject.study else "Name their folder with --images."
    return f"Pictures: there are no images. {remedy}"


def _exposure_notice(shown: list[str], in_study: bool) -> str:
    if not shown:
        return (
            "The sheet has no pictures, for want of images or of clear errors, so it reveals no "
            "control patch."
        )
    outcome = "marked as exposed, never to be served blind again" if in_study else "no longer blind"
    patches = counted(len(shown), "control patch")
    return f"The sheet reveals {patches}, now {outcome}: {listed(shown)}."


def _spare_inputs(page: Page, sources: Sources, csv_folder: Path | None) -> None:
    """The points may be in a file that is named like one of the page's tables."""
    paths = [sources] if isinstance(sources, str | Path) else sources
    if csv_folder is None or not isinstance(paths, Sequence):
        return
    targets = {(csv_folder / f"{name}.csv").resolve() for name in page.tables}
    for source in paths:
        if Path(source).resolve() in (*targets, csv_folder.resolve()) and csv_folder.is_dir():
            raise ConcordError(
                f"The tables would get mixed up with the points in {source}. Write them to "
                "another folder."
            )


def _written(page: Page, path: Path, notices: list[str]) -> Written:
    headlines = [part.headline for part in page.sections[0].parts if isinstance(part, Finding)]
    return Written(path, headlines, notices)
