"""Agreement on text spans, as DataFrames."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from napari_concord.agreement.non_inferiority import DEFAULT_MARGIN
from napari_concord.agreement.summary import Anova
from napari_concord.analyses.base.result import Document
from napari_concord.analyses.documents.text import text_findings, text_report, text_summary
from napari_concord.analyses.documents.text_verdicts import shared_sections
from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output, check_writable
from napari_concord.model.reporting import current_progress
from napari_concord.render.frames import findings_frame
from napari_concord.text import scoring

_PAGES, _TABLES = (".html", ".htm"), (".csv", ".tsv")
_READ = (".jsonl", ".json", ".ann", ".txt")


def score_text(
    paths: Paths,
    *,
    pattern: str | None = None,
    models: Names = (),
    lookup: str | os.PathLike[str] | None = None,
    assisted: Names = (),
    document_key: str | None = None,
    candidates: Names = (),
    margin: float | None = None,
    seed: int = 0,
) -> "TextAgreement":
    """Compare every two raters of Prodigy, doccano or PubTator files, or brat folders.

    A `pattern` such as "round{round}/{rater}.jsonl" takes names from the path. `models` names the
    raters that are models. `lookup` is a table of phrase, concept and code. `assisted` names
    raters, files or folders that began from a pre-fill but do not say so. `document_key` is the
    key under which a task names its note. `candidates`, by default the models, are tested for
    being as good as the other people, to within `margin` in F1.
    """
    files, table = path_list(paths), os.fspath(lookup) if lookup else None
    scores = scoring.score_text(
        files,
        pattern=pattern,
        models=name_list(models),
        lookup=table,
        assisted=name_list(assisted),
        document_key=document_key,
        candidates=name_list(candidates),
        margin=DEFAULT_MARGIN if margin is None else margin,
        seed=seed,
        progress=current_progress(),
    )
    return TextAgreement(scores, [*files, table])


class TextAgreement:
    """What `score_text` returns. An undefined figure is NaN."""

    def __init__(self, scores: scoring.TextScores, inputs: Iterable[object] = ()) -> None:
        self._scores, self._inputs = scores, list(inputs)

    def __repr__(self) -> str:
        return self.pairs.to_string(index=False)

    def _repr_html_(self) -> str:
        from napari_concord.render.html import html_fragment  # matplotlib takes long to import

        return html_fragment(text_summary(self._scores))

    @property
    def findings(self) -> pd.DataFrame:
        """What the report opens with: severity, rater, text and evidence."""
        return findings_frame(text_findings(self._scores))

    @property
    def notices(self) -> list[str]:
        """What was left out, or read in a particular way."""
        return list(self._scores.notices)

    @property
    def pairs(self) -> pd.DataFrame:
        """Concordance, kappa and F1 of each pair and round, for spans, labels and any codes."""
        return self._scores.pairs.copy()

    @property
    def intervals(self) -> pd.DataFrame:
        """For each pair and round, each task's F1 with its 95% interval over documents."""
        return self._scores.intervals.copy()

    @property
    def non_inferiority(self) -> pd.DataFrame:
        """For each candidate and task, whether it is as good as the people."""
        return self._table("non_inferiority")

    @property
    def ranking(self) -> pd.DataFrame:
        """Each rater's mF1 against the consensus, with its interval. It takes three people."""
        return self._table("ranking")

    def _table(self, name: str) -> pd.DataFrame:
        tables = (section.tables for section in shared_sections(self._scores))
        return next((own[name].copy() for own in tables if name in own), pd.DataFrame())

    @property
    def by_round(self) -> pd.DataFrame:
        """The mean and SD of the human–human pairs in each round, with the ANOVA's p."""
        return _comparison(self._scores.by_round)

    @property
    def by_kind(self) -> pd.DataFrame:
        """The same for human–human against human–model pairs."""
        return _comparison(self._scores.by_kind)

    @property
    def spans(self) -> pd.DataFrame:
        """Every span, with its concept and code where the look-up table knows them."""
        return self._scores.spans.copy()

    @property
    def disagreements(self) -> pd.DataFrame:
        """Each passage that its readers did not all mark alike, in its sentence."""
        return self._scores.disagreements.copy()

    @property
    def unknown_phrases(self) -> pd.DataFrame:
        """The phrases that the look-up table lacks."""
        return self._scores.unknown_phrases.copy()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the report (.html), which quotes the notes, or the spans (.csv or .tsv)."""
        check_text_output(path := Path(path), self._inputs)
        if (suffix := path.suffix.lower()) in _TABLES:
            write_csv(self._scores.spans, path, "\t" if suffix == ".tsv" else ",")
        else:
            from napari_concord.render.html import write_html

            write_html(text_report(self._scores), path, current_progress())


def check_text_output(path: Path, inputs: Iterable[object]) -> None:
    """Refuse before the work what `TextAgreement.write` would refuse after it."""
    if path.suffix.lower() not in (*_PAGES, *_TABLES):
        raise ConcordError(f"{path} must end in .html for the report, or in .csv for the spans.")
    check_text_target(path, inputs)


def check_text_target(path: Path, inputs: Iterable[object]) -> None:
    """A file must be writable at `path`, and replace none of the notes."""
    check_writable(path)
    check_output(path, inputs, _READ)


def summary_of(agreement: TextAgreement) -> tuple[scoring.TextScores, Document]:
    """What `concord text` shows."""
    return agreement._scores, text_summary(agreement._scores)


def _comparison(tests: dict[str, Anova]) -> pd.DataFrame:
    parts = [test.groups.assign(measure=name, p=test.p) for name, test in tests.items()]
    return pd.concat(parts, ignore_index=True)[["measure", "group", "n", "mean", "sd", "p"]]
