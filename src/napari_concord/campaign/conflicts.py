"""Readings that were edited in two places. Both versions are kept until the lead picks one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from napari_concord.campaign.branches import RESOLVE, SENT, Branch, branches
from napari_concord.model.entities import Patch, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import ResolveConflict
from napari_concord.model.messages import Remedy
from napari_concord.model.points import Points
from napari_concord.store import Study, history
from napari_concord.store.conflicts import (
    add_edits,
    move_reading,
    readings_in_conflict,
    set_conflict,
)
from napari_concord.store.events import record
from napari_concord.store.history import Edit
from napari_concord.store.merged_ids import current_class_ids, current_rater_ids
from napari_concord.store.queues import locked_queues, locked_reading

_ID_LENGTH = 10


@dataclass(frozen=True)
class Version:
    head: str
    state: State
    points: Points
    actor: str
    at_utc: datetime  # by the clock of the machine that made it
    from_file: bool

    @property
    def id(self) -> str:
        """Short enough to type."""
        return self.head[:_ID_LENGTH]

    @property
    def source(self) -> str:
        return "results file" if self.from_file else "this study"


@dataclass(frozen=True)
class Conflict:
    reading: Reading
    patch: Patch
    rater: Rater
    versions: list[Version]  # the one that counts meanwhile comes first


def conflicts(study: Study) -> list[Conflict]:
    """Also settles the readings that forked in an outage but have only one real version, as when
    another window merely looked at the patch.
    """
    found, forked = [], []
    with study.connection():
        raters, classes = {each.id: each for each in study.raters()}, current_class_ids(study)
        for uuid in readings_in_conflict(study):
            [reading] = study.readings(uuid=uuid)
            live = branches(history.edits_of(study, uuid), reading.head)
            live.sort(key=lambda each: each.head.uuid != reading.head)
            if len(live) > 1:
                versions = [_version(study, each, classes) for each in live]
                patch, rater = study.patch(reading.patch_id), raters[reading.rater_id]
                found.append(Conflict(reading, patch, rater, versions))
            else:
                forked.append(uuid)
    for uuid in forked:
        with study.transaction():
            if locked := locked_reading(study, uuid):
                edits = history.edits_of(study, uuid)
                settle(study, locked, edits, classes, current_rater_ids(study))
    return sorted(found, key=lambda each: (each.rater.name, each.patch.name, each.reading.uuid))


def _version(study: Study, branch: Branch, classes: Mapping[int, int]) -> Version:
    work, points = branch.work, _points(study, branch.line, classes)
    from_file = SENT in (work.detail or {})
    return Version(branch.head.uuid, branch.head.state, points, work.actor, work.at_utc, from_file)


def keep_versions(study: Study, ids: Sequence[str]) -> None:
    """`resolve`, for versions known by their `id`."""
    with study.transaction():
        known = {v.id: (c.reading.uuid, v.head) for c in conflicts(study) for v in c.versions}
        for each in ids:
            if each not in known:
                raise ConcordError(
                    f"No conflict has the version '{each}'.",
                    Remedy(command="List them without --keep.", window="Look at the list again."),
                )
            resolve(study, *known[each])


def resolve(study: Study, reading_uuid: str, head: str) -> None:
    """Make the version that ends at `head` the reading. The others stay in the log."""
    with locked_queues(study):  # before the reading's, in the order that merging takes them
        reading = locked_reading(study, reading_uuid)
        edits = history.edits_of(study, reading_uuid)
        live = branches(edits, reading.head if reading else None)
        chosen = next((each for each in live if each.head.uuid == head), None)
        if reading is None or chosen is None or len(live) < 2:
            raise ConcordError("That conflict has changed meanwhile. Look at it again.")
        dropped = [each.work.uuid for each in live if each is not chosen]
        detail = {"kept": chosen.work.uuid, "dropped": dropped}
        state, active_s = chosen.head.state, chosen.head.active_s
        edit = Edit(reading_uuid, head, study.actor, RESOLVE, state, active_s, detail=detail)
        add_edits(study, [edit])
        edits[edit.uuid] = edit
        settle(study, reading, edits, current_class_ids(study), current_rater_ids(study))
        record(study, ResolveConflict(reading_uuid, head))


def settle(
    study: Study,
    reading: Reading,
    edits: Mapping[str, Edit],
    classes: Mapping[int, int],
    raters: Mapping[int, int],
) -> bool:
    """Move a locked reading to the version that counts. Returns whether there is a conflict."""
    live = branches(edits, reading.head)
    with study.transaction():
        if live[0].head.uuid != reading.head:
            _move(study, reading, live[0].line, classes, raters)
        set_conflict(study, reading.uuid, len(live) > 1)
    return len(live) > 1


def _move(
    study: Study,
    reading: Reading,
    line: Sequence[Edit],
    classes: Mapping[int, int],
    raters: Mapping[int, int],
) -> None:
    points = _points(study, line, classes)
    now = Reading(
        reading.uuid, reading.patch_id, reading.rater_id, reading.round, reading.repeat,
        reading.queue_position,
    )  # fmt: skip
    for edit in line:
        if edit.detail != {SENT: True} or edit.state != now.state or edit is line[-1]:
            now = history.advanced(now, edit, len(points))
    move_reading(study, replace(now, assisted_by=raters.get(now.assisted_by or 0)), points)


def _points(study: Study, line: Sequence[Edit], classes: Mapping[int, int]) -> Points:
    return with_classes(history.replay(study, line).points, classes)


def with_classes(points: Points, classes: Mapping[int, int]) -> Points:
    """A copy whose points have the classes that theirs were merged into."""
    points = points.copy()
    old, which = np.unique(points["class_id"], return_inverse=True)
    points["class_id"] = np.array([classes.get(each, each) for each in old.tolist()], int)[which]
    return points
