"""Who said what about each cell of one patch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from napari_concord.adjudication.progress import peoples_readings
from napari_concord.agreement.cells import TIED, Cells, group_cells, votes_needed, winners
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Mask, Reach
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.agreement.neighbours import naming_patch
from napari_concord.model.entities import CellClass, Patch, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.model.regions import CountedArea
from napari_concord.store import Study
from napari_concord.store.history import gather_points
from napari_concord.store.indexing import label_lookup
from napari_concord.store.regions import counted_areas, drop_outside

MAX_VOTES = 250_000
"""The points of all voters on one patch."""

NO_CELL = 0
"""In place of a class id: not marked, or left out of the reference."""


@dataclass(frozen=True, eq=False)
class Ballot:
    """The cells of a patch, as rows from left to right, and each person's one vote on them."""

    patch: Patch
    area: CountedArea  # points outside it are no votes
    classes: Mapping[int, CellClass]  # by id
    reach: Reach
    seen: Sequence[Reading]  # every finished reading by a person
    voters: Sequence[Reading]  # one of those for each person
    needed: int  # the votes that make a quorum
    centres: Floats
    leading: Ints  # of each cell: the id of its most frequent class, or `TIED`
    contested: Mask
    close: Mask  # at quorum, but without one of its votes it would be contested; never unanimous
    _cell: Ints  # of each point
    _xy: Floats
    _voter: Ints
    _class_id: Ints

    @classmethod
    def of(cls, study: Study, patch: Patch) -> Self:
        with study.connection():
            settings, classes = study.settings, study.classes()
            seen = peoples_readings(study, [patch.id])[patch.id]
            voters = one_each(seen)
            if (count := sum(each.cells for each in voters)) > MAX_VOTES:
                raise ConcordError(
                    f"'{patch.name}' holds {count:,} points, and at most {MAX_VOTES:,} can be "
                    "adjudicated on one patch. Divide the image into smaller patches."
                )
            areas = counted_areas(study, [patch])
            points, offsets = drop_outside(areas, voters, *gather_points(study, voters))
        area = areas.get(patch.id) or CountedArea.of(patch)
        class_ids = points["class_id"].astype(np.int64)
        crowd = Crowd(xy_of(points), label_lookup(classes)[class_ids], offsets)
        reach = Reach.of(settings.radius_um, patch.image.mpp_x, patch.image.mpp_y)
        with naming_patch(patch.name):
            cells = group_cells(crowd, reach, max(1, sum(not c.merged_into for c in classes)))
        needed, contested = (
            votes_needed(len(voters), settings.quorum),
            cells.contested(settings.quorum),
        )
        return cls(
            patch, area, {each.id: each for each in classes}, reach, seen, voters, needed,
            _within(area, cells.centres, cells.cell, crowd.xy),
            _leading(cells.labels, cells.cell, class_ids, classes),
            contested, ~contested & _by_one_vote(cells, needed),
            cells.cell, crowd.xy, crowd.owners(), class_ids,
        )  # fmt: skip

    @cached_property
    def marked_by(self) -> Ints:
        return np.bincount(self._cell, minlength=len(self.centres))

    @cached_property
    def consensus(self) -> Ints:
        """Of each cell: a class id, `TIED`, or `NO_CELL` if it is short of the quorum."""
        return np.select(
            [~self.contested, self.marked_by >= self.needed], [self.leading, TIED], NO_CELL
        )

    @property
    def heads(self) -> dict[str, str | None]:
        """What an adjudication of this ballot is based on."""
        return {each.uuid: each.head for each in self.seen}

    @property
    def terms(self) -> tuple[object, ...]:
        """Two ballots with equal terms hold the same cells and votes."""
        votes = self.patch.id, self.area.key, self.heads, self.voters
        return *votes, self.classes, self.reach, self.needed

    def counts(self) -> Ints:
        """Votes by [cell, answer]. The answers are `NO_CELL`, then the `classes` in order."""
        counts = _by_class(self._cell, self._class_id, [NO_CELL, *self.classes], len(self.centres))
        counts[:, 0] = len(self.voters) - self.marked_by
        return counts

    def answers(self, row: int | None) -> dict[int, list[int]]:
        """Class id or `NO_CELL` → rater ids, the commonest first. None is an unmarked place."""
        said = np.full(len(self.voters), NO_CELL)
        own = self._cell == (-1 if row is None else row)
        said[self._voter[own]] = self._class_id[own]
        groups: dict[int, list[int]] = {}
        for reading, answer in zip(self.voters, said.tolist(), strict=True):
            groups.setdefault(answer, []).append(reading.rater_id)
        return dict(sorted(groups.items(), key=lambda g: (-len(g[1]), g[0] == NO_CELL, g[0])))

    def answer_name(self, answer: int) -> str:
        return self.classes[answer].name if answer else NOT_MARKED

    def tally(self, row: int | None) -> str:
        """As in "tumor 4, not marked 3, other 3"."""
        return self.worded({answer: len(who) for answer, who in self.answers(row).items()})

    def tallies(self, rows: Iterable[int | None]) -> list[str]:
        """The `tally` of each row, without going through every point for each."""
        counts, answers = self.counts(), [NO_CELL, *self.classes]
        worded = cache(lambda *own: self.worded(dict(zip(answers, own, strict=True))))
        return [self.tally(None) if row is None else worded(*counts[row].tolist()) for row in rows]

    def worded(self, counts: Mapping[int, int]) -> str:
        """Votes by answer as a `tally`."""
        ranked = sorted(counts, key=lambda answer: (-counts[answer], answer == NO_CELL, answer))
        return ", ".join(f"{self.answer_name(a)} {counts[a]}" for a in ranked if counts[a])

    def row_of(self, xy: tuple[float, float]) -> int | None:
        """The cell of the voter's point that lies exactly there."""
        points = np.flatnonzero((self._xy[:, 0] == xy[0]) & (self._xy[:, 1] == xy[1]))
        return int(self._cell[points[0]]) if len(points) else None


