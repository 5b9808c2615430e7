"""Whole simulated studies of any size, without images, with their planted truth and skill."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_concord.model.entities import Kind
from napari_concord.model.reading_set import ReadingSet
from napari_concord.simulate.cells import CLASSES, TrueCells, scatter_cells
from napari_concord.simulate.raters import Habits, annotate

TRUTH = "truth"


@dataclass(frozen=True)
class Crowd:
    """Every rater's reading of every patch."""

    classes: tuple[str, ...]
    size_px: int
    mpp: float
    skill: dict[str, float]  # by rater
    truth: dict[str, TrueCells]  # by patch
    readings: dict[tuple[str, str], TrueCells]  # by rater and patch

    def table(self, *, with_truth: bool = False) -> pd.DataFrame:
        """The points table. `with_truth` adds the true cells as the reference rater `truth`."""
        table = points_table(self._all_readings(with_truth), self.classes).assign(mpp=self.mpp)
        if with_truth:
            is_truth = (table["rater"] == TRUTH).to_numpy(np.int8)
            kinds = [Kind.PERSON.value, Kind.REFERENCE.value]
            table["kind"] = pd.Categorical.from_codes(is_truth, kinds)
        return table

    def reading_set(self, *, with_truth: bool = False) -> ReadingSet:
        """The same readings, ready to score."""
        return ReadingSet.from_table(self.table(with_truth=with_truth))

    def _all_readings(self, with_truth: bool) -> dict[tuple[str, str], TrueCells]:
        truth = {(TRUTH, patch): cells for patch, cells in self.truth.items() if with_truth}
        return self.readings | truth


def simulate_crowd(
    raters: int | Sequence[float] = 6,
    patches: int = 10,
    cells: int = 218,
    *,
    classes: Sequence[str] = CLASSES,
    size_px: int = 1024,
    mpp: float = 0.25,
    seed: int = 0,
) -> Crowd:
    """`raters` gives each one's skill, or their number: `rater_001` is then the most skilled."""
    rng = np.random.default_rng(seed)
    if isinstance(raters, int):
        raters = [0.95, *rng.permutation(np.linspace(0.85, 0.4, raters - 1))]
    skill = {f"rater_{number:03}": float(each) for number, each in enumerate(raters, 1)}
    size = size_px, size_px
    truth = {
        f"patch_{number:03}.png": scatter_cells(cells, size, len(classes), rng)
        for number in range(1, patches + 1)
    }
    readings = {
        (rater, patch): annotate(
            true_cells, Habits.from_skill(each), rng, size_px=size, mpp=mpp, classes=len(classes)
        )
        for rater, each in skill.items()
        for patch, true_cells in truth.items()
    }
    return Crowd(tuple(classes), size_px, mpp, skill, truth, readings)


def points_table(
    readings: dict[tuple[str, str], TrueCells], classes: Sequence[str]
) -> pd.DataFrame:
    """Readings, keyed by rater and image, as the columns rater, image, x, y and class."""
    empty_row = TrueCells(np.full((1, 2), np.nan), np.full(1, -1, np.int32))
    rows = [cells if len(cells.xy) else empty_row for cells in readings.values()]
    counts = [len(cells.xy) for cells in rows]
    raters, images = (pd.Categorical(names).repeat(counts) for names in zip(*readings, strict=True))
    x, y = np.concatenate([cells.xy for cells in rows]).T
    labels = pd.Categorical.from_codes(np.concatenate([cells.labels for cells in rows]), classes)
    return pd.DataFrame({"rater": raters, "image": images, "x": x, "y": y, "class": labels})
