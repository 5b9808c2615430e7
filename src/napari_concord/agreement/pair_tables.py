"""Matches every pair of raters on every patch that both finished."""

from typing import NamedTuple

import numpy as np

from napari_concord.agreement.crowd import Crowd, Ints, Reach, patch_reaches
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.agreement.neighbours import naming_patch
from napari_concord.agreement.threads import in_threads
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet

_MAX_ENTRIES = 50_000_000  # 1,000 raters with six classes


class PairTables(NamedTuple):
    raters: Ints  # rows of `ReadingSet.raters`: both rater axes below
    patches: Ints  # [rater, rater]: how many both finished
    # [first rater, second rater, first's class, second's class], over the scored classes and
    # "not marked". The last entry counts the patches that both left empty.
    confusion: Ints


def pair_tables(
    readings: ReadingSet, rows: Ints, radius_um: float, rule: Rule, progress: Progress
) -> PairTables:
    """Compare these readings, of which each rater has at most one on a patch."""
    chosen = readings.readings.iloc[rows]
    raters, owners = np.unique(chosen["rater"].to_numpy(np.int64), return_inverse=True)
    classes, reaches = len(readings.classes), patch_reaches(readings, radius_um)
    if (len(raters) * (classes + 1)) ** 2 > _MAX_ENTRIES:
        raise ConcordError(
            f"{len(raters):,} raters with {classes} classes are too many to compare in pairs. "
            "Merge classes, or compare the raters in batches."
        )
    names, patches = readings.patches["name"].tolist(), chosen.groupby("patch").indices
    shared = [(patch, places) for patch, places in patches.items() if len(places) > 1]

    def compare(job: tuple[int, Ints]) -> Ints:
        patch, places = job
        with naming_patch(names[patch]):
            return _patch_tables(
                Crowd.from_set(readings, rows[places]), reaches[patch], rule, classes
            )

    both = np.zeros((len(raters), len(raters)), np.int64)
    confusion = np.zeros((*both.shape, classes + 1, classes + 1), np.int64)
    for (_, places), tables in zip(shared, in_threads(compare, shared, progress), strict=True):
        first, second = (owners[places][side] for side in np.triu_indices(len(places), 1))
        confusion[first, second] += tables
        both[first, second] += 1
    kept = np.append(readings.classes["scored"].to_numpy(bool), True)
    confusion = confusion[:, :, kept][:, :, :, kept]
    return PairTables(raters, both + both.T, confusion + confusion.transpose(1, 0, 3, 2))


def _patch_tables(crowd: Crowd, reach: Reach, rule: Rule, classes: int) -> Ints:
    """Each reading against every later one, in the order of `np.triu_indices`."""
    tables = np.concatenate(
        [
            confusions(crowd.marks(first), crowd.after(first), reach, rule, classes)
            for first in range(crowd.size - 1)
        ]
    )
    tables[:, -1, -1] = ~tables.any(axis=(1, 2))
    return tables
