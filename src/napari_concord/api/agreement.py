"""Scores and their analyses, as DataFrames."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from napari_concord.agreement.non_inferiority import checked_margin
from napari_concord.agreement.point_tables import consensus_table, match_table
from napari_concord.analyses import (
    anchor_check,
    assistance,
    chance,
    drift,
    intra_rater,
    radius_curve,
)
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import findings, result_of
from napari_concord.analyses.base.result import Chart, Document, Result
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import joined
from napari_concord.analyses.documents.score_sheet import ScoreSheet, score_sheet
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study_base import Source, internal_source
from napari_concord.formats import ReadOptions
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import Index, with_stated
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.reporting import current_progress, reporting
from napari_concord.model.words import counted, listed
from napari_concord.render.frames import findings_frame
from napari_concord.render.terminal import document_text
from napari_concord.store import Study, sources
from napari_concord.store.records import counting_rejected
from napari_concord.store.releases import FrozenStudy
from napari_concord.store.terms import Terms, scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def score(
    source: Source,
    *,
    mpp: float | None = None,
    anchor: str | None = None,
    radius_um: float | None = None,
    round: int | None = None,
    assisted: bool | None = None,
    quorum: float | None = None,
    classes: Names | None = None,
    class_map: Mapping[str, str] | None = None,
    models: Names = (),
    seed: int = 0,
    image: str | None = None,
    pattern: str | None = None,
    format: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    cell_class: str | None = None,
    units: str | None = None,
    sheet: str | None = None,
    indices: Mapping[str, str] | None = None,
    cut_offs: Mapping[str, str | float] | None = None,
    candidates: Names = (),
    margin: float | None = None,
    with_rejected: bool = False,
) -> "Agreement":
    """Score a study, files of points or a points table against one rater, or "consensus".

    What is left out comes from the study or, failing that, from the method's defaults.
    `classes` are those to score, after `class_map` has merged some. `models` names the raters to
    keep out of kappas and votes. `image` to `sheet` say how to read files, as in `read_points`.
    `indices` and `cut_offs` are as for `counts`. `candidates` are tested for non-inferiority to
    the other people, by `margin` in mF1. Rejected work has its score, but votes and enters a kappa
    only `with_rejected`.
    """
    given, (reading, scoring) = internal_source(source), weighted(current_progress(), 3, 1)
    loaded = load(
        given,
        reading,
        mpp=mpp,
        image=image,
        pattern=pattern,
        format=format,
        columns=columns or {},
        cell_class=cell_class,
        units=units,
        sheet=sheet,
        with_rejected=with_rejected,
    )
    terms = Terms(
        *(anchor, radius_um, round, assisted, quorum),
        *(None if classes is None else name_list(classes), class_map or {}, name_list(models)),
    )
    readings, scores = scored(loaded, terms, scoring)
    found = ScoredReadings(
        *(readings, scores, seed, _name(given), loaded.notices),
        indices=indices_for(loaded, readings, class_map, indices, cut_offs),
        decisions=loaded.decisions,
        pass_mark=loaded.pass_mark,
        anchor_is_person=bool(loaded.study_location) or anchor is None,
        candidates=[readings.rater_position(name) for name in name_list(candidates)],
        margin=None if margin is None else checked_margin(margin),
    )
    if isinstance(given, FrozenStudy):
        found.open_study = given.reopened
    elif loaded.study_location:
        # Opened anew when needed, since the scores may outlive a `with Study(...)` block.
        found.open_study = partial(Study, loaded.study_location)
    return Agreement(found)


def load(
    given: sources.Source | list[str | Path],
    progress: Progress,
    *,
    for_counts: bool = False,
    with_rejected: bool = False,
    **read_options: Any,
) -> sources.Loaded:
    options = ReadOptions(**read_options, rater_from_file_name=True)
    told: list[str] = []  # such as a damaged reading that is left out, which a result must state
    with reporting(notify=told.append), counting_rejected(with_rejected):
        loaded = sources.load_readings(given, options, progress, for_counts=for_counts)
    return replace(loaded, notices=list(dict.fromkeys([*told, *loaded.notices])))


def indices_for(
    loaded: sources.Loaded,
    readings: ReadingSet,
    class_map: Mapping[str, str] | None,
    formulas: Mapping[str, str] | None,
    cut_offs: Mapping[str, str | float] | None,
) -> list[Index]:
    """The study's own and those that are given, over the classes as they were merged."""
    own = [index.with_classes(class_map or {}) for index in loaded.indices]
    return with_stated(own, readings.classes["name"].tolist(), formulas or {}, cut_offs or {})


