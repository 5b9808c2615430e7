"""Readings that the lead sent back: each is opened again, and conformity keeps its first version.

The comment is in the edit that opens it, since its edits are all that an annotator may read.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from napari_concord.model.entities import DecisionKind, Patch, Reading, State
from napari_concord.store import history, schema
from napari_concord.store.history import Edit, Save
from napari_concord.store.merged_ids import current_class_ids, current_rater_ids
from napari_concord.store.records import Records, as_reading, batches

SENT_BACK = "sent_back"  # in an edit's detail: the lead's comment
_COPY_OF = "copy_of"  # in the detail of an edit in an opened packet: the head that it stands for
_REOPEN = "reopen"
_DECIDED, _READING = schema.decided.c, schema.reading.c


def version_of(reading: Reading) -> dict[str, Any]:
    """What a correction changes of a finished reading, as `decided.first` stores it."""
    kept = ("head", "cells", "active_s", "assisted", "assisted_by")
    finished_at = reading.finished_at and reading.finished_at.isoformat()
    return {name: getattr(reading, name) for name in kept} | {"finished_at": finished_at}


def reopen(study: Records, readings: Sequence[Reading], comment: str) -> None:
    """They count as in no packet, so that the next one holds them."""
    handout = schema.handout
    with study.transaction() as db:
        history.store(study, [_reopening(study, each, {SENT_BACK: comment}) for each in readings])
        for uuids in batches([each.uuid for each in readings]):
            db.execute(handout.update().where(handout.c.reading.in_(uuids)).values(packed=False))


def restore(study: Records, decision_id: int) -> None:
    """Put back the versions that a decision sent back. Any corrections stay among the edits."""
    with study.transaction():
        classes, saves = current_class_ids(study), []
        for now, first in _versions(study, _DECIDED.decision == decision_id):
            points = history.points_of(study, first).copy()
            points["class_id"] = np.array([classes[c] for c in points["class_id"].tolist()], int)
            help_: dict[str, Any] = {"assisted": first.assisted, "assisted_by": first.assisted_by}
            save = history.replacement(now, points, study.actor, repair=True, **help_)
            saves.append(
                replace(save, reading=replace(save.reading, finished_at=first.finished_at))
            )
        history.store(study, saves)


def first_versions(study: Records) -> dict[str, Reading]:
    """By uuid, each reading that was ever sent back, as it was before.

    The anchor has no score to protect, so its corrections count once they are finished.
    """
    with study.connection():
        found = _versions(study, _DECIDED.kind == DecisionKind.SEND_BACK)
        anchor_id = study.settings.anchor_id if found else None
    return {
        now.uuid: first
        for now, first in reversed(found)
        if now.rater_id != anchor_id or now.state != State.FINISHED
    }


def scored_readings(study: Records, patches: Sequence[Patch] | None = None) -> list[Reading]:
    """The finished readings as conformity takes them: first versions, and rejected ones too.

    Otherwise a correction, or a rejection of someone's worst controls, would raise their score.
    """
    with study.connection():
        firsts, on = first_versions(study), study.patches() if patches is None else patches
        ids = {patch.id for patch in on}
        wanted: dict[str, Any] = {"state": State.FINISHED, "with_rejected": True}
        found = study.readings(**wanted) if patches is None else study.readings_on(on, **wanted)
    if firsts:
        found = [*(each for each in found if each.uuid not in firsts), *firsts.values()]
        found.sort(key=lambda each: (each.patch_id, each.rater_id, each.round, each.repeat))
    return [each for each in found if each.patch_id in ids]


def comment_on(study: Records, reading: Reading) -> str:
    """Why a reading was sent back, while it waits for its correction; otherwise ""."""
    if reading.state != State.OPEN:
        return ""
    for edit in reversed(history.lineage(history.edits_of(study, reading.uuid), reading.head)):
        if edit.state != State.OPEN:
            break
        if comment := (edit.detail or {}).get(SENT_BACK):
            return str(comment)
    return ""


def reopen_in_packet(study: Records, uuid: str, head: str, comment: str) -> None:
    """In an opened packet, follow the lead's send-back at `head`, once.

    The annotator's own edits stay its base, so that none which were not yet sent are lost.
    """
    with study.transaction():
        [reading] = study.readings(uuid=uuid)
        edits = history.edits_of(study, uuid)
        made_here = head in edits and edits[head].operation != history.REPLACE
        if not made_here and all(_copied(edit) != head for edit in edits.values()):
            history.store(study, [_reopening(study, reading, {SENT_BACK: comment, _COPY_OF: head})])


def keep_open(study: Records, uuids: Iterable[str]) -> None:
    """After a merge: work that was saved before the comment arrived is not its correction."""
    query = sa.select(_DECIDED.reading, _DECIDED.in_force).order_by(_DECIDED.decision)
    with study.transaction() as db:
        stands = dict(db.execute(query.where(_DECIDED.kind == DecisionKind.SEND_BACK)).all())
        for uuid in filter(stands.get, sorted(uuids)):
            [reading] = study.readings(uuid=uuid)
            edits = history.edits_of(study, uuid).values()
            own = (e for e in edits if SENT_BACK in (e.detail or {}) and not _copied(e))
            last = max(own, key=lambda edit: edit.at_utc)
            if reading.head not in _since(last, edits):
                detail = {**(last.detail or {}), _COPY_OF: last.uuid}
                history.store(study, [_reopening(study, reading, detail)])


def _copied(edit: Edit) -> str:
    return str((edit.detail or {}).get(_COPY_OF, ""))


def _since(first: Edit, edits: Iterable[Edit]) -> set[str]:
    """The edits that follow one, or follow a copy of one that does."""
    followers = defaultdict(list)
    for edit in edits:
        followers[edit.parent].append(edit.uuid)
        followers[_copied(edit)].append(edit.uuid)
    found = [first.uuid]
    for uuid in found:
        found += followers.pop(uuid, [])
    return set(found)


def _reopening(study: Records, reading: Reading, detail: dict[str, str]) -> Save:
    edit = Edit(
        reading.uuid,
        reading.head,
        study.actor,
        _REOPEN,
        State.OPEN,
        reading.active_s,
        detail=detail,
    )
    return Save(edit, history.advanced(reading, edit, reading.cells))


def _versions(study: Records, which: sa.ColumnElement[bool]) -> list[tuple[Reading, Reading]]:
    """Readings as they are, and as they were sent back; the earliest decision first."""
    query = sa.select(schema.reading, _DECIDED.first).join_from(schema.reading, schema.decided)
    with study.connection() as db:
        rows = db.execute(query.where(which).order_by(_DECIDED.decision)).all()
        raters = current_rater_ids(study) if rows else {}
    found = []
    for *row, first in rows:
        now, at = as_reading(row), first["finished_at"]
        first |= {
            "finished_at": at and datetime.fromisoformat(at),
            "assisted_by": raters.get(first["assisted_by"]),
        }
        found.append((now, replace(now, state=State.FINISHED, note="", **first)))
    return found
