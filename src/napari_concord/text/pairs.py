"""Agreement within each pair of raters, on the screens that both completed."""

from itertools import combinations
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import f1, rating_agreement
from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.pairs import HUMAN_HUMAN, HUMAN_MODEL, MODEL_MODEL
from napari_concord.formats.columns import renamed
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, tracked
from napari_concord.text.corpus import Corpus

FIGURES = ("concordance", "kappa", "f1")
HUMAN_ASSISTED, ASSISTED_ASSISTED = "human–assisted", "assisted–assisted"
ASSISTED_MODEL = "assisted–model"
_NONE = -1  # a rating that no text, label or code can equal
_RATERS_NAMED = 5


class _Ratings(NamedTuple):
    """What one rater marked in one task."""

    screens: Ints
    items: Ints
    values: Ints

    def on(self, screens: Ints) -> "_Ratings":
        kept = np.isin(self.screens, screens)
        return _Ratings(*(column[kept] for column in self))


class RaterWork(NamedTuple):
    """One rater's work in one round."""

    rater: str
    round: int
    screens: Ints
    empty: Ints
    tasks: dict[str, _Ratings]


def tasks_of(corpus: Corpus) -> tuple[str, ...]:
    return ("span", "label", "code") if "code" in corpus.spans else ("span", "label")


def compare_pairs(corpus: Corpus, works: list[RaterWork], progress: Progress) -> pd.DataFrame:
    """A row for each round's pair with a screen in common.

    Columns: round, first, second, kind, screens, items, and `FIGURES` for each task.
    """
    rounds = sorted({work.round for work in works})
    pairs = [pair for r in rounds for pair in combinations([w for w in works if w.round == r], 2)]
    rows = []
    for one, other in tracked(pairs, progress):
        shared = np.intersect1d(one.screens, other.screens, assume_unique=True)
        if len(shared):
            kind = _kind(corpus, one.rater, other.rater)
            figures = _compare(one, other, shared)
            rows.append((one.round, one.rater, other.rater, kind, len(shared), *figures))
    measures = [f"{task}_{figure}" for task in tasks_of(corpus) for figure in FIGURES]
    columns = ["round", "first", "second", "kind", "screens", "items", *measures]
    return pd.DataFrame(rows, columns=columns)


def _kind(corpus: Corpus, *raters: str) -> str:
    models, assisted = (sum(r in own for r in raters) for own in (corpus.models, corpus.assisted))
    if assisted:
        return ASSISTED_MODEL if models else (HUMAN_ASSISTED, ASSISTED_ASSISTED)[assisted - 1]
    return (HUMAN_HUMAN, HUMAN_MODEL, MODEL_MODEL)[models]


def works_of(corpus: Corpus, marks: pd.DataFrame) -> list[RaterWork]:
    """Screens that only one rater completed are dropped first, since they are often most."""
    readings = corpus.readings.assign(empty=~corpus.readings.index.isin(marks["reading"]))
    shared = readings.duplicated(["round", "screen"], keep=False).to_numpy()
    marks = marks[shared[marks["reading"]]]
    rated = {
        "span": marks.assign(value=renamed(marks["text"], str.casefold).cat.codes),
        "label": marks.assign(value=marks["label"].cat.codes),
    }
    if "code" in marks:
        # A concept counts once on a screen, in whichever words it was marked.
        coded = marks.dropna(subset="code").drop_duplicates(["reading", "code"])
        coded = coded.assign(value=coded["code"].cat.codes)
        rated["code"] = coded.assign(item=coded.groupby(["screen", "value"], sort=False).ngroup())
    key = ["round", "rater"]
    tables = {
        task: own[["screen", "item", "value"]].to_numpy(np.int64) for task, own in rated.items()
    }
    rows = {task: own.groupby(key, observed=True).indices for task, own in rated.items()}
    return [
        RaterWork(
            rater,
            round,
            np.sort(own["screen"].to_numpy()),
            np.sort(own["screen"][own["empty"]].to_numpy()),
            {task: _Ratings(*tables[task][rows[task].get((round, rater), [])].T) for task in rated},
        )
        for (round, rater), own in readings[shared].groupby(key, observed=True)
    ]


