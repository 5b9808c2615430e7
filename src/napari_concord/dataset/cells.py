"""A patch's labelled cells, each with the votes that the people gave it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement.cells import TIED, Cells, group_cells
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Mask, Reach
from napari_concord.agreement.matching import Rule as MatchRule
from napari_concord.agreement.matching import match
from napari_concord.agreement.neighbours import naming_patch
from napari_concord.dataset.labels import Choice, Rule, Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import CellClass, Kind, Patch, Rater, Reading, State
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.model.progress import Progress, tracked
from napari_concord.model.regions import CountedArea
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.exporting import annotations_from
from napari_concord.store.history import gather_whole, stream_points
from napari_concord.store.indexing import label_lookup
from napari_concord.store.regions import counted_areas

LabelPoints = tuple[list[Reading], Points, NDArray[np.int64]]  # as from `gather_whole`
_VOTE = Rater(0, Rule.CONSENSUS.value, Kind.REFERENCE)

_Marks = tuple[Floats, Labels]


class Outcome(IntEnum):
    LABELLED = 0
    TIED = 1  # a consensus cell whose class is tied
    TOO_FEW_VOTES = 2
    NOT_IN_THE_LABELS = 3  # marked only by others than the rater whose labels were taken


@dataclass(frozen=True)
class VotedCells:
    xy: Floats
    labels: Labels  # rows of `CellReader.classes`; `TIED` where the outcome is not `LABELLED`
    outcomes: NDArray[np.uint8]
    votes: Ints  # [cell, class]
    voters: int
    uncounted: int  # the labelling readings' points outside the counted area

    def take(self, rows: Ints | Mask) -> Self:
        return replace(
            self,
            xy=self.xy[rows],
            labels=self.labels[rows],
            outcomes=self.outcomes[rows],
            votes=self.votes[rows],
        )

    @property
    def labelled(self) -> Mask:
        return self.outcomes == Outcome.LABELLED


class CellReader:
    """Reads one patch at a time, with classes merged as they are for scoring and training."""

    def __init__(self, study: Study, choice: Choice, classes: Sequence[CellClass]) -> None:
        self._study, self._choice, self._settings = study, choice, study.settings
        self.classes = [each for each in classes if each.merged_into is None]
        self._lookup = label_lookup(classes)

    def read(self, patch: Patch, area: CountedArea) -> list[VotedCells]:
        """For each of the patch's sources, in the image's pixels."""
        sources, voters = self._choice.sources[patch.id], self._choice.voters[patch.id]
        wanted = {r.uuid: r for r in (*voters, *(source.readings[0] for source in sources))}
        marks: dict[str, _Marks] = {}
        readings = list(wanted.values())
        for reading, points in zip(readings, stream_points(self._study, readings), strict=True):
            xy = xy_of(points)
            inside = patch.holds(xy) & area.holds(xy)
            marks[reading.uuid] = xy[inside], self._lookup[points["class_id"][inside]]
        crowd = Crowd.of([marks[each.uuid] for each in voters])
        reach = Reach.of(self._settings.radius_um, patch.image.mpp_x, patch.image.mpp_y)
        with naming_patch(patch.name):
            cells = self._grouped(crowd, reach)
            return [
                self._majority(cells, sum(each.cells for each in voters) - len(crowd.xy))
                if source.by_vote
                else _with_votes(source.readings[0], marks, voters, crowd, cells, reach)
                for source in sources
            ]

    def _grouped(self, crowd: Crowd, reach: Reach) -> Cells:
        classes = max(len(self.classes), 1)
        if crowd.size > 1:
            return group_cells(crowd, reach, classes)
        # Most patches of a campaign have one reader, whose points are the cells.
        votes = (crowd.labels[:, None] == np.arange(classes)).astype(np.int64)
        return Cells(np.arange(len(crowd.xy)), crowd.xy, votes, crowd.size)

    def _majority(self, cells: Cells, uncounted: int) -> VotedCells:
        quorum = self._settings.quorum
        outcomes = np.select(
            [~cells.contested(quorum), cells.at_quorum(quorum)],
            [Outcome.LABELLED, Outcome.TIED],
            Outcome.TOO_FEW_VOTES,
        ).astype(np.uint8)
        labels = np.where(outcomes == Outcome.LABELLED, cells.labels, TIED)
        return VotedCells(cells.centres, labels, outcomes, cells.votes, cells.raters, uncounted)


def _with_votes(
    reading: Reading,
    marks: Mapping[str, _Marks],
    voters: Sequence[Reading],
    crowd: Crowd,
    cells: Cells,
    reach: Reach,
) -> VotedCells:
    """The reading's points, and after them the cells that only others marked."""
    xy, labels = marks[reading.uuid]
    uuids = [each.uuid for each in voters]
    if reading.uuid in uuids:
        place = uuids.index(reading.uuid)
        rows = cells.cell[crowd.offsets[place] : crowd.offsets[place + 1]]
    else:
        own = Crowd.of([(xy, labels)])
        rows = match((cells.centres, cells.labels), own, reach, MatchRule.ANY_CLASS).astype(int)
    rest = np.setdiff1d(np.arange(len(cells.centres)), rows)
    votes = np.pad(cells.votes, ((0, 1), (0, 0)))  # the last row serves the unmatched, at -1
    outcomes = np.repeat([Outcome.LABELLED, Outcome.NOT_IN_THE_LABELS], [len(xy), len(rest)])
    return VotedCells(
        np.concatenate([xy, cells.centres[rest]]),
        np.concatenate([labels, np.full(len(rest), TIED, np.int32)]),
        outcomes.astype(np.uint8),
        votes[np.concatenate([rows, rest])],
        cells.raters,
        reading.cells - len(xy),
    )


def chosen_annotations(
    study: Study, choice: Choice, progress: Progress, known: LabelPoints | None = None
) -> tuple[Annotations, list[Reading]]:
    """The labels as a points table, and the readings whose rows it holds, in order."""
    labels = known or label_points(study, choice, progress)
    return annotations_from(study, *labels, [_VOTE] * (choice.rule == Rule.CONSENSUS)), labels[0]


def label_points(study: Study, choice: Choice, progress: Progress) -> LabelPoints:
    """The consensus is a reference, whose readings are made up here and are not stored."""
    if choice.rule != Rule.CONSENSUS:
        return gather_whole(study, choice.labelling, progress)
    reader = CellReader(study, choice, study.classes())
    patches = [patch for patch in study.patches() if patch.id in choice.sources]
    areas, ids = counted_areas(study, patches), np.array([c.id for c in reader.classes], int)
    readings, parts, tied = [], [], 0
    for patch in tracked(patches, progress):
        (cells,) = reader.read(patch, areas.get(patch.id) or CountedArea.of(patch))
        tied += int(np.sum(cells.outcomes == Outcome.TIED))
        parts.append(new_points(cells.xy[cells.labelled], ids[cells.labels[cells.labelled]]))
        readings.append(_as_reading(choice.sources[patch.id][0], len(parts[-1])))
    if tied:
        tell(f"The consensus lacks {counted(tied, 'cell')} on whose class the votes are tied.")
    offsets = np.cumsum([0, *map(len, parts)])
    return readings, np.concatenate(parts), offsets


def _as_reading(source: Source, cells: int) -> Reading:
    return Reading(
        *("", source.readings[0].patch_id, _VOTE.id, source.round),
        state=State.FINISHED,
        assisted=source.assisted,
        cells=cells,
    )
