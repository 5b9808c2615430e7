"""Writing typed events to a study's log, and reading them back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from napari_concord.model.events import Event
from napari_concord.store import schema
from napari_concord.store.records import Records

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Entry(Generic[E]):
    id: int
    at_utc: datetime
    actor: str
    event: E


def record(study: Records, event: Event) -> int:
    """Returns the entry's id."""
    return study.log(event.action, **event.detail())


def entries(study: Records, kind: type[E], most: int | None = None) -> list[Entry[E]]:
    """The events of one kind, newest first."""
    table = schema.event
    query = table.select().where(table.c.action == kind.action).order_by(table.c.id.desc())
    with study.connection() as db:
        rows = db.execute(query.limit(most)).all()
    return [Entry(row.id, row.at_utc, row.actor, kind.from_detail(row.detail)) for row in rows]


def last_event(study: Records, kind: type[E]) -> E | None:
    return next((entry.event for entry in entries(study, kind, 1)), None)