def _compare(one: RaterWork, other: RaterWork, shared: Ints) -> list[float]:
    """The number of items in the span task, and then each task's `FIGURES`."""
    null_items = len(np.intersect1d(one.empty, other.empty, assume_unique=True))
    figures: list[float] = []
    for task in one.tasks:
        first, second = _aligned(one.tasks[task].on(shared), other.tasks[task].on(shared))
        if task == "span":
            figures.append(len(first) + null_items)
        if task == "code" and not len(first):
            figures += [nan] * len(FIGURES)
            continue
        agreeing, nulls = np.sum(first == second), [_NONE] * null_items
        counts = [agreeing, *(np.sum(own != _NONE) - agreeing for own in (first, second))]
        figures += rating_agreement(first.tolist() + nulls, second.tolist() + nulls)
        figures.append(float(f1(counts)))
    return figures


def counts_by_unit(
    judge: RaterWork, other: RaterWork, task: str, screens: Ints, unit_of: Ints
) -> Ints:
    """[unit, TP/FP/FN] on these screens. `unit_of` gives every screen's unit, from 0."""
    true, given = judge.tasks[task].on(screens), other.tasks[task].on(screens)
    _, one, two = np.intersect1d(true.items, given.items, assume_unique=True, return_indices=True)
    agreed = true.screens[one[true.values[one] == given.values[two]]]
    hits, givens, trues = (
        np.bincount(unit_of[own], minlength=unit_of.max() + 1)
        for own in (agreed, given.screens, true.screens)
    )
    return np.column_stack([hits, givens - hits, trues - hits])


def _aligned(one: _Ratings, other: _Ratings) -> tuple[Ints, Ints]:
    """Each rater's rating of every item that either marked."""
    items, places = np.unique(np.concatenate([one.items, other.items]), return_inverse=True)
    first, second = np.full((2, len(items)), _NONE)
    first[places[: len(one.items)]] = one.values
    second[places[len(one.items) :]] = other.values
    return first, second


def unpaired(corpus: Corpus, pairs: pd.DataFrame) -> list[str]:
    """Notices of raters with no screens in common. With no pair at all, a refusal."""
    firsts = corpus.readings.drop_duplicates(["round", "rater"]).sort_values(["round", "rater"])
    in_round = " in round {}" if firsts["round"].nunique() > 1 else ""
    places = {
        (row.round, row.rater): f"'{row.rater}' (from {row.file}, line {row.line})"
        for row in firsts.itertuples()
    }
    if pairs.empty:
        raise ConcordError(_no_pairs(firsts, places, in_round))
    compared = set(zip(pairs["round"], pairs["first"], pairs["second"], strict=True))
    partnered = {(round, rater) for round, *raters in compared for rater in raters}
    notices = [
        f"{place} has no screen in common with anyone{in_round.format(round)}, and is left out."
        for (round, rater), place in places.items()
        if (round, rater) not in partnered
    ]
    apart = [
        (one, other)
        for _, own in firsts.groupby("round")
        for one, other in combinations(zip(own["round"], own["rater"], strict=True), 2)
        if {one, other} <= partnered and (*one, other[1]) not in compared
    ]
    if apart:
        one, other = apart[0]
        notices.append(
            f"Pairs with no screen in common are left out: {len(apart):,}. One is "
            f"{places[one]} with {places[other]}{in_round.format(one[0])}."
        )
    return notices + _unshared(corpus, places.keys() - partnered)


def _unshared(corpus: Corpus, left_out: set[tuple[int, str]]) -> list[str]:
    """A text that changed between two raters' copies would otherwise drop out unnoticed."""
    readings = corpus.readings
    alone = readings[~readings.duplicated(["round", "screen"], keep=False)]
    alone = alone[~alone["rater"].isin(list(corpus.models))]
    if left_out:
        alone = alone[~alone.set_index(["round", "rater"]).index.isin(list(left_out))]
    return [
        f"Screens that only one rater completed are not compared: {len(alone):,}. "
        f"The first is {first.file}, line {first.line}."
        for first in alone.head(1).itertuples()
    ]


def _no_pairs(firsts: pd.DataFrame, places: dict[tuple[int, str], str], in_round: str) -> str:
    if firsts["rater"].nunique() == 1:
        return (
            f"There is only one rater, {next(iter(places.values()))}. Add another's file. If "
            "several people share one session id, name them with --pattern '{rater}.jsonl'."
        )
    named = [place + in_round.format(round) for (round, _), place in places.items()]
    more = f" and {len(named) - _RATERS_NAMED:,} more" if len(named) > _RATERS_NAMED else ""
    return (
        f"The raters have no screens in common: {', '.join(named[:_RATERS_NAMED])}{more}. "
        "Screens are matched by their exact text, within a round. Give the same notes to each."
    )
