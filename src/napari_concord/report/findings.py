"""The report's conclusions in plain words, each with the evidence that it rests on."""

from math import isnan

import numpy as np
import pandas as pd

from napari_concord.adjudication.progress import AdjudicationState
from napari_concord.agreement.intervals import APPROXIMATE_BELOW
from napari_concord.agreement.mistakes import Mistakes
from napari_concord.agreement.scores import FEW_PATCHES_BELOW
from napari_concord.model.entities import Kind
from napari_concord.model.words import counted
from napari_concord.report.analysis import Analysis
from napari_concord.report.changes import assistance_finding, drift_finding, rounds_finding
from napari_concord.report.page import Finding, shown
from napari_concord.report.standing import LEVEL, SMALLEST_GAP, Standing, Verdict
from napari_concord.report.words import error_words, interval, joined, percent

_RATERS_EXPLAINED = 3
_CONFUSIONS_SHOWN = 3
_FEWEST_CONFUSED = 5
_PATCHES_NAMED = 3
_STEADY_RANKING = 0.5
_DOUBTS = {"split_cells": "are split on {}", "outvoted": "outvote the anchor on {}"}


def findings(analysis: Analysis) -> list[Finding]:
    """A doubtful anchor comes first, since it puts the rest in doubt."""
    if not analysis.is_scored:
        return [Finding("There is nothing to score yet.", analysis.scores.notices[:1], alert=True)]
    anchor = _anchor(analysis)
    steps = (_overall, _below, _confused, _adjudication)
    changes = (assistance_finding, rounds_finding, drift_finding)
    found = [finding for step in (*steps, *changes) if (finding := step(analysis))]
    return [anchor, *found] if analysis.anchor_check.suspect else [*found, anchor]


def _anchor_words(analysis: Analysis) -> str:
    scores = analysis.scores
    return "the consensus" if scores.selection.by_consensus else f"the anchor, {scores.anchor}"


def _overall(analysis: Analysis) -> Finding:
    people, scores = analysis.people, analysis.scores
    raters = people if len(people) else analysis.raters.dropna(subset="mf1")
    mf1, patches = raters["mf1"], counted(len(analysis.patches), "patch")
    if len(raters) == 1:
        headline = f"{raters['rater'].iloc[0]} scores {mf1.iloc[0]:.2f}"
    else:
        headline = (
            f"{len(raters):,} raters score from {mf1.min():.2f} to {mf1.max():.2f}, with a "
            f"median of {mf1.median():.2f},"
        )
    observed = percent(analysis.patches["observed_agreement"].mean())
    kappa = (
        f" The mean kappa is {shown(scores.mean_kappa)}, at an observed agreement of {observed}."
    )
    kappa *= not isnan(scores.mean_kappa)
    evidence = (
        f"The score is mF1 on {patches}: 1 means the same cells with the same classes, and points "
        f"in the wrong places would reach {shown(raters['chance_mf1'].median())} by chance.{kappa}"
    )
    return Finding(f"{headline} against {_anchor_words(analysis)}.", [evidence, *_limits(raters)])


def _limits(raters: pd.DataFrame) -> list[str]:
    """What must stand beside the headline, for a reader who goes no further."""
    limits, score = [], "score" if len(raters) == 1 else "median"
    without_rare = raters["mf1_without_rare"].median()
    if abs(without_rare - raters["mf1"].median()) >= SMALLEST_GAP:
        rare = joined(sorted({name for own in raters["rare_classes"] for name in own}))
        limits.append(f"Without rare classes ({rare}), the {score} is {without_rare:.2f}.")
    if len(raters) == 1 and raters["patches"].iloc[0] < FEW_PATCHES_BELOW:
        limits.append(f"Under {FEW_PATCHES_BELOW} patches are too few controls to judge anyone by.")
    return limits


