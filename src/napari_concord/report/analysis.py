"""Every figure that the report states, computed once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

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
from napari_concord.agreement.stages import stage
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.report.contested import split_cells
from napari_concord.report.standing import Standing, Verdict, standings

_STEPS = 10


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
    adjudicated: Mapping[str, bool]  # by patch name: whether no reading has come in since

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
    def split(self) -> pd.DataFrame:
        return split_cells(self.cells)

    @cached_property
    def patches(self) -> pd.DataFrame:
        """The compared rows of `Scores.patches`, with split_cells and adjudication."""
        table = self.scores.patches[self.scores.patches["compared"] > 0]
        split = self.split["patch"].value_counts().reindex(table.index, fill_value=0)
        done = {True: "done", False: "out of date"}
        states = [
            done[self.adjudicated[name]] if name in self.adjudicated else "needed" if count else ""
            for name, count in zip(table["patch"], split, strict=True)
        ]
        return table.assign(split_cells=split, adjudication=states)


def analyse(
    readings: ReadingSet,
    scores: Scores,
    adjudicated: Mapping[str, bool],
    seed: int,
    progress: Progress,
) -> Analysis:
    """Run every analysis on the readings that `scores` chose."""
    steps = (stage(progress, number, _STEPS) for number in range(_STEPS))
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
        adjudicated=adjudicated,
    )


def _second_opinion(scores: Scores, check: AnchorCheck) -> pd.Series:
    """Scores against the consensus, unless that is the anchor already."""
    voted = check.raters.set_index("rater")["consensus_mf1"]
    return voted.iloc[:0] if scores.selection.by_consensus else voted