def _name(source: object) -> str:
    """File names without their folders, which would mean nothing to a report's reader."""
    if isinstance(source, Study):
        return source.label if isinstance(source, FrozenStudy) else Path(source.label).name
    return joined((Path(path).name for path in source), 3) if isinstance(source, Sequence) else ""


class Agreement:
    """What `score` returns. Each table is computed when asked for; an undefined figure is NaN.

    Where an analysis has a verdict, or a reason to be empty, it is in the table's `attrs["note"]`.
    """

    def __init__(self, scored: ScoredReadings) -> None:
        self._scored, self._scores = scored, scored.scores

    def __repr__(self) -> str:
        return "\n".join([repr(self._scores), *(f"Note: {each}" for each in self.notices)])

    def _repr_html_(self) -> str:
        sheet = score_sheet(scored_of(self))
        return as_html(sheet.document.with_notes(sheet.notices))

    @property
    def anchor(self) -> str | None:
        """Whom the others are scored against; None if nobody has finished a patch."""
        return self._scores.anchor

    @property
    def radius_um(self) -> float:
        """The match radius."""
        return self._scores.radius_um

    @property
    def notices(self) -> list[str]:
        """What a reader must know before trusting the scores."""
        return self._scored.notices

    @property
    def findings(self) -> pd.DataFrame:
        """What the report opens with, the worst first: severity, rater, text and evidence."""
        return findings_frame(findings(scored_of(self)))

    @property
    def raters(self) -> pd.DataFrame:
        """Each rater's mF1, with its 95% interval and their missed, extra and conflicting cells."""
        return figures.rater_details(scored_of(self)).drop(columns="provisional")

    @property
    def classes(self) -> pd.DataFrame:
        """TP, FP, FN and F1 for each rater and scored class."""
        return self._scores.classes.copy()

    @property
    def patches(self) -> pd.DataFrame:
        """Pooled F1, both kappas and observed agreement for each patch, worst first."""
        return figures.crowd_scores(scored_of(self)).patches.reset_index(drop=True)

    @property
    def mean_kappa(self) -> float:
        """Fleiss' kappa on the anchor's cells, averaged over the patches where it is defined."""
        return self._scores.mean_kappa

    @property
    def alpha(self) -> float:
        """Krippendorff's nominal alpha on all marked cells."""
        return figures.crowd_scores(scored_of(self)).alpha

    def matches(self, rater: str | None = None) -> pd.DataFrame:
        """A row for each point of one rater or of all, and for each cell that they missed.

        Columns: rater, image, x, y, class, status (matched, conflict, extra or missed),
        anchor_class and patch. A missed cell has the anchor's place and class.
        """
        only = None if rater is None else self._place(rater)
        return match_table(self._scored.readings, self._scores, only, current_progress())

    def consensus(self, *, with_contested: bool = False) -> pd.DataFrame:
        """A row for each cell that the people's vote settles or, if asked, for every marked one.

        Columns: image, x, y, class (missing where classes tie), votes (the people who marked it),
        class_votes (those who gave the commonest class), people, contested and patch.
        """
        table = consensus_table(self._scores, figures.cells(scored_of(self)))
        return table if with_contested else table[~table["contested"]].reset_index(drop=True)

    def confusion(self, rater: str | None = None) -> pd.DataFrame:
        """Cells by the anchor's class (rows) and by one rater's or all the people's (columns)."""
        name = None if rater is None else self._scores.rater_names[self._place(rater)]
        table = figures.mistakes(scored_of(self)).confusion(name)
        return table.rename_axis(index="anchor", columns="rater").copy()

    def analysis(self, name: str = "raters") -> "AnalysisResult":
        """Any analysis that `concord score --with` takes, with its findings and tables."""
        return AnalysisResult(result_of(scored_of(self), name))

    def plot(self, name: str = "raters", number: int = 0) -> "Figure":
        """A chart of an analysis, such as "radius-curve". `number` picks among several, from 0."""
        from napari_concord.render.html import figure_of

        result = result_of(scored_of(self), name)
        charts = [part for part in result.parts if isinstance(part, Chart)]
        if not 0 <= number < len(charts):
            has = (
                f"has {counted(len(charts), 'chart')}, numbered from 0"
                if charts
                else "has no chart"
            )
            raise ConcordError(f"The analysis '{name}' {has}. {result.absent}".strip())
        return figure_of(charts[number])

    def chance_levels(self) -> pd.DataFrame:
        """Each rater's mF1 beside what they would score with every point moved by two radii."""
        return chance.levels(scored_of(self))

    def radius_curve(self) -> pd.DataFrame:
        """Each rater's mF1 at match radii from 2 to 15 µm."""
        curve = radius_curve.curve(scored_of(self)).reset_index(names="rater")
        return curve.melt("rater", var_name="radius_um", value_name="mf1").infer_objects()

    def anchor_check(self) -> pd.DataFrame:
        """Everyone against the consensus, and how the ranking would move with them as anchor."""
        check = anchor_check.full_check(scored_of(self))
        return _noted(check.raters, check.finding)

    def drift(self) -> pd.DataFrame:
        """Each rater's later half of the controls against the earlier."""
        found = drift.over_time(scored_of(self))
        return _noted(found.trends, found.note)

    def pairs(self) -> pd.DataFrame:
        """Agreement on detection and on labels for each pair of raters, with no anchor."""
        found = figures.pairs(scored_of(self))
        return _noted(found.table, found.note)

    def rounds(self) -> pd.DataFrame:
        """The median mF1 and mean kappa of each round."""
        found = figures.rounds(scored_of(self))
        return _noted(found.table, found.note)

    def intra_rater(self) -> pd.DataFrame:
        """Each person against themselves, on the patches that they read twice."""
        return intra_rater.repeats(scored_of(self)).copy()

    def assistance(self) -> pd.DataFrame:
        """Assisted against unassisted mF1, and the pre-fill's errors that each rater left."""
        found = assistance.comparison(scored_of(self))
        return _noted(found.raters, found.note)

    def _place(self, rater: str) -> int:
        names = self._scores.rater_names
        if rater not in names:
            why = "is the anchor" if rater == self.anchor else "is not among the scored raters"
            raise ConcordError(f"'{rater}' {why}. Choose one of: {listed(names) or 'none'}.")
        return names.index(rater)


