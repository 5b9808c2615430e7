"""Many finished readings in flat arrays: what every statistic takes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_table import split_table
from napari_concord.model.words import listed


@dataclass(frozen=True)
class ReadingIndex:
    """Who read what, without the points. Rows refer to each other by position.

    - `classes`: name, colour ("" if none), scored; after merging.
    - `raters`: name, kind.
    - `patches`: name, image, set ("" if none), mpp_x, mpp_y, slide and patient (None if unknown),
      and x, y, width, height and the counted area_mm2 (NaN if unknown).
    - `readings`: rater, patch, round, repeat, assisted, assisted_by (a rater, or -1),
      finished_at (UTC, or NaT), active_s, and voters (for an adjudicated reference, a tuple of
      the raters whose readings it saw; otherwise empty). A live view adds `provisional`, true
      for a reading that is still open. A study's `ReadingSet` adds `imported`, true where
      finished_at is only the time of an import, and where it has regions `outside`, the number of
      points that are not counted. Where the lead has rejected work, it adds `rejected`.
    """

    classes: pd.DataFrame
    raters: pd.DataFrame
    patches: pd.DataFrame
    readings: pd.DataFrame

    def rater_position(self, name: str) -> int:
        """The row of `raters` with this name."""
        return _positions([name], self.raters, "rater")[0]

    def by_person(self) -> NDArray[np.bool_]:
        """For each reading, whether a person made it."""
        people = (self.raters["kind"] == Kind.PERSON).to_numpy(bool)
        return people[self.readings["rater"].to_numpy(np.intp)]

    def is_rejected(self) -> NDArray[np.bool_]:
        """For each reading. A rejected one keeps its own score, and enters no kappa or vote."""
        column = self.readings.get("rejected")
        return np.zeros(len(self.readings), bool) if column is None else column.to_numpy(bool)

    def with_models(self, names: Iterable[str]) -> Self:
        """A copy in which these raters are models, so that they enter no kappa or vote."""
        chosen = np.isin(np.arange(len(self.raters)), _positions(names, self.raters, "rater"))
        kinds = np.where(chosen, Kind.MODEL.value, self.raters["kind"].astype(str))
        return replace(self, raters=self.raters.assign(kind=kinds))


@dataclass(frozen=True)
class ReadingSet(ReadingIndex):
    """Finished readings from a study or a table, with their points.

    Reading i has the points `offsets[i]:offsets[i + 1]` of `xy` (pixels, x first) and `labels`
    (positions in `classes`).
    """

    offsets: NDArray[np.int64]
    xy: NDArray[np.float64]
    labels: NDArray[np.int32]

    @classmethod
    def from_table(cls, points: pd.DataFrame, mpp: float | None = None, sized: bool = True) -> Self:
        """The readings in a checked points table. `mpp` overrides the table's pixel sizes.

        Unless `sized`, they are NaN: counting needs none.
        """
        return cls(*split_table(points, mpp, sized))

    def points(self, reading: int) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Views of one reading's positions and labels."""
        rows = slice(self.offsets[reading], self.offsets[reading + 1])
        return self.xy[rows], self.labels[rows]

    def with_classes(
        self, scored: Collection[str] | None = None, merge: Mapping[str, str] | None = None
    ) -> Self:
        """A copy with classes merged (old name → new name), of which only `scored` then count."""
        merged = self._merged(merge) if merge else self
        if scored is None:
            return merged
        chosen = np.isin(
            np.arange(len(merged.classes)), _positions(scored, merged.classes, "class")
        )
        return replace(merged, classes=merged.classes.assign(scored=chosen))

    def _merged(self, merge: Mapping[str, str]) -> Self:
        _positions(merge, self.classes, "class")
        chained = [new for new in merge.values() if merge.get(new, new) != new]
        if chained:
            raise ConcordError(
                f"The class {listed(chained[:1])} is merged into another and also merged into. "
                "Merge each class straight into its final one."
            )
        targets = [merge.get(name, name) for name in self.classes["name"]]
        codes, names = pd.factorize(pd.Series(targets))
        classes = self.classes.set_index("name").reindex(names.rename("name")).reset_index()
        classes = classes.fillna({"colour": "", "scored": True}).astype({"scored": bool})
        return replace(self, classes=classes, labels=codes.astype(np.int32)[self.labels])


def _positions(names: Iterable[str], table: pd.DataFrame, what: str) -> list[int]:
    known = {name: position for position, name in enumerate(table["name"])}
    try:
        return [known[name] for name in names]
    except KeyError as error:
        choice = f"Choose from {listed(known, 20)}." if known else "There are none yet."
        raise ConcordError(f"There is no {what} named '{error.args[0]}'. {choice}") from None
