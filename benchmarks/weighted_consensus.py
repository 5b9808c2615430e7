"""Why the consensus is a plain majority: the best weighted vote that we found, beside it.

Each figure is the mean mF1 against the reference, over random panels of the ten experts. The model
was chosen on other panels of the unassisted readings; the assisted ones had no part in the choice.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import TIED, group_cells, winners
from napari_concord.agreement.coefficients import counts_of, mean_f1
from napari_concord.agreement.crowd import Crowd, Ints, patch_reaches
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.model.reading_set import ReadingSet

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SIZES, PANELS, RADIUS_UM = (2, 3, 5, 10), 45, 10
NONE = TIED  # no mark, or no cell


def tally(ballots: Ints, classes: int, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """By [cell, class], from each person's class by [cell, person]."""
    return np.stack([np.sum((ballots == own) * weights, axis=1) for own in range(classes)], 1)


def majority(ballots: Ints, classes: int, *, break_ties: bool, half: bool = False) -> Ints:
    votes, people = tally(ballots, classes), ballots.shape[1]
    agreed = 2 * votes.sum(axis=1) + half > people
    return np.where(agreed, votes.argmax(axis=1) if break_ties else winners(votes), NONE)


def weighted(ballots: Ints, classes: int) -> Ints:
    """A person weighs their F1 against the others' vote, and the class goes by weight.

    A cell needs half of the weight, less half an average vote in a panel of even size.
    """
    people, skills = ballots.shape[1], []
    for person, own in enumerate(ballots.T):
        others = majority(np.delete(ballots, person, 1), classes, break_ties=True, half=True)
        hits = np.sum((own == others) & (own != NONE))
        skills.append((2 * hits + 1) / (np.sum(own != NONE) + np.sum(others != NONE) + 2))
    votes = tally(ballots, classes, np.divide(skills, sum(skills)))
    needed = 0.5 - (people % 2 == 0) * 0.5 / people
    return np.where(votes.sum(axis=1) >= needed - 1e-9, votes.argmax(axis=1), NONE)


VOTES: dict[str, Callable[[Ints, int], Ints]] = {
    "majority": partial(majority, break_ties=False),
    "half or more, ties broken": partial(majority, break_ties=True, half=True),
    "weighted": weighted,
}


def panel_scores(readings: ReadingSet, rows: pd.DataFrame, panel: tuple[str, ...]) -> list[float]:
    """`rows` has each reading by [patch, rater]."""
    classes, reaches = len(readings.classes), patch_reaches(readings, RADIUS_UM)
    ballots, centres = [], []
    for patch, own in zip(rows.index, rows[list(panel)].to_numpy(), strict=True):
        crowd = Crowd.from_set(readings, own)
        cells = group_cells(crowd, reaches[patch], classes)
        ballots.append(np.full((len(cells.centres), len(panel)), NONE))
        ballots[-1][cells.cell, crowd.owners()] = crowd.labels
        centres.append(cells.centres)
    truths = [Crowd.from_set(readings, [row]) for row in rows["ground_truth"]]
    scores = []
    for vote in VOTES.values():
        labels = np.split(vote(np.concatenate(ballots), classes), np.cumsum([*map(len, centres)]))
        tables = [
            confusions((xy[own >= 0], own[own >= 0]), truth, reaches[p], Rule.SAME_CLASS, classes)
            for p, truth, xy, own in zip(rows.index, truths, centres, labels, strict=False)
        ]
        scores.append(mean_f1(counts_of(np.sum(tables, axis=0)))[0])
    return scores


def table_for(path: Path) -> pd.DataFrame:
    points = pd.read_csv(path)
    readings = ReadingSet.from_table(points, None if "mpp" in points else 0.25)
    names = readings.raters["name"].to_numpy()[readings.readings["rater"]]
    rows = readings.readings.assign(name=names).reset_index()
    rows = rows.pivot(index="patch", columns="name", values="index").dropna().astype(int)
    experts, columns = [name for name in rows if name.startswith("expert")], {}
    for size in SIZES:
        panels = list(combinations(experts, size))
        drawn = np.random.default_rng(1).permutation(len(panels))[:PANELS]
        columns[size] = np.mean([panel_scores(readings, rows, panels[n]) for n in drawn], axis=0)
    return pd.DataFrame(columns, list(VOTES))


def main() -> None:
    if not DATA.is_dir():
        print("The real data in ../shared/data is absent.")
        return
    for kind in ("unassisted", "assisted"):
        gains = []
        for name in ("asthma", "mitosis"):
            table = table_for(DATA / name / f"{kind}.csv")
            print(f"{name}, {kind}\n{table.round(3)}", flush=True)
            gains += (table.loc["weighted"] - table.loc["majority"]).round(9).tolist()
        better, worse = np.sum(np.greater(gains, 0)), np.sum(np.less(gains, 0))
        print(f"{kind}: weighted is better in {better} cells of {len(gains)}, worse in {worse}\n")


if __name__ == "__main__":
    main()
