"""Pictures of one rater's typical errors, from as few blind controls as will do."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels
from napari_concord.agreement.matching import MatchStatus, Rule, compare, match
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import Contest, contests
from napari_concord.analyses.base.pictures import WIDTH_UM, CellPictures
from napari_concord.analyses.base.result import Card, Gallery
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import error_words
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted

MOST_NEW_PATCHES = 4  # each one is lost as a blind control
_CARDS_OF_A_KIND = 4
_ENOUGH_OF_A_KIND = 2
_KIND = ["true", "given"]


def error_galleries(
    scored: ScoredReadings, place: int, kinds: pd.DataFrame, exposed: Collection[str]
) -> tuple[list[Gallery], list[str]]:
    """A gallery for each of the `kinds` (true, given, cells), and the patches that they show.

    `place` is the rater's row in the scores.
    """
    readings, scores = scored.readings, scored.scores
    errors = _errors(readings, scores, place, scored.step()).merge(kinds)
    # Where most others side with the rater, the reference is as likely to be wrong.
    clear = errors[errors["support"] >= 0.5]
    with scored.pictures() as pictures:
        clear = clear[clear["patch"].map(pictures.has).astype(bool)]
        return _galleries(readings, scores, _examples(clear, exposed), pictures)


def _errors(readings: ReadingSet, scores: Scores, place: int, progress: Progress) -> pd.DataFrame:
    """Every disagreement: patch, x, y, true, given (as in a confusion table), support, inside."""
    # A label counts all classes, and a confusion table only the scored ones.
    positions = np.append(np.cumsum(scores.scored) - 1, len(scores.class_names))
    parts = []
    for contest in contests(readings, scores, progress):
        found = np.flatnonzero(scores.owners[contest.places] == place)
        if len(found):
            chosen = scores.selection.patches[contest.patch]
            others = chosen.others[chosen.people]
            others = others[others != scores.rows[contest.places][found[0]]]
            own = _on_patch(
                contest, contest.crowd.marks(found[0]), Crowd.from_set(readings, others)
            )
            patch = readings.patches.iloc[contest.patch]
            parts.append(own.assign(patch=patch["name"], inside=_is_inside(own, patch)))
    errors = pd.concat(parts, ignore_index=True)
    return errors.assign(true=positions[errors["true"]], given=positions[errors["given"]])


def _is_inside(errors: pd.DataFrame, patch: pd.Series) -> pd.Series:
    """A cell at the patch's edge makes a poor example: it may be cut off, or belong next door."""
    across = (errors["x"] - patch["x"], patch["x"] + patch["width"] - errors["x"])
    down = (errors["y"] - patch["y"], patch["y"] + patch["height"] - errors["y"])
    room_um = np.fmin(np.fmin(*across) * patch["mpp_x"], np.fmin(*down) * patch["mpp_y"])
    return ~(room_um < WIDTH_UM / 2)


def _on_patch(contest: Contest, own: tuple[Floats, Labels], others: Crowd) -> pd.DataFrame:
    """Support is the share of the other people who side with the reference; -1 is no mark."""
    anchor, reach, result = (
        contest.anchor,
        contest.reach,
        compare(contest.anchor, own, contest.reach),
    )
    wrong, extra = (
        result.anchor_status != MatchStatus.MATCHED,
        result.rater_status == MatchStatus.EXTRA,
    )

    def votes(marks: tuple[Floats, Labels], rule: Rule) -> Ints:
        return np.bincount(match(marks, others, reach, rule) + 1, minlength=len(marks[1]) + 1)[1:]

    siding = [
        votes(anchor, Rule.SAME_CLASS)[wrong],
        others.size - votes(own, Rule.ANY_CLASS)[extra],
    ]
    x, y = np.concatenate([anchor[0][wrong], own[0][extra]]).T
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "true": np.append(anchor[1][wrong], np.full(extra.sum(), -1)),
            "given": np.append(np.append(own[1], -1)[result.anchor_partner[wrong]], own[1][extra]),
            "support": np.concatenate(siding) / others.size if others.size else 1.0,
        }
    )


def _examples(errors: pd.DataFrame, exposed: Collection[str]) -> pd.DataFrame:
    """The clearest cases. A blind patch is given up only while a kind of error lacks examples."""
    errors = errors.sort_values(["patch", "x", "y"])
    errors = errors.sort_values(["inside", "support"], ascending=False, kind="stable")
    patches = set(exposed)
    for _ in range(MOST_NEW_PATCHES):
        free = errors["patch"].isin(patches)
        known = free.groupby([errors[column] for column in _KIND]).transform("sum")
        wanted = errors[~free & (known < _ENOUGH_OF_A_KIND)]
        if wanted.empty:
            break
        best = wanted.groupby(["patch", *_KIND]).head(_ENOUGH_OF_A_KIND)
        patches.add(best.groupby("patch")["support"].sum().idxmax())
    return errors[errors["patch"].isin(patches)].groupby(_KIND).head(_CARDS_OF_A_KIND)


def _galleries(
    readings: ReadingSet, scores: Scores, examples: pd.DataFrame, pictures: CellPictures
) -> tuple[list[Gallery], list[str]]:
    sizes = readings.patches.set_index("name")[["mpp_x", "mpp_y"]]
    names = [*scores.class_names, "no mark"]
    galleries = []
    patches = set()
    commonest = examples.sort_values(["cells", "patch"], ascending=[False, True])
    for (true, given, cells), rows in commonest.groupby(["true", "given", "cells"], sort=False):
        cards = []
        for row in rows.itertuples():
            mpp_x, mpp_y = sizes.loc[row.patch]
            if jpeg := pictures.jpeg(row.patch, (row.x, row.y), (mpp_x, mpp_y)):
                cards.append(Card(jpeg, f"You: {names[given]}", [f"Reference: {names[true]}"]))
                patches.add(row.patch)
        if cards:
            error = error_words(scores.class_names, true, given)
            galleries.append(Gallery(cards, f"{error}: {counted(cells, 'cell')}"))
    return galleries, sorted(patches)
