"""Every decision and change in a study, in the order of time."""

import heapq
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import schema
from napari_concord.store.changes import Change
from napari_concord.store.merged_ids import current_rater_ids
from napari_concord.store.study import Study

_ROWS_AT_ONCE = 2000
_SOURCES = (schema.event, schema.edit)


class AuditRow(NamedTuple):
    """An entry of the log, or an edit of a reading. Raters and patches have their present names."""

    at_utc: datetime
    by: str
    kind: str  # "event" or "edit"
    action: str
    rater: str
    patch: str
    round: int | None
    points_removed: int | None
    points_added: int | None
    reason: str
    detail: str  # JSON
    id: str  # an event's number, or an edit's uuid
    follows: str  # the edit before it in its reading, which settles the order where clocks do not


def audit_rows(study: Study, progress: Progress = no_progress) -> Iterator[AuditRow]:
    """A batch at a time. Go through them inside one `study.connection()`."""
    with study.connection() as db:
        total = sum(db.scalar(sa.select(sa.func.count()).select_from(t)) or 0 for t in _SOURCES)
        rows = heapq.merge(_events(study, db), _edits(db), key=lambda row: row.at_utc)
        for done, row in enumerate(rows):
            if not done % _ROWS_AT_ONCE:
                progress(done, total)
            yield row


def _events(study: Study, db: sa.Connection) -> list[AuditRow]:
    names = {each.id: each.name for each in study.raters()}
    raters = {old: names[now] for old, now in current_rater_ids(study).items()}
    patches = {each.id: each.name for each in study.patches(with_excluded=True)}
    table, rows = schema.event, []
    about: dict[int, str] = {}  # by event, for a reversal, which names only its decision
    for row in db.execute(table.select().order_by(table.c.at_utc, table.c.id)).all():
        detail, subject = row.detail, row.action.partition(" ")[2]
        rater_id = detail.get("id") if subject in ("rater", "raters") else detail.get("rater_id")
        about[row.id] = raters.get(
            rater_id, about.get(detail.get("id"), "") * (subject == "decision")
        )
        patch_ids = detail.get("ids", ()) if subject == "patches" else detail.get("patch_ids", ())
        patch = patches.get(patch_ids[0], "") if len(patch_ids) == 1 else ""
        action = detail["kind"] if row.action == "decide" else row.action
        rows.append(
            AuditRow(
                row.at_utc, row.actor, "event", action, about[row.id], patch, None, None, None,
                _reason(detail), _json(detail), str(row.id), "",
            )
        )  # fmt: skip
    return rows


def _edits(db: sa.Connection) -> Iterator[AuditRow]:
    edit, reading, rater, patch = schema.edit, schema.reading, schema.rater, schema.patch
    whole = sa.case((edit.c.operation == "replace", schema.snapshot.c.points))
    query = sa.select(
        edit, rater.c.name.label("rater"), patch.c.name.label("patch"), reading.c.round,
        whole.label("whole"),
    )  # fmt: skip
    query = query.select_from(
        edit.join(reading)
        .join(rater, rater.c.id == reading.c.rater_id)
        .join(patch, patch.c.id == reading.c.patch_id)
        .outerjoin(schema.snapshot, schema.snapshot.c.edit == edit.c.uuid)
    )
    query = query.order_by(edit.c.at_utc, edit.c.reading, edit.c.active_s, edit.c.uuid)
    for row in db.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
        change, detail = Change.unpack(row.whole or row.payload), row.detail or {}
        yield AuditRow(
            row.at_utc, row.actor, "edit", row.operation, row.rater, row.patch, row.round,
            None if row.whole else len(change.removed), len(change.added), _reason(detail),
            _json(detail), row.uuid, row.parent or "",
        )  # fmt: skip


def _reason(detail: Mapping[str, Any]) -> str:
    keys = ("reason", "sent_back", "comment", "note")
    return next((str(detail[key]) for key in keys if detail.get(key)), "")


def _json(detail: Mapping[str, Any]) -> str:
    return json.dumps(detail, ensure_ascii=False) if detail else ""
