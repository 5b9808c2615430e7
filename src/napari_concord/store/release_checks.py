"""Whether a release is as it was signed, and how the study now differs from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from napari_concord.model.entities import Kind, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Import, UndoImport
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, no_progress, stage, tracked
from napari_concord.model.words import counted
from napari_concord.store import history, releases, schema
from napari_concord.store.damage import whose
from napari_concord.store.decisions import Decide, ReverseDecision
from napari_concord.store.events import entries
from napari_concord.store.merged_ids import current_class_ids, current_rater_ids
from napari_concord.store.releases import SignRelease, StoredRelease
from napari_concord.store.study import Study, batches

_MOST_NAMED = 10
# What results rest on besides the readings. Each change to these is logged.
_RECORDS = {
    schema.image: "image",
    schema.patch: "patch",
    schema.region: "region",
    schema.cell_class: "class",
    schema.rater: "rater",
}


@dataclass
class ReleaseCheck:
    name: str
    digest: str
    problems: list[str] = field(default_factory=list)  # what no honest work could have done
    changes: list[str] = field(default_factory=list)  # the work that has gone on since

    def __str__(self) -> str:
        since = (
            f"Since then: {', '.join(self.changes)}." if self.changes else "Nothing has changed."
        )
        return f"The release '{self.name}' is as signed, with the digest {self.digest}. {since}"


def check_releases(study: Study, progress: Progress = no_progress) -> list[ReleaseCheck]:
    """One for each release that is stored, or that the log says was signed."""
    stored = releases.stored_releases(study)
    found = [check_release(study, r, stage(progress, n, len(stored))) for n, r in enumerate(stored)]
    names = {each.name for each in stored}
    for entry in entries(study, SignRelease):
        if (name := entry.event.name) not in names:
            gone = f"The release '{name}' was signed, and is no longer in the study."
            found.append(ReleaseCheck(name, entry.event.digest, [gone]))
    return found


def check_release(
    study: Study, release: StoredRelease, progress: Progress = no_progress
) -> ReleaseCheck:
    found = ReleaseCheck(release.name, release.digest)
    try:
        if SignRelease(release.name, release.digest) not in (
            entry.event for entry in entries(study, SignRelease)
        ):
            raise release.altered("its digest in the log")
        for part in release.manifest["parts"].keys() - {releases.STUDY}:
            for _ in releases.part_chunks(study, release, part):
                progress(0, 1)
        with releases.open_release(study, release) as then, study.connection():
            rewritten = [*_rewritten_events(then, study), *_rewritten_work(then, study, progress)]
            rewritten += _rewritten_decisions(then, study)
            altered = _changed_records(then, study)
            if altered and not _logged_since(then, study):
                rewritten.append(f"{', '.join(altered)}, with no entry in the log.")
            found.changes = [
                *_changed_readings(then, study),
                *_new_decisions(then, study),
                *altered,
            ]
    except ConcordError as error:
        found.problems.append(error.cause)
        return found
    if (more := len(rewritten) - _MOST_NAMED) > 0:
        rewritten[_MOST_NAMED:] = [f"and {more:,} more."]
    found.problems += [f"Under the release '{release.name}': {each}" for each in rewritten]
    return found


def _rows(study: Study, query: sa.Select[Any]) -> dict[Any, tuple[Any, ...]]:
    """By their first column."""
    with study.connection() as db:
        return {row[0]: tuple(row) for row in db.execute(query)}


def _rewritten_events(then: Study, now: Study) -> Iterator[str]:
    old, new = (_rows(each, schema.event.select()) for each in (then, now))
    for id_, row in old.items():
        if new.get(id_) != row:
            yield f"entry {id_} of the log ({row[3]}) was {'altered' if id_ in new else 'removed'}."


def _rewritten_decisions(then: Study, now: Study) -> list[str]:
    """Only a logged reversal changes one. Its rows go with a reading whose import is undone."""
    reversed_ = {entry.event.id for entry in entries(now, ReverseDecision)}
    table, versions = schema.decided, []
    for study in (then, now):
        with study.connection() as db:
            rows = db.execute(table.select()).all()
        versions.append({(r.decision, r.reading): (r.kind, r.in_force, r.first) for r in rows})
    old, new = versions
    living, known = _rows(now, sa.select(schema.reading.c.uuid)), {key[0] for key in old}
    due = {
        key: (kind, key[0] not in reversed_, first)
        for key, (kind, _, first) in old.items()
        if key[1] in living
    }
    is_whole = due == {key: own for key, own in new.items() if key[0] in known}
    return [] if is_whole else ["what was decided of some readings was rewritten."]


def _logged_since(then: Study, now: Study) -> bool:
    query = sa.select(schema.event.c.id).where(schema.event.c.action != SignRelease.action)
    return bool(_rows(now, query).keys() - _rows(then, query).keys())


def _rewritten_work(then: Study, now: Study, progress: Progress) -> Iterator[str]:
    """Edits are only ever added, and a reading's points and record follow from them."""
    undone = {entry.event.id for entry in entries(now, UndoImport)}
    imports = (entry.event for entry in entries(now, Import) if entry.id in undone)
    taken_back = {uuid for each in imports for uuid in each.edits}
    classes, raters = current_class_ids(now), current_rater_ids(now)
    begun = [each for each in then.readings(with_trials=True) if each.head]
    for batch in tracked(batches(begun), progress):
        uuids = [each.uuid for each in batch]
        query = schema.edit.select().where(schema.edit.c.reading.in_(uuids))
        old, new = _rows(then, query), _rows(now, query)
        excused = {row[1] for uuid, row in old.items() if uuid in taken_back and uuid not in new}
        harmed = {row[1] for uuid, row in old.items() if new.get(uuid) != row} - excused
        living = {each.uuid: each for each in now.readings(uuid=uuids)}
        whole = [each for each in batch if each.uuid not in harmed | excused]
        pairs = zip(*(history.stream_points(own, whole) for own in (then, now)), strict=True)
        for reading, (was, now_is) in zip(whole, pairs, strict=True):
            if not (_same_points(was, now_is, classes) and _follows(reading, living, raters)):
                harmed.add(reading.uuid)
        with then.connection() as db:
            names = [whose(db, r.rater_id, r.patch_id) for r in batch if r.uuid in harmed]
        yield from (f"the work of {name} was rewritten." for name in names)