def _below(analysis: Analysis) -> Finding | None:
    standings, below = analysis.standings, analysis.below
    if not any(own.peers for own in standings.values()):
        return None
    doubts = [
        f"{verdict.capitalize()}: {joined(f'{own.rater} ({own.mf1:.2f})' for own in found)}."
        for verdict in reversed(Verdict)
        if verdict not in (Verdict.LEVEL, Verdict.BELOW)
        if (found := [own for own in standings.values() if own.verdict is verdict])
    ]
    if all(own.patches < FEW_PATCHES_BELOW for own in standings.values()):
        need = f"Nobody shares {FEW_PATCHES_BELOW} patches with the anchor; do not rank them yet."
        return Finding("There are too few controls to say who is below the rest.", [need, *doubts])
    if not below and (wide := [s for s in standings.values() if s.verdict is Verdict.SPREAD]):
        mf1, verb = analysis.people["mf1"], "is" if len(wide) == 1 else "are"
        spread = (
            "The scores are spread too widely for anyone to be an outlier: the middle half runs "
            f"from {mf1.quantile(0.25):.2f} to {mf1.quantile(0.75):.2f}."
        )
        return Finding(
            f"Nobody is clearly below the rest, but {counted(len(wide), 'rater')} {verb} "
            "reliably under the median.",
            [spread, *doubts, f"The lowest: {_gap(wide[0], analysis.mistakes)}"],
        )
    if not below:
        level = f"Nobody is {SMALLEST_GAP} or more under the others' median on the same patches."
        return Finding("Nobody is clearly below the rest.", doubts or [level])

    named = joined(f"{name} (mF1 {standings[name].mf1:.2f})" for name in below)
    evidence = [_gap(standings[name], analysis.mistakes) for name in below[:_RATERS_EXPLAINED]]
    if len(below) > _RATERS_EXPLAINED:
        evidence.insert(0, f"They are {named}; the table of raters marks them all. The lowest:")
        named = f"{len(below):,} raters"
    if any(standings[name].patches < APPROXIMATE_BELOW for name in below):
        evidence.append(f"Intervals from under {APPROXIMATE_BELOW} patches are approximate.")
    verb = "is" if len(below) == 1 else "are"
    helped = analysis.scores.selection.assisted
    when = "" if analysis.assistance.raters.empty else f" when {'' if helped else 'un'}assisted"
    return Finding(
        f"{named} {verb} clearly below the rest{when}.", [*evidence, *doubts], alert=True
    )


def _gap(own: Standing, mistakes: Mistakes) -> str:
    others = "the other rater" if own.peers == 1 else f"the median of the {own.peers} others"
    text = (
        f"{own.rater} scores {own.mf1:.2f} where {others} is at {own.peers_mf1:.2f} on the same "
        f"{own.patches:,} patches ({LEVEL:.0%} interval of the gap: {interval(*own.gap_interval)})"
    )
    if not np.isnan(own.consensus).any():
        text += ", and {:.2f} where they reach {:.2f} against the consensus".format(*own.consensus)
    return f"{text}. {_cause(own, mistakes)}"


def _cause(own: Standing, mistakes: Mistakes) -> str:
    """Which classes and which kind of error make a person's score low."""
    table, weak = mistakes.confusion(own.rater).to_numpy(), own.weak_classes
    sentences = []
    if weak:
        classes = joined(
            f"{name} (F1 {own.class_f1[name]:.2f} against {own.peers_class_f1[name]:.2f})"
            for name in weak
        )
        sentences.append(f"The gap comes mainly from {classes}.")
    wanted = np.array([name in weak or not weak for name in (*mistakes.class_names, None)])
    errors = table * (wanted[:, None] | wanted) * ~np.eye(len(table), dtype=bool)
    if errors.any():
        true, given = np.unravel_index(errors.argmax(), errors.shape)
        error = error_words(mistakes.class_names, int(true), int(given))
        where = " there" if weak else ""
        sentences.append(
            f"The commonest error{where} is {error} ({counted(errors.max(), 'cell')})."
        )
    return " ".join(sentences)


