"""The report, a rater's feedback sheet, and the findings that they open with."""

import os
from collections.abc import Collection, Mapping
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from napari_concord.analyses.base.analysis import findings
from napari_concord.analyses.base.result import Document, Finding
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.documents.error_examples import MOST_NEW_PATCHES
from napari_concord.analyses.documents.feedback import feedback_sheet
from napari_concord.analyses.documents.report import report
from napari_concord.api.agreement import Agreement, score, scored_of
from napari_concord.api.study_base import Source, StudyBase, internal_source, store_of
from napari_concord.formats.registry import SUFFIXES
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.outputs import check_output
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.reporting import current_progress, reporting, tell
from napari_concord.model.words import counted, listed
from napari_concord.render.csv import make_folder, table_paths, write_tables
from napari_concord.store import Study, releases
from napari_concord.store.patches import update_patches
from napari_concord.store.releases import FrozenStudy

FEEDBACK_WARNING = (
    "A feedback sheet shows cells with their answers, first from practice and then from up to "
    f"{MOST_NEW_PATCHES} control patches that are still blind. Those are marked as exposed, and "
    "are not served blind again."
)


def write_report(
    source: Source,
    path: str | os.PathLike[str],
    *,
    mpp: float | None = None,
    anchor: str | None = None,
    radius_um: float | None = None,
    rater: str | None = None,
    images: str | os.PathLike[str] | None = None,
    csv_folder: str | os.PathLike[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    **terms: Any,
) -> list[str]:
    """Write the lead's report or, with `rater`, a feedback sheet. Returns its findings' headlines.

    A feedback sheet shows control patches, which a study then no longer serves blind.
    `images` is the folder of a table's images, and `csv_folder` gets the tables as well.
    `aliases` maps raters' names to those to print. `terms` are further keywords of `score`.
    Of an opened release, and with none of these, it is the report that was signed.
    """
    from napari_concord.render.html import check_destination, write_html  # loads matplotlib

    given = internal_source(source)
    inputs = given if isinstance(given, list) else []
    check_destination(path := Path(path))
    check_output(path, inputs, SUFFIXES)
    folder = None if csv_folder is None else Path(csv_folder)
    terms |= {"mpp": mpp, "anchor": anchor, "radius_um": radius_um}
    if isinstance(given, FrozenStudy) and given.release:
        if rater is not None:
            raise given.refusal()  # since a feedback sheet marks controls as exposed
        if not (aliases or images or _any_given(terms)):
            return _write_signed(given.living, given.release, path, folder)
        tell("This is not the signed report: it was made from the release, on other terms.")
    computing, drawing = weighted(current_progress(), 9, 1)
    scored = prepared(source, computing, images=images, aliases=aliases, **terms)

    def write(document: Document) -> None:
        if folder:
            _spare_inputs(document, folder, inputs)
        write_html(document, path, drawing, folder)

    if rater is None:
        write(document := report(scored))
        tell(*scored.notices, *scored.picture_problems.values())
        return [each.headline for each in document.findings]
    with scored.open_study() as study:
        patches = {patch.name: patch for patch in study.patches()} if study else {}
        exposed = {name for name, patch in patches.items() if patch.exposed}
        document, shown = feedback_sheet(scored, scored.aliases.get(rater, rater), exposed)
        # Both happen or neither: a sheet must never exist while its controls count as blind.
        with study.transaction() if study and shown else nullcontext():
            if study and (fresh := [patches[name].id for name in shown if name not in exposed]):
                update_patches(study, fresh, exposed=True)
            write(document)
    exposure = _exposure_notice(shown, study is not None)
    tell(*scored.notices, *scored.picture_problems.values(), exposure)
    return [each.headline for each in document.findings]


class ScoreActions(StudyBase):
    def score(self, **terms: Any) -> Agreement:
        """The raters' agreement. The keywords are those of `napari_concord.score`."""
        return score(self, **terms)

    def write_report(self, path: str | os.PathLike[str], **options: Any) -> list[str]:
        """As `napari_concord.write_report`: the report or, with `rater`, a feedback sheet."""
        return write_report(self, path, **options)


def findings_of(source: Source, **options: Any) -> list[Finding]:
    """The report's findings, without the work that only its sections need."""
    return findings(prepared(source, current_progress(), **options))


def report_document(source: Source, **options: Any) -> Document:
    """The report as data. The keywords are those of `prepared`."""
    return report(prepared(source, current_progress(), **options))


def write_report_tables(source: Source, folder: Path, **options: Any) -> list[Path]:
    return write_tables(report_document(source, **options), folder)


def prepared(
    source: Source,
    progress: Progress,
    *,
    images: str | os.PathLike[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    **terms: Any,
) -> ScoredReadings:
    """Scored readings for a document that is made now, while a given study is still open."""
    scoring, analysing = weighted(progress, 1, 5)
    with reporting(scoring):
        scored = scored_of(score(source, **terms)).masked(aliases or {})
    scored.image_folder = None if images is None else Path(images)
    if isinstance(source, StudyBase):
        scored.open_study = partial(nullcontext, store_of(source))
    return scored.report_to(analysing)


def _any_given(terms: Mapping[str, Any]) -> bool:
    """False and 0 are choices, except where they are the default."""
    plain = ("seed", "with_rejected")
    return any(
        value if name in plain or isinstance(value, Collection) else value is not None
        for name, value in terms.items()
    )


def _write_signed(
    study: Study, release: releases.StoredRelease, path: Path, folder: Path | None
) -> list[str]:
    """The very bytes that were signed, whichever version runs now."""
    targets = {releases.REPORT: path}
    if folder:
        make_folder(folder)
        tables = (p for p in release.manifest["parts"] if p.startswith(f"{releases.TABLES}/"))
        targets |= {part: folder / Path(part).name for part in tables}
    with ExitStack() as drafts:
        for part, target in targets.items():
            releases.write_part(study, release, part, drafts.enter_context(replacing(target)))
    return list(release.manifest["findings"])


def _exposure_notice(shown: list[str], in_study: bool) -> str:
    if not shown:
        return "The sheet reveals no control patch."
    outcome = "marked as exposed, never to be served blind again" if in_study else "no longer blind"
    patches = counted(len(shown), "control patch")
    return f"The sheet reveals {patches}, now {outcome}: {listed(shown)}."


def _spare_inputs(document: Document, folder: Path, inputs: list[str | Path]) -> None:
    """The points may be in a file that is named like one of the tables."""
    if not folder.is_dir():
        return
    paths = table_paths(document, folder)
    for source in inputs:
        if Path(source).resolve() in (folder.resolve(), *map(Path.resolve, paths)):
            raise ConcordError(
                f"The tables would get mixed up with the points in {source}. Write them to "
                "another folder."
            )
    for path in paths:
        check_output(path, inputs, SUFFIXES)
