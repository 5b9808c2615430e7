"""The lead's answers to doubts. They are only ever added, and belong to one reading each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from napari_concord.store import schema
from napari_concord.store.records import Records, batches, new_uuid

_ANSWER = schema.answer.c


@dataclass(frozen=True)
class Answer:
    reading: str
    number: int  # counts the reading's answers from 1, since clocks differ
    cell: int  # the point's id, or `ON_PATCH`
    question: str  # the edit that raised the doubt
    text: str  # "" closes the doubt with no reply
    class_id: int | None = None  # as the cell then was
    actor: str = ""
    packed: bool = False
    uuid: str = field(default_factory=new_uuid)
    at_utc: datetime = field(default_factory=lambda: datetime.now(UTC))


def answers_to(study: Records, rater_id: int | None = None) -> list[Answer]:
    """To one rater or to all, reading by reading and oldest first."""
    query = schema.answer.select().order_by(_ANSWER.reading, _ANSWER.number, _ANSWER.uuid)
    if rater_id is not None:
        own = sa.select(schema.reading.c.uuid).where(schema.reading.c.rater_id == rater_id)
        query = query.where(_ANSWER.reading.in_(own))
    with study.connection() as db:
        return [Answer(**row._mapping) for row in db.execute(query).all()]


def replies_among(answers: Iterable[Answer]) -> dict[tuple[str, int], Answer]:
    """What raters are shown: by reading and cell, the newest answer that says anything."""
    return {(each.reading, each.cell): each for each in answers if each.text}


def add_answers(study: Records, answers: Sequence[Answer]) -> None:
    if answers:
        with study.transaction() as db:
            db.execute(schema.answer.insert(), [vars(each) for each in answers])


def mark_answers_packed(study: Records, uuids: Sequence[str]) -> None:
    with study.transaction() as db:
        for batch in batches(uuids):
            db.execute(schema.answer.update().where(_ANSWER.uuid.in_(batch)).values(packed=True))
