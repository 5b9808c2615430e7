"""Every figure that the report states, computed once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from napari_concord.adjudication.progress import AdjudicationState
from napari_concord.agreement.anchor_check import AnchorCheck, check_anchor
from napari_concord.agreement.assistance import Assistance, compare_assistance
from napari_concord.agreement.cells import Cells
from napari_concord.agreement.drift import Drift, drift
from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.mistakes import Mistakes, split_mistakes
from napari_concord.agreement.pairs import Pairs, all_pairs, intra_rater
from napari_concord.agreement.rounds import Rounds, compare_rounds
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import patch_cells, with_kappa_all
from napari_concord.agreement.sensitivity import chance_levels, radius_curve
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.reading_set import ReadingSet
from napari_concord.report.contested import outvoted, split_cells
from napari_concord.report.standing import Standing, Verdict, standings

# For a crowd, the first three steps take nine tenths of the time.
_WEIGHTS = (10, 13, 11, 1, 2, 1, 1, 3, 1, 1)


@dataclass(frozen=True)
class Analysis:
    scores: Scores
    seed: int
    cells: dict[int, Cells]
    mistakes: Mistakes
    chance: pd.Series
    curve: pd.DataFrame
    anchor_check: AnchorCheck
    standings: dict[str, Standing]
    pairs: Pairs
    rounds: Rounds
    intra_rater: pd.DataFrame
    assistance: Assistance
    drift: Drift
    outvoted: Mapping[int, int]  # by patch
    adjudicated: Mapping[str, AdjudicationState]  # by the name of a patch that is begun

    @property
    def is_scored(self) -> bool:
        """Whether anyone has a conformity."""
        return bool(self.scores.raters["mf1"].notna().any())

    @cached_property
    def below(self) -> list[str]:
        """The people who are clearly below the rest, lowest first."""
        return [name for name, own in self.standings.items() if own.verdict is Verdict.BELOW]

    @cached_property
    def raters(self) -> pd.DataFrame:
        """`Scores.raters`, best first, with every other figure that a rater has."""
        voted = self.anchor_check.raters.set_index("rater")["consensus_mf1"]
        table = self.scores.raters.join(intervals(self.scores, self.seed).drop(columns="rater"))
        table = table.join(self.mistakes.raters.drop(columns="rater")).assign(
            chance_mf1=self.chance.to_numpy(),
            consensus_mf1=voted.reindex(table["rater"]).to_numpy(),
            verdict=[
                str(self.standings[name].verdict) if name in self.standings else ""
                for name in table["rater"]
            ],
        )
        return table.sort_values("mf1", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def people(self) -> pd.DataFrame:
        """The rows of `raters` for the people who have a conformity."""
        return self.raters[(self.raters["kind"] == Kind.PERSON) & self.raters["mf1"].notna()]

    @cached_property
    def patches(self) -> pd.DataFrame:
        """The compared rows of `Scores.patches`, with split_cells, outvoted and adjudication.

        The last is a `AdjudicationState`, or "" where nothing is begun and nothing calls for it.
        """
        table = self.scores.patches[self.scores.patches["compared"] > 0]
        table = table.assign(
            split_cells=table.index.map(split_cells(self.cells)),
            outvoted=[self.outvoted.get(patch, 0) for patch in table.index],
        )
        states = [
            str(self.adjudicated.get(name, AdjudicationState.TO_DO if doubts else ""))
            for name, doubts in zip(
                table["patch"], table["split_cells"] + table["outvoted"], strict=True
            )
        ]
        return table.assign(adjudication=states)


def analyse(
    readings: ReadingSet,
    scores: Scores,
    adjudicated: Mapping[str, AdjudicationState],
    seed: int,
    progress: Progress,
) -> Analysis:
    """Run every analysis on the readings that `scores` chose."""
    steps = iter(weighted(progress, *_WEIGHTS))
    cells = patch_cells(readings, scores, next(steps))
    scores = with_kappa_all(scores, cells)
    check = check_anchor(readings, scores, seed, next(steps), cells)
    pairs = all_pairs(readings, scores, next(steps))
    return Analysis(
        scores=scores,
        seed=seed,
        cells=cells,
        mistakes=split_mistakes(readings, scores, next(steps)),
        chance=chance_levels(readings, scores, next(steps)),
        curve=radius_curve(readings, scores, progress=next(steps)),
        anchor_check=check,
        standings=standings(scores, _second_opinion(scores, check), seed, next(steps)),
        pairs=pairs,
        rounds=compare_rounds(readings, scores, pairs, next(steps)),
        intra_rater=intra_rater(readings, scores.radius_um, next(steps)),
        assistance=compare_assistance(readings, scores, next(steps)),
        drift=drift(scores, seed),
        outvoted=outvoted(readings, scores, cells),
        adjudicated=adjudicated,
    )


def _second_opinion(scores: Scores, check: AnchorCheck) -> pd.Series:
    """Scores against the consensus, unless that is the anchor already."""
    voted = check.raters.set_index("rater")["consensus_mf1"]
    return voted.iloc[:0] if scores.selection.by_consensus else voted
