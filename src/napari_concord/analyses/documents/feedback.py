"""One annotator's feedback sheet. It names nobody else, and no patch."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.measures import number_text
from napari_concord.agreement.mistakes import Mistakes
from napari_concord.agreement.peers import PeerGap, peer_gaps
from napari_concord.agreement.scores import FEW_PATCHES_BELOW, RARE_BELOW, Scores
from napari_concord.analyses import counts
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.pictures import WIDTH_UM
from napari_concord.analyses.base.result import (
    Document,
    Finding,
    Note,
    Part,
    Result,
    Table,
    as_sections,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import error_words, interval, joined
from napari_concord.analyses.classes import confusion_tables
from napari_concord.analyses.documents.error_examples import error_galleries
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.model.words import counted, listed

_KINDS_SHOWN = 4
_CHARTS_SHOWN = 2
_FEWEST_PEERS = 4  # the median of fewer is too close to one colleague's score


def feedback_sheet(
    scored: ScoredReadings, rater: str, exposed: Collection[str]
) -> tuple[Document, list[str]]:
    """The sheet, and the names of the controls that its pictures give away."""
    scores, seed = scored.scores, scored.seed
    place = _place(scores, rater)
    name = scores.rater_names[place]
    mistakes = figures.mistakes(scored)
    own = peer_gaps(scores, pd.Series(dtype=float), seed, scored.step()).get(name)
    own = own if own and own.peers >= _FEWEST_PEERS else None
    kinds = _typical(mistakes, place)
    galleries, patches = error_galleries(scored, place, kinds, exposed)

    summary = [_score(scores, place, own, seed), _habits(mistakes, place, kinds)]
    sections = [Result("Summary", summary), _classes(scores, mistakes, place, own)]
    sections += as_sections([_counts(scored, name)])
    if galleries:
        about = (
            f"The ring marks the cell in question, in a picture {WIDTH_UM:g} µm across. The "
            "reference can be wrong too: if you still disagree, tell the study's lead."
        )
        kind = "control" if patches else "practice"
        secret = f"These pictures reveal {kind} patches. Do not show them to other annotators."
        sections.append(Result("Your typical errors", [about, Note(secret, True), *galleries]))
    chosen = scores.selection
    subtitle = (
        f"Round {chosen.round}{', with a pre-fill' * chosen.assisted}. Your marks are compared "
        f"with the study's reference, within {scores.radius_um:g} µm."
    )
    return Document(f"Feedback for {name}", subtitle, sections), patches


def _place(scores: Scores, rater: str) -> int:
    places = {folded(name): place for place, name in enumerate(scores.rater_names)}
    if scores.anchor is not None and folded(rater) == folded(scores.anchor):
        raise ConcordError(
            f"'{scores.anchor}' is the anchor, and has no score against itself. Choose another "
            "anchor for this sheet, such as 'consensus'."
        )
    if folded(rater) not in places:
        chosen = scores.selection
        raise ConcordError(
            f"'{rater}' has no {'' if chosen.assisted else 'un'}assisted readings in round "
            f"{chosen.round}. Those who have: {listed(scores.rater_names) or 'none'}."
        )
    row = scores.raters.iloc[places[folded(rater)]]
    if np.isnan(row["mf1"]):
        raise ConcordError(f"'{row['rater']}' has no score to give feedback on: {row['note']}.")
    return places[folded(rater)]


def _score(scores: Scores, place: int, own: PeerGap | None, seed: int) -> Finding:
    row, bounds = scores.raters.iloc[place], intervals(scores, seed).iloc[place]
    lines = ["The score is mF1: 1 means the same cells as the reference, with the same classes."]
    if row["patches"] < FEW_PATCHES_BELOW:
        lines.append("That is too few patches for a reliable score.")
    else:
        rough = "about " * bool(bounds["interval_note"])
        span = interval(bounds["low"], bounds["high"])
        lines.append(f"On other patches it would probably lie within {rough}{span} (95% interval).")
    if own:
        lines.append(f"On the same patches, the other annotators' median is {own.peers_mf1:.2f}.")
    if row["rare_classes"] and not np.isnan(row["mf1_without_rare"]):
        lines.append(
            f"The reference has under {RARE_BELOW} cells of {joined(row['rare_classes'])}, so a "
            f"few clicks count for a lot. Without those you score {row['mf1_without_rare']:.2f}."
        )
    if not np.isnan(row["prefill_mf1"]):
        lines.append(f"The pre-fill that you started from scores {row['prefill_mf1']:.2f}.")
    return Finding(f"You score {row['mf1']:.2f} on {counted(row['patches'], 'patch')}.", lines)


def _habits(mistakes: Mistakes, place: int, kinds: pd.DataFrame) -> Finding:
    matched, missed, extra, conflicts = mistakes.raters.iloc[place, 1:]
    if kinds.empty:
        return Finding(f"You agree with the reference on all of {counted(matched, 'cell')}.")
    commonest = joined(
        f"{error_words(mistakes.class_names, true, given)} ({cells:,})"
        for true, given, cells in kinds.itertuples(index=False)
    )
    return Finding(
        f"You agree with the reference on {counted(matched, 'cell')}.",
        [
            f"You missed {missed:,}, marked {extra:,} more, and gave {conflicts:,} another class.",
            f"Most often: {commonest}.",
        ],
    )


def _classes(scores: Scores, mistakes: Mistakes, place: int, own: PeerGap | None) -> Result:
    name = scores.rater_names[place]
    rows = scores.classes[scores.classes["rater"] == name].dropna(subset="f1")
    table = pd.DataFrame(
        {
            "class": rows["class"],
            "the reference's cells": rows["tp"] + rows["fn"],
            "your cells": rows["tp"] + rows["fp"],
            "in agreement": rows["tp"],
            "your F1": rows["f1"],
        }
    )
    if own:
        table["the others' median"] = rows["class"].map(own.peers_class_f1)
    parts: list[Part] = [Table(table), *confusion_tables(mistakes, name, "the reference", "you")]
    return Result("By class", parts, {"classes": rows})


def _counts(scored: ScoredReadings, name: str) -> Result:
    rows, charts = [], []
    for own in counts.worth_showing(counts.agreements(scored)):
        index, scale = own.index, counts.scale_of(own.index)
        for row in own.raters[
            (own.raters["rater"] == name) & (own.raters["units"] > 0)
        ].itertuples():
            notes = [f"consistently {'high' if row.bias > 0 else 'low'}"] * row.biased
            if index.cut_off is not None:
                patches = counted(row.units, "patch")
                notes.append(f"across the cut-off on {row.other_side:,} of {patches}")
            rows.append(
                {"measure": counts.label_of(index), "yours": number_text(index, row.total)}
                | {"the reference's": number_text(index, row.anchor_total)}
                | {"bias for a patch": scale * row.bias}
                | {"limits": interval(scale * row.lower, scale * row.upper), "": "; ".join(notes)}
            )
            charts.append(counts.bland_altman(own, row.Index, alone=True))
    about = (
        "The bias is how far above (or below) the reference you are on an average patch. About 95% "
        "of your differences lie within the limits."
    )
    parts: list[Part] = [Table(pd.DataFrame(rows)), Note(about), *charts[:_CHARTS_SHOWN]]
    return Result("Your counts", parts if rows else [])


def _typical(mistakes: Mistakes, place: int) -> pd.DataFrame:
    """The commonest entries off the diagonal of the confusion table: true, given, cells."""
    table = mistakes.tables[place]
    rows = [
        (true, given, table[true, given]) for true, given in np.argwhere(table) if true != given
    ]
    kinds = pd.DataFrame(rows, columns=["true", "given", "cells"], dtype=int)
    return kinds.nlargest(_KINDS_SHOWN, "cells")