def _same_points(old: Points, new: Points, classes: dict[int, int]) -> bool:
    if old.tobytes() == new.tobytes():
        return True
    marks = [np.sort(each[["id", "x", "y", "class_id"]]).tolist() for each in (old, new)]
    old_marks, new_marks = ([(*m[:3], classes.get(m[3])) for m in own] for own in marks)
    return old_marks == new_marks


def _follows(old: Reading, living: dict[str, Reading], raters: dict[int, int]) -> bool:
    new = living.get(old.uuid)
    if new is None or (new.patch_id, new.rater_id) != (old.patch_id, raters.get(old.rater_id)):
        return False
    kept = ("state", "cells", "active_s", "assisted")
    return new.head != old.head or all(getattr(new, name) == getattr(old, name) for name in kept)


def _changed_readings(then: Study, now: Study) -> list[str]:
    """Merely looking at a reading again moves its head, so the points decide."""
    old, new = ({r.uuid: r for r in own.readings() if r.head} for own in (then, now))
    moved = [uuid for uuid, each in old.items() if uuid in new and new[uuid].head != each.head]
    pairs = zip(
        history.stream_points(then, [old[uuid] for uuid in moved]),
        history.stream_points(now, [new[uuid] for uuid in moved]),
        strict=True,
    )
    own = {each.id: each.id for each in [*then.classes(), *now.classes()]}
    changed = [
        uuid
        for uuid, points in zip(moved, pairs, strict=True)
        if old[uuid].state != new[uuid].state or not _same_points(*points, own)
    ]
    references = {r.id for study in (then, now) for r in study.raters() if r.kind == Kind.REFERENCE}
    tally = Counter(
        ("reference reading" if source[uuid].rater_id in references else "reading", how)
        for how, source, uuids in (
            ("changed", old, changed),
            ("added", new, new.keys() - old.keys()),
            ("removed", old, old.keys() - new.keys()),
        )
        for uuid in uuids
    )
    return [f"{counted(count, what)} {how}" for (what, how), count in tally.items()]


def _new_decisions(then: Study, now: Study) -> list[str]:
    made, reversed_ = (
        len(entries(now, kind)) - len(entries(then, kind)) for kind in (Decide, ReverseDecision)
    )
    return _tallied("decision", made=made, reversed=reversed_)


def _changed_records(then: Study, now: Study) -> list[str]:
    """Where an image's file lies, and how the queues were dealt, changes no result."""
    settings = [replace(each.settings, campaign={}) for each in (then, now)]
    found = ["the settings changed"] * (settings[0] != settings[1])
    for table, what in _RECORDS.items():
        columns: Sequence[Any] = [each for each in table.c if each is not schema.image.c.path]
        old, new = (_rows(each, sa.select(*columns)) for each in (then, now))
        changed = sum(new[key] != row for key, row in old.items() if key in new)
        added, removed = len(new.keys() - old.keys()), len(old.keys() - new.keys())
        found += _tallied(what, changed=changed, added=added, removed=removed)
    return found


def _tallied(what: str, **counts: int) -> list[str]:
    return [f"{counted(count, what)} {how}" for how, count in counts.items() if count > 0]
