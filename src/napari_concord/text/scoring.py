"""Agreement on text spans: the one call that scripts, the command and the report share."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.non_inferiority import (
    DEFAULT_MARGIN,
    MOST_MODELS,
    PanelComparison,
    checked_margin,
)
from napari_concord.agreement.pairs import HUMAN_HUMAN, HUMAN_MODEL
from napari_concord.agreement.summary import PAIRS_CAVEAT, Anova, anova
from napari_concord.formats.columns import categorical
from napari_concord.formats.reading import Paths
from napari_concord.model.annotations import Caveat
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, stage
from napari_concord.text.as_points import SpansAsPoints, spans_as_points
from napari_concord.text.corpus import Corpus, read_corpus
from napari_concord.text.disagreements import find_disagreements
from napari_concord.text.lookup import normalised, read_lookup, unknown_phrases
from napari_concord.text.marks import marks_of
from napari_concord.text.pairs import FIGURES, compare_pairs, tasks_of, unpaired, works_of
from napari_concord.text.raters import known_raters
from napari_concord.text.trust import BOUNDS, against_people, pair_intervals

UNDEFINED = (
    "A dash is an undefined figure: kappa where both raters gave one and the same rating "
    "throughout, F1 where neither marked anything, codes where none of their phrases is known."
)
_NOBODY_MARKED = Caveat(
    "Nobody marked any span, so the scores say nothing about agreement. "
    "Check that the spans were saved and exported."
)


class TextScores:
    """Agreement on spans. Undefined figures are NaN.

    - `pairs`: round, first, second, kind (such as "human–model"), screens, items, and `measures`.
    - `measures`: span_concordance, span_kappa, span_f1, and the same for label and, with a look-up
      table, for code.
    - `notices`: what was left out or read in a particular way.
    """

    def __init__(
        self,
        corpus: Corpus,
        progress: Progress = no_progress,
        candidates: Collection[str] = (),
        margin: float = DEFAULT_MARGIN,
        seed: int = 0,
    ) -> None:
        self._corpus, self._marks = corpus, marks_of(corpus)
        self.margin, self.seed, self.assisted = margin, seed, sorted(corpus.assisted)
        named = known_raters(candidates, corpus.readings["rater"].unique(), "a candidate")
        self.candidates = list(dict.fromkeys(named)) or sorted(corpus.models)[:MOST_MODELS]
        self.tasks = tasks_of(corpus)
        self.measures = [f"{task}_{figure}" for task in self.tasks for figure in FIGURES]
        self._works = works_of(corpus, self._marks)
        self.pairs = compare_pairs(corpus, self._works, progress)
        self.notices = [*corpus.notices, *unpaired(corpus, self.pairs)]
        spans = self.raters.groupby("rater")["spans"].sum()
        if spans.any():
            self.notices += [f"'{name}' marked no span at all." for name in spans.index[spans == 0]]
        else:
            self.notices.append(_NOBODY_MARKED)

    @cached_property
    def raters(self) -> pd.DataFrame:
        """round, rater, kind, and how many screens were completed, left empty, and spans marked."""
        readings = self._corpus.readings
        spans = np.bincount(self._corpus.spans["reading"], minlength=len(readings))
        counts = pd.DataFrame({"screens": 1, "empty": spans == 0, "spans": spans})
        table = counts.groupby([readings["round"], readings["rater"]], observed=True).sum()
        table = table.reset_index().astype({"rater": str})
        is_model = table["rater"].isin(list(self._corpus.models))
        table.insert(2, "kind", np.where(is_model, Kind.MODEL.value, Kind.PERSON.value))
        return table

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """For each row of `pairs`: documents, and each task's F1 and interval, as span_f1_low."""
        found = pair_intervals(self._corpus, self._works, self.pairs, self.tasks, self.seed)
        figures = [f"{task}_{name}" for task in self.tasks for name in ("f1", *BOUNDS)]
        return self.pairs.join(found)[["round", "first", "second", "kind", "documents", *figures]]

    @cached_property
    def comparisons(self) -> dict[str, dict[str, PanelComparison]]:
        """By task and candidate: whether it is as good as the other, unassisted people."""
        tasks = ["span", *["label"] * (self._marks["label"].nunique() > 1)]
        return {
            task: {
                name: against_people(
                    self._corpus, self._works, name, self.candidates, task, self.margin, self.seed
                )
                for name in self.candidates
            }
            for task in tasks
        }

    @cached_property
    def as_points(self) -> SpansAsPoints | None:
        """For the analyses that rank raters, if there are enough people to form a consensus."""
        return spans_as_points(self._corpus, self._marks, self.seed)

    @cached_property
    def trained_on(self) -> dict[str, int]:
        """For each model that did, how many of the people's screens it had learnt from."""
        readings = self._corpus.readings
        by_people = readings["screen"][~readings["rater"].isin(list(self._corpus.models))]
        own = readings[readings["trained_on"] & readings["screen"].isin(by_people)]
        return own.groupby("rater", observed=True)["screen"].nunique().to_dict()

    @cached_property
    def by_round(self) -> dict[str, Anova]:
        """For each measure, mean, SD and ANOVA of the human–human pairs over the rounds."""
        people = self.pairs[self.pairs["kind"] == HUMAN_HUMAN]
        rounds = self.pairs["round"].unique()
        return self._compared({f"round {n}": people[people["round"] == n] for n in rounds})

    @cached_property
    def by_kind(self) -> dict[str, Anova]:
        """The same for human–human against human–model pairs, of all rounds."""
        kinds = (HUMAN_HUMAN, HUMAN_MODEL)
        return self._compared({kind: self.pairs[self.pairs["kind"] == kind] for kind in kinds})

    @cached_property
    def spans(self) -> pd.DataFrame:
        """round, rater, screen, start, end, fragments, text, label, [concept, code], file, line."""
        spans = self._corpus.spans
        owners = self._corpus.readings.iloc[spans["reading"]].reset_index(drop=True)
        table = owners[["round", "rater"]].assign(screen=owners["screen"] + 1)
        table = table.join(spans.drop(columns=["reading", "line", "pieces"]))
        return table.assign(file=owners["file"], line=spans["line"])

    @cached_property
    def unknown_phrases(self) -> pd.DataFrame:
        """phrase and spans (how many): what the look-up table lacks. Empty without a table."""
        if "code" not in self.tasks:
            return pd.DataFrame({"phrase": [], "spans": []})
        return unknown_phrases(self._corpus.spans)

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """A row for each passage that the readers of a screen did not all mark alike.

        Columns: round, screen, kind (missed, boundary or label), among_people, before, passage,
        after, answers, file, line.
        """
        return find_disagreements(self._corpus, self._marks)

    def to_dict(self) -> dict[str, Any]:
        """As plain values, with None for undefined: what `concord text --json` prints."""
        pairs = [
            {"raters": [row["first"], row["second"]]}
            | {name: row[name] for name in ("round", "kind", "screens", "items")}
            | {task: {name: row[f"{task}_{name}"] for name in FIGURES} for task in self.tasks}
            for row in json_value(self.pairs)
        ]
        result = {"pairs": pairs, "raters": self.raters}
        result |= {"intervals": self.intervals, "assisted": self.assisted}
        result |= {"by_round": self.by_round, "by_kind": self.by_kind, "note": PAIRS_CAVEAT}
        if "code" in self.tasks:
            result["unknown_phrases"] = self.unknown_phrases
        return json_value(result | {"notices": self.notices})

    def _compared(self, groups: dict[str, pd.DataFrame]) -> dict[str, Anova]:
        return {
            measure: anova({name: pairs[measure] for name, pairs in groups.items()})
            for measure in self.measures
        }


