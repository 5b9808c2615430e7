"""Pictures of the cells on which the people are most evenly split."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import Cells
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.analyses.base import figures
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.pictures import WIDTH_UM, CellPictures
from napari_concord.analyses.base.result import Card, Gallery, Result
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.reading_set import ReadingIndex
from napari_concord.model.words import counted

_TITLE = "Most evenly split cells"
_CARDS = 12
_ANSWERS_SHOWN = 4
_ADD_IMAGES = Remedy(command="Name their folder with --images.", window="", about="images")


def _result(scored: ScoredReadings) -> Result:
    cells = figures.cells(scored)
    with scored.pictures() as pictures:
        cards = _cards(scored.readings, cells, pictures)
    if not cards:
        return Result(_TITLE, absent=_why_none(scored, cells), json={})
    about = (
        "The cells on which the people are most evenly split, with their votes. Each picture is "
        f"{WIDTH_UM:g} µm across."
    )
    return Result(_TITLE, [about, Gallery(cards)], json={})


def _why_none(scored: ScoredReadings, cells: Mapping[int, Cells]) -> str:
    if all((own.lead == own.raters).all() for own in cells.values()):
        return "Pictures: no two people differ on any cell."
    if scored.picture_problems:
        return "Pictures: the images could not be read."
    with scored.open_study() as study:
        remedy = "Add them to the study." if study else _ADD_IMAGES
    return Message("Pictures: there are no images.", remedy)


def _most_split(cells: Mapping[int, Cells]) -> pd.DataFrame:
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


def _cards(index: ReadingIndex, cells: Mapping[int, Cells], pictures: CellPictures) -> list[Card]:
    """At most two a patch while others have any."""
    names = index.patches["name"].to_numpy()
    worst = _most_split({p: own for p, own in cells.items() if pictures.has(names[p])})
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


ANALYSIS = Analysis(_result, position=45)
