"""The cells on which the people are split, and the patches that hold them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import Cells
from napari_concord.agreement.crowd import Crowd, Mask, patch_reaches
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.agreement.scores import Scores
from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.words import counted
from napari_concord.report.page import Card
from napari_concord.report.pictures import CellPictures

SPLIT_RULE = "the commonest answer (a class, or no mark) leads by at most a third of the people"
_CARDS = 12
_ANSWERS_SHOWN = 4


def split_cells(cells: Mapping[int, Cells]) -> dict[int, int]:
    """By patch, how many cells meet `SPLIT_RULE`."""
    return {patch: int(_is_split(own).sum()) for patch, own in cells.items()}


def outvoted(readings: ReadingSet, scores: Scores, cells: Mapping[int, Cells]) -> dict[int, int]:
    """By patch, the cells on which the people are not split and the anchor differs from them."""
    counts, reaches = {}, patch_reaches(readings, scores.radius_um)
    for patch, own in cells.items():
        row = scores.selection.patches[patch].anchor
        if row < 0 or own.raters < 2:
            continue
        anchor, answers = Crowd.from_set(readings, [row]), own.ratings.argmax(axis=1)
        split, marked = _is_split(own), answers < len(readings.classes)
        # Stray clicks are left out, since one may lie nearer to the anchor's point than its cell.
        kept = split | marked
        found = compare((own.centres[kept], answers[kept]), anchor.marks(0), reaches[patch])
        differs = (found.anchor_status != MatchStatus.MATCHED) & ~split[kept]
        counts[patch] = int(differs.sum() + np.sum(found.rater_status == MatchStatus.EXTRA))
    return counts


def _is_split(cells: Cells) -> Mask:
    ranked = np.sort(cells.ratings, axis=1)
    return 3 * (ranked[:, -1] - ranked[:, -2:][:, 0]) <= cells.raters


def _most_contested(cells: Mapping[int, Cells]) -> pd.DataFrame:
    """Columns: patch, cell and people, for each patch's worst cells; the least agreed first."""
    parts = [np.empty((0, 4))]
    for patch, own in cells.items():
        ratings, people = own.ratings, own.raters
        # The chance that two answers drawn at random are the same.
        agreeing = (ratings**2).sum(axis=1) / max(people, 1) ** 2
        worst = np.argsort(agreeing, kind="stable")[:_CARDS]
        worst = worst[agreeing[worst] < 1]
        parts.append(np.column_stack(np.broadcast_arrays(patch, worst, people, agreeing[worst])))
    table = pd.DataFrame(np.concatenate(parts), columns=["patch", "cell", "people", "agreeing"])
    table = table.sort_values("agreeing", kind="stable", ignore_index=True)
    return table.drop(columns="agreeing").astype(int)


def contested_cards(
    index: ReadingIndex, cells: Mapping[int, Cells], pictures: CellPictures
) -> list[Card]:
    """Pictures of the most contested cells, at most two a patch while others have any."""
    names = index.patches["name"].to_numpy()
    worst = _most_contested({p: own for p, own in cells.items() if pictures.has(names[p])})
    turn = worst.groupby("patch").cumcount() // 2
    chosen = worst.loc[turn.sort_values(kind="stable").index[:_CARDS]]
    cards = {}
    for place, patch, cell, people in chosen.sort_values("patch").itertuples():
        x, y = cells[patch].centres[cell]
        mpp_x, mpp_y = index.patches[["mpp_x", "mpp_y"]].iloc[patch]
        if jpeg := pictures.jpeg(names[patch], (x, y), (mpp_x, mpp_y)):
            votes = pd.Series(cells[patch].ratings[cell], [*index.classes["name"], NOT_MARKED])
            votes = votes[votes > 0].sort_values(ascending=False, kind="stable")
            tally = ", ".join(
                f"{name}\N{NO-BREAK SPACE}{n}" for name, n in votes.head(_ANSWERS_SHOWN).items()
            )
            rest = ", …" if len(votes) > _ANSWERS_SHOWN else ""
            where = f"x {x:.0f}, y {y:.0f}; {counted(people, 'person', 'people')}"
            cards[place] = Card(jpeg, tally + rest, [names[patch], where])
    return [cards[place] for place in sorted(cards)]
