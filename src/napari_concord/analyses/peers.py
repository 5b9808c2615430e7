"""Who is clearly below the rest, and through which classes and errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from napari_concord.agreement.intervals import APPROXIMATE_BELOW
from napari_concord.agreement.mistakes import Mistakes
from napari_concord.agreement.peers import LEVEL, SMALLEST_GAP, SPREADS, PeerGap, Verdict
from napari_concord.agreement.rounds import rounds_of
from napari_concord.agreement.scores import FEW_PATCHES_BELOW
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import (
    Finding,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import error_words, interval, joined
from napari_concord.model.words import counted

_RATERS_EXPLAINED = 3
_COLUMNS = ["rater", "patches", "mf1", "peers_mf1", "gap_low", "gap_high", "verdict"]
_METHODS = (
    f"A rater with at least {FEW_PATCHES_BELOW} patches was called clearly below the rest if the "
    f"gap to the other people's median on the same patches was at least {SMALLEST_GAP}, with and "
    f"without rare classes; had a {LEVEL:.0%} paired bootstrap interval above zero; exceeded "
    f"{SPREADS} robust standard deviations (from the median absolute deviation) of the others' "
    f"scores; and was at least {SMALLEST_GAP / 2} against the consensus."
)


def _result(scored: ScoredReadings) -> Result:
    rows = pd.DataFrame(
        [
            (own.rater, own.patches, own.mf1, own.peers_mf1, *own.gap_interval, str(own.verdict))
            for own in figures.gaps(scored).values()
        ],
        columns=_COLUMNS,
    )
    low = rows[rows["verdict"] == Verdict.BELOW]
    table = pd.DataFrame(
        {
            "rater": low["rater"],
            "mF1": low["mf1"],
            "the others' median": low["peers_mf1"],
            f"{LEVEL:.0%} interval of the gap": list(
                map(interval, low["gap_low"], low["gap_high"])
            ),
        }
    )
    parts = [Table(table, "Clearly below the others, on the same patches")]
    return Result("Raters", parts, {"peers": rows}, methods=_METHODS)


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    gaps, below = list(figures.gaps(scored).values()), figures.below(scored)
    if not any(own.peers for own in gaps):
        return
    doubts = [
        f"{verdict.capitalize()}: {joined(f'{own.rater} ({own.mf1:.2f})' for own in found)}."
        for verdict in reversed(Verdict)
        if verdict not in (Verdict.LEVEL, Verdict.BELOW)
        if (found := [own for own in gaps if own.verdict is verdict])
    ]
    if all(own.patches < FEW_PATCHES_BELOW for own in gaps):
        need = f"Nobody shares {FEW_PATCHES_BELOW} patches with the anchor; do not rank them yet."
        headline = "There are too few controls to say who is below the rest."
        yield Finding(headline, [need, *doubts], Severity.WARNING)
    elif below:
        yield _clearly_below(scored, [own for own in gaps if own.rater in below], doubts)
    elif wide := [own for own in gaps if own.verdict is Verdict.SPREAD]:
        yield _widely_spread(scored, wide, doubts)
    else:
        level = f"Nobody is {SMALLEST_GAP} or more under the others' median on the same patches."
        yield Finding("Nobody is clearly below the rest.", doubts or [level])


def _widely_spread(scored: ScoredReadings, low: list[PeerGap], doubts: list[str]) -> Finding:
    mf1, verb = figures.people(scored)["mf1"], "is" if len(low) == 1 else "are"
    spread = (
        "The scores are spread too widely for anyone to be an outlier: the middle half runs "
        f"from {mf1.quantile(0.25):.2f} to {mf1.quantile(0.75):.2f}."
    )
    return Finding(
        f"Nobody is clearly below the rest, but {counted(len(low), 'rater')} {verb} reliably "
        "under the median.",
        [spread, *doubts, f"The lowest: {_gap(low[0], figures.mistakes(scored))}"],
        Severity.WARNING,
        low[0].rater,
    )


def _clearly_below(scored: ScoredReadings, low: list[PeerGap], doubts: list[str]) -> Finding:
    named = joined(f"{own.rater} (mF1 {own.mf1:.2f})" for own in low)
    evidence = [_gap(own, figures.mistakes(scored)) for own in low[:_RATERS_EXPLAINED]]
    if len(low) > _RATERS_EXPLAINED:
        evidence.insert(0, f"They are {named}; the table of raters marks them all. The lowest:")
        named = f"{len(low):,} raters"
    if any(own.patches < APPROXIMATE_BELOW for own in low):
        evidence.append(f"Intervals from under {APPROXIMATE_BELOW} patches are approximate.")
    verb, when = "is" if len(low) == 1 else "are", ""
    if any(assisted for _, assisted in rounds_of(scored.readings, scored.scores)):
        when = " when assisted" if scored.scores.selection.assisted else " when unassisted"
    headline = f"{named} {verb} clearly below the rest{when}."
    return Finding(headline, [*evidence, *doubts], Severity.ALERT, low[0].rater)


def _gap(own: PeerGap, mistakes: Mistakes) -> str:
    others = "the other rater" if own.peers == 1 else f"the median of the {own.peers} others"
    text = (
        f"{own.rater} scores {own.mf1:.2f} where {others} is at {own.peers_mf1:.2f} on the same "
        f"{own.patches:,} patches ({LEVEL:.0%} interval of the gap: {interval(*own.gap_interval)})"
    )
    if not np.isnan(own.consensus).any():
        text += ", and {:.2f} where they reach {:.2f} against the consensus".format(*own.consensus)
    return f"{text}. {_cause(own, mistakes)}"


def _cause(own: PeerGap, mistakes: Mistakes) -> str:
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


ANALYSIS = Analysis(_result, _findings, position=15)
