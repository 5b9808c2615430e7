"""Agreement within each pair of raters, with no anchor: on finding cells, and on naming them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import (
    cohen_kappa,
    concordance,
    counts_of,
    mean_f1,
    ratio,
)
from napari_concord.agreement.crowd import Crowd, Floats, Ints, patch_reaches
from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.agreement.mistakes import confusion_frame
from napari_concord.agreement.pair_tables import pair_tables
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.selection import first_readings
from napari_concord.agreement.summary import PAIRS_CAVEAT, Anova, anova
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reading_set import ReadingSet

MEASURES = ("detection_concordance", "detection_f1", "label_concordance", "label_kappa")
HUMAN_HUMAN, HUMAN_MODEL, MODEL_MODEL = _KINDS = ("human–human", "human–model", "model–model")


@dataclass(frozen=True)
class Pairs:
    """`table` has a row for each pair with a patch in common.

    Columns: first, second, kind (such as "human–model"), patches, matched, and `MEASURES`.
    """

    round: int
    assisted: bool
    rater_names: list[str]
    class_names: list[str]
    table: pd.DataFrame
    tables: Ints = field(repr=False)  # as in `PairTables.confusion`

    @property
    def note(self) -> str:
        """Why there are no pairs, or ""."""
        return "" if len(self.table) else "No two raters finished the same patch in this round."

    def matrix(self, measure: str) -> pd.DataFrame:
        """One of `MEASURES`, rater by rater; undefined on the diagonal and without overlap."""
        return pd.DataFrame(measures(self.tables)[measure], self.rater_names, self.rater_names)

    def confusion(self, first: str, second: str) -> pd.DataFrame:
        """The first's classes in rows and the second's in columns, with "not marked" last."""
        table = self.tables[self.rater_names.index(first), self.rater_names.index(second)]
        return confusion_frame(table, self.class_names)

    def of_kind(self, kind: str) -> pd.DataFrame:
        """The rows of `table` for one kind of pair."""
        return self.table[self.table["kind"] == kind]

    def by_kind(self) -> dict[str, Anova]:
        """For each measure, human–human against human–model pairs."""
        groups = {kind: self.of_kind(kind) for kind in (HUMAN_HUMAN, HUMAN_MODEL)}
        return compare_pairs(groups)

    def to_dict(self) -> dict[str, Any]:
        """As plain values. A pair's `confusion` has the first's classes in rows."""
        rows = json_value(self.table)
        place = {name: position for position, name in enumerate(self.rater_names)}
        for row in rows:
            row["confusion"] = self.tables[place[row["first"]], place[row["second"]]].tolist()
        return {
            "classes": self.class_names,
            "pairs": rows,
            "by_kind": json_value(self.by_kind()),
            "note": self.note or PAIRS_CAVEAT,
        }


def compare_pairs(groups: dict[str, pd.DataFrame]) -> dict[str, Anova]:
    """For each measure, mean ± SD and an ANOVA over these groups of pairs."""
    return {
        measure: anova({name: pairs[measure] for name, pairs in groups.items()})
        for measure in MEASURES
    }


def measures(tables: Ints) -> dict[str, Floats]:
    """`MEASURES` from confusion tables, whose last entry counts the patches both left empty."""
    both, empty = tables[..., :-1, :-1], tables[..., -1, -1]
    matched, items = both.sum(axis=(-2, -1)), tables.sum(axis=(-2, -1))
    values = (
        ratio(matched + empty, items),
        ratio(2 * matched, matched + items - empty),
        concordance(both),
        cohen_kappa(both),
    )
    return dict(zip(MEASURES, values, strict=True))


def all_pairs(readings: ReadingSet, scores: Scores, progress: Progress = no_progress) -> Pairs:
    """The pairs of the round, radius and kind of reading that `scores` has."""
    chosen = scores.selection
    return round_pairs(readings, chosen.round, chosen.assisted, scores.radius_um, progress)


def round_pairs(
    readings: ReadingSet, round: int, assisted: bool, radius_um: float, progress: Progress
) -> Pairs:
    """Every pair of people and models, on all the patches that both finished in one round."""
    firsts = first_readings(readings)
    is_model = (readings.raters["kind"] == Kind.MODEL).to_numpy(bool)
    wanted = (firsts["person"] & (firsts["assisted"] == assisted)) | is_model[firsts["rater"]]
    chosen = firsts[wanted & (firsts["round"] == round)].drop_duplicates(["patch", "rater"])
    raters, patches, tables = pair_tables(
        readings, chosen.index.to_numpy(np.int64), radius_um, Rule.ANY_CLASS, progress
    )
    names, models = readings.raters["name"].to_numpy()[raters], is_model[raters].astype(int)
    first, second = np.nonzero(np.triu(patches))
    table = pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "kind": np.array(_KINDS)[models[first] + models[second]],
            "patches": patches[first, second],
            "matched": tables[first, second, :-1, :-1].sum(axis=(1, 2)),
            **measures(tables[first, second]),
        }
    )
    classes = list(readings.classes["name"][readings.classes["scored"].to_numpy(bool)])
    return Pairs(round, assisted, list(names), classes, table, tables)


def intra_rater(
    readings: ReadingSet, radius_um: float, progress: Progress = no_progress
) -> pd.DataFrame:
    """Each person against themselves, on the patches that they read more than once.

    A reading is compared with that person's next one of the patch, a repeat or a later round,
    unless only one of the two was assisted. Columns: rater, repeats, mf1, and `MEASURES`.
    """
    own = readings.readings.assign(row=range(len(readings.readings)))[readings.by_person()]
    own = own.sort_values(["round", "repeat"])
    own = own.assign(
        next=own.groupby(["rater", "patch", "assisted"])["row"].shift(-1, fill_value=-1)
    )
    repeats = own.loc[own["next"] >= 0, ["rater", "patch", "row", "next"]].to_numpy(np.int64)
    raters, owners = np.unique(repeats[:, 0], return_inverse=True)
    classes, reaches = len(readings.classes), patch_reaches(readings, radius_um)

    blind, by_class = np.zeros((2, len(raters), classes + 1, classes + 1), np.int64)
    for (_, patch, *rows), owner in zip(tracked(repeats, progress), owners, strict=True):
        both = Crowd.from_set(readings, rows)
        for rule, tables in ((Rule.ANY_CLASS, blind), (Rule.SAME_CLASS, by_class)):
            tables[owner] += confusions(
                both.marks(0), both.after(0), reaches[patch], rule, classes
            )[0]
        blind[owner, -1, -1] += not len(both.xy)
    return pd.DataFrame(
        {
            "rater": readings.raters["name"].to_numpy()[raters],
            "repeats": np.bincount(owners),
            "mf1": mean_f1(counts_of(by_class)),
            **measures(blind),
        }
    )
