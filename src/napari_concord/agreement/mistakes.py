"""Each rater's disagreements with the anchor, split into missed, extra and class conflicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet

NOT_MARKED = "not marked"


@dataclass(frozen=True)
class Mistakes:
    """`tables` holds counts by [rater, anchor's class, rater's class], with "not marked" last."""

    rater_names: list[str]
    class_names: list[str]
    tables: Ints
    people: Sequence[int] = ()  # whom "everyone" means, unless only models were scored

    @property
    def raters(self) -> pd.DataFrame:
        """In the order of the scores. Columns: rater, matched, missed, extra, conflicts."""
        both = self.tables[:, :-1, :-1]
        matched = np.trace(both, axis1=1, axis2=2)
        return pd.DataFrame(
            {
                "rater": self.rater_names,
                "matched": matched,
                "missed": self.tables[:, :, -1].sum(axis=1),
                "extra": self.tables[:, -1].sum(axis=1),
                "conflicts": both.sum(axis=(1, 2)) - matched,
            }
        )

    def confusion(self, rater: str | None = None) -> pd.DataFrame:
        """The anchor's classes in rows, and one rater's or everyone's in columns."""
        return confusion_frame(self._table(rater), self.class_names)

    def confused(self, rater: str | None = None) -> pd.DataFrame:
        """The class conflicts of one rater or of everyone, the most frequent first.

        Columns: anchor_class, rater_class, cells, and share (of the anchor's cells of its class).
        """
        table, names = self._table(rater), self.class_names
        rows = [
            (names[true], names[given], table[true, given], table[true, given] / table[true].sum())
            for true, given in np.argwhere(table[:-1, :-1])
            if true != given
        ]
        frame = pd.DataFrame(rows, columns=["anchor_class", "rater_class", "cells", "share"])
        return frame.sort_values("cells", ascending=False, kind="stable", ignore_index=True)

    def _table(self, rater: str | None) -> Ints:
        if rater is None:
            return (self.tables[list(self.people)] if self.people else self.tables).sum(axis=0)
        return self.tables[self.rater_names.index(rater)]


def split_mistakes(
    readings: ReadingSet, scores: Scores, progress: Progress = no_progress
) -> Mistakes:
    """Count what the overlay shows, over all the scored readings."""
    classes = len(readings.classes)
    tables = np.zeros((len(scores.rater_names), classes + 1, classes + 1), np.int64)
    for _, anchor, crowd, reach, places in contests(readings, scores, progress):
        table = confusions(anchor, crowd, reach, Rule.SAME_CLASS_FIRST, classes)
        tables[scores.owners[places]] += table
    kept = np.append(scores.scored, True)
    people = np.flatnonzero(scores.raters["kind"] == Kind.PERSON).tolist()
    return Mistakes(scores.rater_names, scores.class_names, tables[:, kept][:, :, kept], people)


def confusion_frame(table: Ints, class_names: list[str]) -> pd.DataFrame:
    """One confusion table with its rows and columns named."""
    names = [*class_names, NOT_MARKED]
    return pd.DataFrame(table, names, names)
