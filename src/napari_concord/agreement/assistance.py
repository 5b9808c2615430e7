"""Assisted against unassisted readings, and the pre-fill's errors that each rater left standing."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import ratio
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Reach
from napari_concord.agreement.matching import MatchStatus, Rule, compare, match
from napari_concord.agreement.rounds import rounds_of
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests, rescore
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, stage
from napari_concord.model.reading_set import ReadingSet

_LEFT = ["left_missed", "left_extra", "left_conflicts"]
_COLUMNS = [
    *("rater", "unassisted_mf1", "assisted_mf1", "prefill_mf1"),
    *("prefill_errors", "left_standing", "left_share", *_LEFT),
]


@dataclass(frozen=True)
class Assistance:
    """`raters` has a row for each person with assisted readings.

    Columns: rater, unassisted_mf1, assisted_mf1, prefill_mf1, prefill_errors (the pre-fill's
    disagreements with the anchor on that rater's patches), left_standing, left_share, and
    left_missed, left_extra and left_conflicts. Without a known pre-fill the counts are missing.
    """

    raters: pd.DataFrame
    unassisted_round: int | None = None
    assisted_round: int | None = None
    unassisted_kappa: float = nan  # the mean over patches
    assisted_kappa: float = nan
    note: str = ""


def compare_assistance(
    readings: ReadingSet, scores: Scores, progress: Progress = no_progress
) -> Assistance:
    """Each kind of reading comes from the round of `scores` or else its own earliest."""
    found = rounds_of(readings, scores)
    helped_round, alone_round = (_round_of(found, kind, scores) for kind in (True, False))
    if helped_round is None:
        return Assistance(pd.DataFrame(columns=_COLUMNS), note="No reading is marked as assisted.")
    helped = rescore(readings, scores, helped_round, True, stage(progress, 0, 3))
    table = helped.raters.rename(columns={"mf1": "assisted_mf1"}).assign(unassisted_mf1=nan)
    alone_kappa, note = nan, "There are no unassisted readings to compare with."
    if alone_round is not None:
        alone = rescore(readings, scores, alone_round, False, stage(progress, 1, 3))
        table["unassisted_mf1"] = table["rater"].map(alone.raters.set_index("rater")["mf1"])
        alone_kappa, note = alone.mean_kappa, ""

    counts = _left_by_rater(readings, helped, stage(progress, 2, 3))
    table[["prefill_errors", *_LEFT]] = counts
    table["left_standing"] = counts[:, 1:].sum(axis=1)
    table["left_share"] = ratio(table["left_standing"], counts[:, 0])
    table = table.astype(dict.fromkeys(["prefill_errors", "left_standing", *_LEFT], "Int64"))
    people = table[(table["kind"] == Kind.PERSON) & (table["patches"] > 0)]
    return Assistance(
        people[_COLUMNS].reset_index(drop=True),
        alone_round,
        helped_round,
        alone_kappa,
        helped.mean_kappa,
        note,
    )


def _round_of(found: list[tuple[int, bool]], assisted: bool, scores: Scores) -> int | None:
    rounds = [round for round, own in found if own == assisted]
    return scores.selection.round if scores.selection.round in rounds else min(rounds, default=None)


def _left_by_rater(readings: ReadingSet, scores: Scores, progress: Progress) -> Floats:
    """By rater: the pre-fill's errors, and those left missed, extra and in conflict."""
    counts = np.zeros((len(scores.rater_names), 4))
    known = np.zeros(len(counts), bool)
    for _, anchor, crowd, reach, places in contests(readings, scores, progress):
        for reading, place in enumerate(range(places.start, places.stop)):
            source = scores.selection.prefills.get(scores.rows[place])
            if source is not None:
                prefill = Crowd.from_set(readings, [source]).marks(0)
                counts[scores.owners[place]] += _left(anchor, prefill, crowd.marks(reading), reach)
                known[scores.owners[place]] = True
    return np.where(known[:, None], counts, nan)


def _left(
    anchor: tuple[Floats, Labels],
    prefill: tuple[Floats, Labels],
    rater: tuple[Floats, Labels],
    reach: Reach,
) -> Ints:
    """An error stands if the rater misses that cell, keeps that extra or keeps that wrong class."""
    before, after = compare(anchor, prefill, reach), compare(anchor, rater, reach)
    missed = (before.anchor_status == MatchStatus.MISSED) & (
        after.anchor_status == MatchStatus.MISSED
    )
    wrong = (before.anchor_status == MatchStatus.CONFLICT) & (
        after.anchor_status == MatchStatus.CONFLICT
    )
    same_class = prefill[1][before.anchor_partner[wrong]] == rater[1][after.anchor_partner[wrong]]
    proposed = Crowd.of([prefill]).where(before.rater_status == MatchStatus.EXTRA)
    added = Crowd.of([rater]).where(after.rater_status == MatchStatus.EXTRA)
    extra = match(proposed.marks(0), added, reach, Rule.ANY_CLASS) >= 0
    errors = np.sum(before.anchor_status != MatchStatus.MATCHED) + len(proposed.xy)
    return np.array([errors, missed.sum(), extra.sum(), same_class.sum()])