def score_text(
    paths: Paths,
    *,
    pattern: str | None = None,
    models: Collection[str] = (),
    lookup: str | Path | None = None,
    assisted: Collection[str] = (),
    document_key: str | None = None,
    candidates: Collection[str] = (),
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    progress: Progress = no_progress,
) -> TextScores:
    """Measure agreement on the spans in Prodigy, doccano and PubTator files and brat folders.

    `pattern`, such as "round{round}/{rater}", takes rounds and raters from the paths. `models`
    names the raters that are not people. `lookup` is a table of phrase, concept and code.
    """
    margin, notices = checked_margin(margin), list[str]()
    table = None if lookup is None else read_lookup(Path(lookup), notices)
    named = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    names = [models] if isinstance(models, str) else models
    corpus = read_corpus(named, pattern, names, stage(progress, 0, 2), assisted, document_key)
    corpus = _with_own_codes(corpus)
    if table is not None:
        if "code" in corpus.spans:
            notices.append(
                Caveat("The look-up table's codes were compared, and not the files' own.")
            )
        spans = normalised(corpus.spans.drop(columns=["concept", "code"], errors="ignore"), table)
        corpus = replace(corpus, spans=spans, notices=[*corpus.notices, *notices])
    return TextScores(corpus, stage(progress, 1, 2), candidates, margin, seed)


def _with_own_codes(corpus: Corpus) -> Corpus:
    """The files' codes are compared only if every rater gave some."""
    spans = corpus.spans
    raters = corpus.readings["rater"].iloc[spans["reading"]]
    coding = raters[spans["code"].notna().to_numpy()].nunique()
    if coding and coding == raters.nunique():
        return replace(corpus, spans=spans.assign(concept=categorical([], np.full(len(spans), -1))))
    partly = [Caveat("Only some raters' spans have codes, so those were not compared.")]
    notices = [*corpus.notices, *partly * bool(coding)]
    return replace(corpus, spans=spans.drop(columns="code"), notices=notices)
