"""Agreement on text spans, as DataFrames."""

import os

import pandas as pd

from napari_concord.agreement.summary import Anova
from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.text import scoring


def score_text(
    paths: Paths,
    *,
    pattern: str | None = None,
    models: Names = (),
    lookup: str | os.PathLike[str] | None = None,
) -> "TextAgreement":
    """Compare every two raters of Prodigy files or brat folders.

    A `pattern` such as "round{round}/{rater}.jsonl" takes names from the path. `models` names the
    raters that are models. `lookup` is a table of phrase, concept and code.
    """
    table = os.fspath(lookup) if lookup else None
    return TextAgreement(
        scoring.score_text(
            path_list(paths), pattern=pattern, models=name_list(models), lookup=table
        )
    )


class TextAgreement:
    """What `score_text` returns. An undefined figure is NaN."""

    def __init__(self, scores: scoring.TextScores) -> None:
        self._scores = scores

    def __repr__(self) -> str:
        return self.pairs.to_string(index=False)

    @property
    def notices(self) -> list[str]:
        """What was left out, or read in a particular way."""
        return list(self._scores.notices)

    @property
    def pairs(self) -> pd.DataFrame:
        """Concordance, kappa and F1 of each pair and round, for spans, labels and any codes."""
        return self._scores.pairs.copy()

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


def _comparison(tests: dict[str, Anova]) -> pd.DataFrame:
    parts = [test.groups.assign(measure=name, p=test.p) for name, test in tests.items()]
    return pd.concat(parts, ignore_index=True)[["measure", "group", "n", "mean", "sd", "p"]]