def _confused(analysis: Analysis) -> Finding | None:
    names = analysis.mistakes.class_names
    if len(names) < 2 or analysis.people.empty:
        return None
    raters = list(analysis.people["rater"])
    rows = [analysis.mistakes.rater_names.index(name) for name in raters]
    mistakes = Mistakes(raters, names, analysis.mistakes.tables[rows])
    confused = mistakes.confused()
    frequent = confused[confused["cells"] >= _FEWEST_CONFUSED]
    if frequent.empty:
        total = counted(int(confused["cells"].sum()), "class conflict")
        return Finding("No two classes are often confused.", [f"There are {total} in all."])
    worst = frequent.nlargest(_CONFUSIONS_SHOWN, "share")
    evidence = [
        f"{true} taken for {given}: {percent(share)} of the readings of such cells ({cells:,} "
        f"times){_by_whom(mistakes, names.index(true), names.index(given))}."
        for true, given, cells, share in worst.itertuples(index=False)
    ]
    evidence.append(
        "If a few raters confuse two classes, retrain them. If most do, mend the guideline."
    )
    true, given = worst.iloc[0, :2]
    return Finding(f"The class most often confused is {true}, taken for {given}.", evidence)


def _by_whom(mistakes: Mistakes, true: int, given: int) -> str:
    counts = mistakes.tables[:, true, given]
    if len(counts) < 3:
        return ""
    order, making = np.argsort(-counts, kind="stable"), np.count_nonzero(counts)
    few = order[: np.searchsorted(counts[order].cumsum(), 0.75 * counts.sum()) + 1]
    if len(few) > max(1, len(counts) // 4):
        few = order[:1] if counts.max() > counts.sum() / 2 else order[:0]
    if len(few):
        return f", {counts[few].sum():,} of them by {joined(mistakes.rater_names[r] for r in few)}"
    if making == len(counts):
        return f", by all {making} raters"
    return f", by {making} of the {len(counts)} raters"


def _adjudication(analysis: Analysis) -> Finding | None:
    patches, states = analysis.patches, analysis.patches["adjudication"]
    if not any(own.raters > 1 for own in analysis.cells.values()):
        return None
    waiting, done = (
        patches[~states.isin(["", AdjudicationState.DONE])],
        int((states == AdjudicationState.DONE).sum()),
    )
    progress = [f"Adjudicated and up to date: {counted(done, 'patch')}."] * bool(done)
    if waiting.empty:
        calm = "On the others, the" if done else "The"
        calm += " people are split on no cell, and outvote the anchor on none."
        return Finding("No patch needs adjudication.", progress + [calm] * (done < len(patches)))
    for state, words in (
        (AdjudicationState.STALE, "Read again since"),
        (AdjudicationState.BEGUN, "Still under"),
    ):
        if names := joined(patches["patch"][states == state]):
            progress.append(f"{words} adjudication: {names}.")
    doubts = joined(
        words.format(counted(cells, "cell"))
        for column, words in _DOUBTS.items()
        if (cells := int(waiting[column].sum()))
    )
    first = joined(
        f"{r.patch} (F1 {shown(r.f1)})" for r in waiting.head(_PATCHES_NAMED).itertuples()
    )
    verb = "needs" if len(waiting) == 1 else "need"
    return Finding(
        f"{len(waiting):,} of {counted(len(patches), 'patch')} {verb} adjudication.",
        [
            f"The people {doubts}. " * bool(doubts) + f"Start with the lowest agreement: {first}.",
            *progress,
        ],
    )


def _anchor(analysis: Analysis) -> Finding:
    check, scores = analysis.anchor_check, analysis.scores
    if scores.selection.by_consensus:
        return Finding(
            "The scores are against the consensus, not against one person.",
            ["Each rater is left out of the vote. An error that most raters share goes unseen."],
        )
    evidence = [check.finding]
    if not isnan(check.consensus_spearman):
        evidence.append(
            "The ranking against the consensus has a rank correlation of "
            f"{shown(check.consensus_spearman)} with this one (1 is the same order)."
        )
    if scores.selection.automatic:
        references = scores.raters["rater"][scores.raters["kind"] == Kind.REFERENCE]
        other = f", or choose {joined(references)}" if len(references) else ""
        evidence.append(
            f"It was chosen automatically, for finishing the most controls. Confirm it{other}."
        )
    verdict = {True: "is not sound", False: "appears sound", None: "could not be checked"}
    shaky = check.suspect is False and check.consensus_spearman < _STEADY_RANKING
    doubt = ", but the ranking would change with another" * shaky
    headline = f"The anchor, {scores.anchor}, {verdict[check.suspect]}{doubt}."
    return Finding(headline, evidence, alert=bool(check.suspect))
