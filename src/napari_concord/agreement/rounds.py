"""Agreement round by round, with assisted and unassisted readings kept apart."""

from dataclasses import dataclass

import pandas as pd

from napari_concord.agreement.pairs import (
    HUMAN_HUMAN,
    HUMAN_MODEL,
    Pairs,
    compare_pairs,
    round_pairs,
)
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import rescore
from napari_concord.agreement.selection import first_readings
from napari_concord.agreement.summary import PAIRS_CAVEAT, Anova
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, stage, weighted
from napari_concord.model.reading_set import ReadingSet

_COLUMNS = ["name", "round", "assisted", "people", "patches", "median_mf1", "mean_kappa"]


@dataclass(frozen=True)
class Rounds:
    """A round with both assisted and unassisted readings appears twice.

    - `table`: name (such as "round 2, assisted"), round, assisted, people and patches (scored
      against the anchor), median_mf1 (of those people), mean_kappa.
    - `raters`: rater, name (of the round), patches, mf1.
    - `pairs`: for each of `pairs.MEASURES`, the human–human pairs grouped by round.
    - `models`: by the name of each round that has human–model pairs, `Pairs.by_kind`.
    """

    table: pd.DataFrame
    raters: pd.DataFrame
    pairs: dict[str, Anova]
    models: dict[str, dict[str, Anova]]
    note: str


def compare_rounds(
    readings: ReadingSet,
    scores: Scores,
    known: Pairs | None = None,
    progress: Progress = no_progress,
) -> Rounds:
    """Every round against the anchor of `scores`. `known` spares one round's matching of pairs."""
    found = rounds_of(readings, scores)
    scoring, matching = weighted(progress, 1, 4)
    table, raters = scores_by_round(readings, scores, found, scoring)
    pairs, models = {}, {}
    for number, (name, (round, assisted)) in enumerate(zip(table["name"], found, strict=True)):
        matched = known
        if matched is None or (matched.round, matched.assisted) != (round, assisted):
            step = stage(matching, number, len(found))
            matched = round_pairs(readings, round, assisted, scores.radius_um, step)
        pairs[name] = matched.of_kind(HUMAN_HUMAN)
        if len(matched.of_kind(HUMAN_MODEL)):
            models[name] = matched.by_kind()
    note = PAIRS_CAVEAT if len(found) > 1 else "There is no second round to compare with."
    return Rounds(table, raters, compare_pairs(pairs), models, note)


def scores_by_round(
    readings: ReadingSet, scores: Scores, wanted: list[tuple[int, bool]], progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Rounds.table` and `Rounds.raters`, for each (round, assisted) that is wanted."""
    rows, raters = [], []
    for number, (round, assisted) in enumerate(wanted):
        name = f"round {round}, assisted" if assisted else f"round {round}"
        own = rescore(readings, scores, round, assisted, stage(progress, number, len(wanted)))
        scored = own.raters[own.raters["patches"] > 0]
        people = scored["mf1"][scored["kind"] == Kind.PERSON]
        patches = int((own.patches["compared"] > 0).sum())
        rows.append((name, round, assisted, len(people), patches, people.median(), own.mean_kappa))
        raters += [(row.rater, name, row.patches, row.mf1) for row in scored.itertuples()]
    by_rater = pd.DataFrame(raters, columns=["rater", "name", "patches", "mf1"])
    return pd.DataFrame(rows, columns=_COLUMNS), by_rater


def rounds_of(readings: ReadingSet, scores: Scores) -> list[tuple[int, bool]]:
    """Each (round, assisted) in which a person besides the anchor finished a control."""
    firsts = first_readings(readings)
    others = firsts["rater"] != scores.selection.anchor_rater
    own = firsts[firsts["person"] & firsts["control"] & others]
    return sorted(set(zip(own["round"].tolist(), own["assisted"].tolist(), strict=True)))