class AnalysisResult:
    """What `Agreement.analysis` returns. It shows as the report's section does."""

    def __init__(self, result: Result) -> None:
        self._result = result
        opening = Result("Findings", result.findings)
        self._document = Document("", "", [opening, result])

    def __repr__(self) -> str:
        return document_text(self._document)

    def _repr_html_(self) -> str:
        return as_html(self._document)

    @property
    def findings(self) -> pd.DataFrame:
        """This analysis's rows of `Agreement.findings`."""
        return findings_frame(self._result.findings)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Whole and unrounded, under the names of the report's CSV files."""
        return {name: table.copy() for name, table in self._result.tables.items()}


def scored_of(agreement: Agreement) -> ScoredReadings:
    """For a piece of work that starts now, and reports to the present callback."""
    return agreement._scored.report_to(current_progress())


def sheet_of(agreement: Agreement, asked: Collection[str], both_kinds: bool) -> ScoreSheet:
    """What `concord score` shows."""
    return score_sheet(scored_of(agreement), asked, both_kinds)


def as_html(document: Document) -> str:
    from napari_concord.render.html import html_fragment  # matplotlib takes long to import

    return html_fragment(document)


def _noted(table: pd.DataFrame, note: str) -> pd.DataFrame:
    """A copy, so that a caller's changes do not reach the findings."""
    table = table.copy()
    table.attrs["note"] = note
    return table