def one_each(readings: Sequence[Reading]) -> list[Reading]:
    """Each rater's latest reading. An unassisted one comes first: a pre-fill sways all alike."""
    ranked = sorted(readings, key=lambda each: (each.rater_id, not each.assisted, each.round))
    return list({each.rater_id: each for each in ranked}.values())


def _by_one_vote(cells: Cells, needed: int) -> Mask:
    ranked = np.sort(np.pad(cells.votes, ((0, 0), (1, 0))), axis=1)
    first, second = ranked[:, -1], ranked[:, -2]
    narrow = (cells.marked_by == needed) | ((first - second == 1) & (second > 0))
    return narrow & (first < cells.raters)


def _within(area: CountedArea, centres: Floats, cell: Ints, xy: Floats) -> Floats:
    """Points that count can have a mean that does not. That cell lies at one of them instead."""
    centres, strayed = centres.copy(), ~area.holds(centres)[cell]
    centres[cell[strayed]] = xy[strayed]
    return centres


def _by_class(cell: Ints, class_ids: Ints, columns: Sequence[int], cells: int) -> Ints:
    """Counts by [cell, column], where `columns` holds rising class ids."""
    places = cell * len(columns) + np.searchsorted(columns, class_ids)
    return np.bincount(places, minlength=cells * len(columns)).reshape(cells, len(columns))


def _leading(labels: Labels, cell: Ints, class_ids: Ints, classes: Sequence[CellClass]) -> Ints:
    """Classes that are scored as one win together, and then the commonest of them is named."""
    if not len(labels):
        return np.empty(0, np.int64)
    ids = np.array([each.id for each in classes])
    wholes = np.array([each.id for each in classes if each.merged_into is None])
    within = label_lookup(classes)[ids] == labels[:, None]
    finest = winners(_by_class(cell, class_ids, ids.tolist(), len(labels)) * within)
    return np.select([labels == TIED, finest == TIED], [TIED, wholes[labels]], ids[finest])
