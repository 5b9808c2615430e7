"""Scores and their analyses, as DataFrames."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from napari_concord.agreement.anchor_check import check_anchor
from napari_concord.agreement.assistance import compare_assistance
from napari_concord.agreement.drift import drift
from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.mistakes import Mistakes, split_mistakes
from napari_concord.agreement.pairs import all_pairs, intra_rater
from napari_concord.agreement.rounds import compare_rounds
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import patch_cells, with_kappa_all
from napari_concord.agreement.sensitivity import chance_levels, radius_curve
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study import Source, internal_source
from napari_concord.formats import ReadOptions
from napari_concord.store.sources import Loaded, load_readings
from napari_concord.store.terms import Terms, scored


def score(
    source: Source,
    *,
    mpp: float | None = None,
    anchor: str | None = None,
    radius_um: float | None = None,
    round: int | None = None,
    assisted: bool | None = None,
    quorum: float | None = None,
    classes: Names | None = None,
    class_map: Mapping[str, str] | None = None,
    models: Names = (),
    seed: int = 0,
) -> "Agreement":
    """Score a study, files of points or a points table against one rater, or "consensus".

    What is left out comes from the study or, failing that, from the method's defaults.
    `classes` are those to score, after `class_map` has merged some. `models` names the raters to
    keep out of kappas and votes.
    """
    loaded = load_readings(internal_source(source), read_options(mpp))
    terms = Terms(
        *(anchor, radius_um, round, assisted, quorum),
        *(None if classes is None else name_list(classes), class_map or {}, name_list(models)),
    )
    return Agreement(loaded, terms, seed)


def read_options(mpp: float | None) -> ReadOptions:
    return ReadOptions(mpp=mpp, rater_from_file_name=True)


class Agreement:
    """What `score` returns. Each table is computed when asked for; an undefined figure is NaN.

    Where an analysis has a verdict, or a reason to be empty, it is in the table's `attrs["note"]`.
    """

    def __init__(self, loaded: Loaded, terms: Terms, seed: int) -> None:
        self._readings, self._scores = scored(loaded, terms)
        self._notices, self._seed = loaded.notices, seed

    def __repr__(self) -> str:
        return "\n".join([repr(self._scores), *(f"Note: {each}" for each in self.notices)])

    @property
    def anchor(self) -> str | None:
        """Whom the others are scored against; None if nobody has finished a patch."""
        return self._scores.anchor

    @property
    def radius_um(self) -> float:
        """The match radius."""
        return self._scores.radius_um

    @property
    def notices(self) -> list[str]:
        """What a reader must know before trusting the scores."""
        return [*self._notices, *self._scores.notices]

    @property
    def raters(self) -> pd.DataFrame:
        """Each rater's mF1, with its 95% interval and their missed, extra and conflicting cells."""
        table = self._scores.raters.drop(columns="provisional")
        for more in (intervals(self._scores, self._seed), self._mistakes.raters):
            table = table.join(more.drop(columns="rater"))
        return table

    @property
    def classes(self) -> pd.DataFrame:
        """TP, FP, FN and F1 for each rater and scored class."""
        return self._scores.classes.copy()

    @property
    def patches(self) -> pd.DataFrame:
        """Pooled F1, both kappas and observed agreement for each patch, worst first."""
        return self._with_crowd.patches.reset_index(drop=True)

    @property
    def mean_kappa(self) -> float:
        """Fleiss' kappa on the anchor's cells, averaged over the patches where it is defined."""
        return self._scores.mean_kappa

    @property
    def alpha(self) -> float:
        """Krippendorff's nominal alpha on all marked cells."""
        return self._with_crowd.alpha

    def chance_levels(self) -> pd.DataFrame:
        """Each rater's mF1 beside what they would score with every point moved by two radii."""
        levels = chance_levels(self._readings, self._scores)
        return self._scores.raters[["rater", "mf1"]].assign(chance_mf1=levels.to_numpy())

    def radius_curve(self) -> pd.DataFrame:
        """Each rater's mF1 at match radii from 2 to 15 µm."""
        curve = radius_curve(self._readings, self._scores).reset_index(names="rater")
        return curve.melt("rater", var_name="radius_um", value_name="mf1").infer_objects()

    def anchor_check(self) -> pd.DataFrame:
        """Everyone against the consensus, and how the ranking would move with them as anchor."""
        check = check_anchor(self._readings, self._scores, self._seed)
        return _noted(check.raters, check.finding)

    def drift(self) -> pd.DataFrame:
        """Each rater's later half of the controls against the earlier."""
        found = drift(self._scores, self._seed)
        return _noted(found.trends, found.note)

    def pairs(self) -> pd.DataFrame:
        """Agreement on detection and on labels for each pair of raters, with no anchor."""
        found = all_pairs(self._readings, self._scores)
        return _noted(found.table, found.note)

    def rounds(self) -> pd.DataFrame:
        """The median mF1 and mean kappa of each round."""
        found = compare_rounds(self._readings, self._scores)
        return _noted(found.table, found.note)

    def intra_rater(self) -> pd.DataFrame:
        """Each person against themselves, on the patches that they read twice."""
        return intra_rater(self._readings, self.radius_um)

    def assistance(self) -> pd.DataFrame:
        """Assisted against unassisted mF1, and the pre-fill's errors that each rater left."""
        found = compare_assistance(self._readings, self._scores)
        return _noted(found.raters, found.note)

    @cached_property
    def _mistakes(self) -> Mistakes:
        return split_mistakes(self._readings, self._scores)

    @cached_property
    def _with_crowd(self) -> Scores:
        return with_kappa_all(self._scores, patch_cells(self._readings, self._scores))


def _noted(table: pd.DataFrame, note: str) -> pd.DataFrame:
    table.attrs["note"] = note
    return table
