"""The figures that several analyses need, each computed once."""

import pandas as pd

from napari_concord.agreement.anchor_check import ConsensusCheck, check_against_consensus
from napari_concord.agreement.cells import Cells
from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.mistakes import Mistakes, split_mistakes
from napari_concord.agreement.pairs import Pairs, all_pairs
from napari_concord.agreement.peers import PeerGap, Verdict, peer_gaps
from napari_concord.agreement.rounds import Rounds, compare_rounds
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import patch_cells, with_kappa_all
from napari_concord.agreement.sensitivity import chance_levels
from napari_concord.analyses.base.scored import PANEL, ScoredReadings, once
from napari_concord.model.entities import Kind


@once
def cells(scored: ScoredReadings) -> dict[int, Cells]:
    """By patch, the people's points grouped into cells."""
    return patch_cells(scored.readings, scored.scores, scored.step())


@once
def crowd_scores(scored: ScoredReadings) -> Scores:
    """The scores, with `kappa_all` and `alpha`."""
    return scored.scores if scored.skips_cells else with_kappa_all(scored.scores, cells(scored))


@once
def mistakes(scored: ScoredReadings) -> Mistakes:
    return split_mistakes(scored.readings, scored.scores, scored.step())


@once
def chance(scored: ScoredReadings) -> pd.Series:
    return chance_levels(scored.readings, scored.scores, scored.step())


@once
def full_consensus_check(scored: ScoredReadings) -> ConsensusCheck:
    known = None if scored.scores.selection.by_consensus else cells(scored)
    return check_against_consensus(
        scored.readings, scored.scores, scored.seed, scored.step(), known
    )


@once
def consensus_check(scored: ScoredReadings) -> ConsensusCheck:
    """For the findings. Of a crowd, a panel votes on each patch."""
    if not scored.is_crowd:
        return full_consensus_check(scored)
    job = scored.readings, scored.scores, scored.seed, scored.step()
    return check_against_consensus(*job, panel=PANEL)


@once
def gaps(scored: ScoredReadings) -> dict[str, PeerGap]:
    """Each scored person beside the others, lowest first."""
    voted = consensus_check(scored).raters.set_index("rater")["consensus_mf1"]
    # The consensus is no second opinion where it is the anchor already.
    second_opinion = voted.iloc[:0] if scored.scores.selection.by_consensus else voted
    return peer_gaps(scored.scores, second_opinion, scored.seed, scored.step())


def below(scored: ScoredReadings) -> list[str]:
    """The people who are clearly below the rest, lowest first."""
    return [name for name, own in gaps(scored).items() if own.verdict is Verdict.BELOW]


@once
def pairs(scored: ScoredReadings) -> Pairs:
    return all_pairs(scored.readings, scored.scores, scored.step())


@once
def rounds(scored: ScoredReadings) -> Rounds:
    known = pairs(scored)
    return compare_rounds(scored.readings, scored.scores, known, scored.step())


@once
def rater_details(scored: ScoredReadings) -> pd.DataFrame:
    """`Scores.raters`, in its order, with each rater's interval and errors."""
    more = (intervals(scored.scores, scored.seed), mistakes(scored).raters)
    return scored.scores.raters.join([each.drop(columns="rater") for each in more])


def ranked(scored: ScoredReadings) -> pd.DataFrame:
    """`Scores.raters`, best first."""
    return scored.scores.raters.sort_values("mf1", ascending=False, kind="stable")


def people(scored: ScoredReadings) -> pd.DataFrame:
    """The rows of `ranked` for the people who have a conformity."""
    raters = ranked(scored)
    return raters[(raters["kind"] == Kind.PERSON) & raters["mf1"].notna()]


def compared_patches(scores: Scores) -> pd.DataFrame:
    """The rows of `Scores.patches` on which anyone was scored."""
    return scores.patches[scores.patches["compared"] > 0]
