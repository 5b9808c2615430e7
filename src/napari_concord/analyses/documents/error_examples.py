"""Pictures of one rater's typical errors, from practice, and as few blind controls as will do."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Reach, patch_reaches
from napari_concord.agreement.matching import MatchStatus, Rule, compare, match
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import contests
from napari_concord.analyses.base.pictures import WIDTH_UM, CellPictures
from napari_concord.analyses.base.result import Card, Gallery
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import error_words
from napari_concord.campaign.exam_scores import references
from napari_concord.campaign.practice import first_tries
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted
from napari_concord.store.indexing import reading_set_of
from napari_concord.store.qualification import qualification_of

MOST_NEW_PATCHES = 4  # each one is lost as a blind control
_CARDS_OF_A_KIND = 4
_ENOUGH_OF_A_KIND = 2
_KIND = ["true", "given"]

Marks = tuple[Floats, Labels]


def error_galleries(
    scored: ScoredReadings, place: int, kinds: pd.DataFrame, exposed: Collection[str]
) -> tuple[list[Gallery], list[str]]:
    """A gallery for each of the `kinds` (true, given, cells), and the controls that they give away.

    `place` is the rater's row in the scores.
    """
    readings, scores = scored.readings, scored.scores
    for_practice, practised = _practice(scored, place)
    errors = pd.concat([*practised, _errors(readings, scores, place, scored.step())]).merge(kinds)
    known = {name for own in practised for name in own["patch"]}
    # Where most others side with the rater, the reference is as likely to be wrong.
    clear = errors[errors["support"] >= 0.5]
    with scored.pictures() as pictures:
        clear = clear[clear["patch"].map(pictures.has).astype(bool)]
        examples = _examples(clear, {*exposed, *for_practice})
        galleries, shown = _galleries(readings, scores, examples, pictures)
    return galleries, [name for name in shown if name not in known]


def _practice(scored: ScoredReadings, place: int) -> tuple[set[str], list[pd.DataFrame]]:
    """The names of the practice patches, and the rater's errors on each that they practised on."""
    scores = scored.unmasked or scored.scores
    with scored.open_study() as study:
        if study is None or (rules := qualification_of(study)) is None:
            return set(), []
        names = {patch.name for patch in study.patches() if patch.id in rules.practice_ids}
        if scores.anchor != study.anchor_name():
            return names, []
        known, own = (
            references(study),
            first_tries(study, study.rater(scores.rater_names[place]).id),
        )
        pairs = [(known[each.patch_id], each) for each in own if each.patch_id in known]
        loaded = reading_set_of(study, [each for pair in pairs for each in pair]) if pairs else None
    if loaded is None or len(loaded.readings) < 2 * len(pairs):  # none, or some are damaged
        return names, []
    # As positions among the scored classes, which the lead may have chosen for this sheet.
    positions = pd.Index(scores.class_names).get_indexer(loaded.classes["name"]).astype(np.int32)

    def marks(row: int) -> Marks:
        xy, labels = loaded.points(row)
        return xy[positions[labels] >= 0], positions[labels][positions[labels] >= 0]

    reaches, parts = patch_reaches(loaded, scores.radius_um), []
    for row in range(0, len(loaded.readings), 2):
        number = loaded.readings["patch"].iat[row]
        found = _on_patch(marks(row), marks(row + 1), Crowd.of([]), reaches[number])
        found[_KIND] = found[_KIND].replace(-1, len(scores.class_names))
        patch = loaded.patches.iloc[number]
        parts.append(found.assign(patch=patch["name"], inside=_is_inside(found, patch)))
    return names | {name for own in parts for name in own["patch"]}, parts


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
            marks, crowd = contest.crowd.marks(found[0]), Crowd.from_set(readings, others)
            own = _on_patch(contest.anchor, marks, crowd, contest.reach)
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


def _on_patch(anchor: Marks, own: Marks, others: Crowd, reach: Reach) -> pd.DataFrame:
    """Support is the share of the other people who side with the reference; -1 is no mark."""
    result = compare(anchor, own, reach)
    wrong, extra = (
        result.anchor_status != MatchStatus.MATCHED,
        result.rater_status == MatchStatus.EXTRA,
    )

    def votes(marks: Marks, rule: Rule) -> Ints:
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
