"""How far other notes could move a figure, and whether a candidate is as good as the people.

The statistics are those for points. A document is resampled whole, as a slide is.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from math import nan

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.intervals import f1_interval
from napari_concord.agreement.non_inferiority import LARGEST_PANEL, PanelComparison, difference
from napari_concord.text.corpus import Corpus
from napari_concord.text.pairs import RaterWork, counts_by_unit

BOUNDS = ("f1_low", "f1_high")
MOST_PAIRS = 500
MOST_UNITS = 500
_NO_SCREENS = np.empty(0, np.int64)


def pair_intervals(
    corpus: Corpus, works: Sequence[RaterWork], pairs: pd.DataFrame, tasks: Sequence[str], seed: int
) -> pd.DataFrame:
    by_name = {(work.round, work.rater): work for work in works}
    documents, rows = _documents(corpus), []
    for pair in pairs.itertuples():
        one, other = by_name[pair.round, pair.first], by_name[pair.round, pair.second]
        shared = np.intersect1d(one.screens, other.screens, assume_unique=True)
        bounds = [(nan, nan)] * len(tasks)
        if len(pairs) <= MOST_PAIRS:
            unit_of, _ = _units(documents, shared)
            bounds = [
                f1_interval(counts_by_unit(one, other, t, shared, unit_of), seed) for t in tasks
            ]
        rows.append([len(np.unique(documents[shared])), *(end for own in bounds for end in own)])
    columns = ["documents", *(f"{task}_{bound}" for task in tasks for bound in BOUNDS)]
    return pd.DataFrame(rows, pairs.index, columns)


def against_people(
    corpus: Corpus,
    works: Sequence[RaterWork],
    candidate: str,
    candidates: Collection[str],
    task: str,
    margin: float,
    seed: int,
) -> PanelComparison:
    """The panel is the unassisted people who are no candidates, over all rounds.

    Screens that the candidate learnt from are left out.
    """
    readings = corpus.readings
    learnt = readings["screen"][readings["trained_on"] & (readings["rater"] == candidate)].unique()
    own = {work.round: work for work in works if work.rater == candidate}
    others = [
        work._replace(screens=np.intersect1d(work.screens, own[work.round].screens, True))
        for work in works
        if work.round in own and work.rater not in {*corpus.models, *candidates}
    ]
    people = [work for work in others if work.rater not in corpus.assisted]
    sizes: Counter[str] = Counter()
    for work in sorted(people, key=lambda work: work.rater):
        sizes[work.rater] += len(work.screens)
    members = sorted(name for name, _ in (+sizes).most_common(LARGEST_PANEL))

    meetings = [
        (one, other, np.intersect1d(one.screens, other.screens, assume_unique=True))
        for one, other in combinations([work for work in people if work.rater in members], 2)
        if one.round == other.round
    ]
    met = np.unique(np.concatenate([_NO_SCREENS, *(shared for *_, shared in meetings)]))
    judged = np.setdiff1d(met, learnt)
    unit_of, units = _units(_documents(corpus), judged)
    counts: dict[tuple[str, str], Ints] = defaultdict(
        lambda: np.zeros((unit_of.max() + 1, 2, 1, 3), np.int64)
    )
    for *two, shared in meetings:
        screens = np.setdiff1d(shared, learnt, assume_unique=True)
        for judge, member in permutations(two):
            for side, work in enumerate((own[judge.round], member)):
                found = counts_by_unit(judge, work, task, screens, unit_of)
                counts[member.rater, judge.rater][:, side, 0] += found
    table = np.stack([*counts.values()] or [counts["", ""]], axis=2)
    return PanelComparison(
        replace(difference(table, margin, seed), units=units),
        members,
        len(judged),
        prefilled=sum(len(work.screens) for work in others if work.rater in corpus.assisted),
        beyond_largest=len(+sizes) - len(members),
        trained_on=len(met) - len(judged),
    )


def _documents(corpus: Corpus) -> Ints:
    """Each screen's."""
    documents = np.zeros(corpus.readings["screen"].max() + 1, np.int64)
    documents[corpus.readings["screen"]] = corpus.readings["document"]
    return documents


def _units(documents: Ints, screens: Ints) -> tuple[Ints, int]:
    """The unit in which each of these screens is resampled, and how many documents they are of.

    Very many documents are dealt at random into groups. Those vary alike, and are quicker to draw.
    """
    names, places = np.unique(documents[screens], return_inverse=True)
    if len(names) > MOST_UNITS:
        places = np.random.default_rng(0).permutation(len(names))[places] % MOST_UNITS
    unit_of = np.zeros(len(documents), np.int64)
    unit_of[screens] = places
    return unit_of, len(names)
