"""The lead's decisions on raters' work. Each is an event, and `decided` lists its readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from napari_concord.model.entities import DecisionKind, Reading, State
from napari_concord.model.events import Event
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted
from napari_concord.store import schema
from napari_concord.store.events import Entry, entries, record
from napari_concord.store.merged_ids import current_rater_ids
from napari_concord.store.records import Records, as_reading, is_rejected

_DECIDED, _READING = schema.decided.c, schema.reading.c


@dataclass(frozen=True)
class Decide(Event):
    action = "decide"
    kind: str
    rater_id: int
    rater: str  # the name at the time
    reason: str  # of a send-back, the comment that the rater sees
    finding: str  # the headline that the lead acted on, if any
    chosen: str  # how the readings were chosen, in words
    readings: int
    exposed: Sequence[str]  # the controls that it gave away
    figures: Mapping[str, Any]
    version: int = 1


@dataclass(frozen=True)
class ReverseDecision(Event):
    action = "reverse decision"
    id: int  # the decision's event
    reason: str
    figures: Mapping[str, Any]
    version: int = 1


@dataclass(frozen=True)
class PastDecision:
    made: Entry[Decide]
    rater: str  # the name now
    reversal: Entry[ReverseDecision] | None


class Outcome(StrEnum):
    """Where the decisions in force leave a reading that was finished."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    SENT_BACK = "sent_back"  # and not yet corrected
    UNDECIDED = "undecided"


def add_decision(
    study: Records,
    decision: Decide,
    readings: Sequence[Reading],
    firsts: Mapping[str, Mapping[str, Any]] | None = None,
) -> int:
    """Returns its id. `firsts` are the versions that conformity is to keep, by reading."""
    with study.transaction() as db:
        decision_id = record(study, decision)
        about = {"decision": decision_id, "kind": decision.kind}
        rows = [about | {"reading": r.uuid, "first": (firsts or {}).get(r.uuid)} for r in readings]
        db.execute(schema.decided.insert(), rows)
    return decision_id


def add_reversal(study: Records, reversal: ReverseDecision) -> None:
    with study.transaction() as db:
        own = _DECIDED.decision == reversal.id
        db.execute(schema.decided.update().where(own).values(in_force=False))
        record(study, reversal)


def past_decisions(study: Records) -> list[PastDecision]:
    """Oldest first, the reversed ones too."""
    with study.connection():
        if not (made := entries(study, Decide)):
            return []
        reversals = {entry.event.id: entry for entry in entries(study, ReverseDecision)}
        names, now = {each.id: each.name for each in study.raters()}, current_rater_ids(study)
    return [
        PastDecision(e, names.get(now.get(e.event.rater_id, 0), e.event.rater), reversals.get(e.id))
        for e in reversed(made)
    ]


def readings_of(study: Records, decision_id: int) -> list[Reading]:
    """As they now stand."""
    query = schema.reading.select().join(schema.decided).where(_DECIDED.decision == decision_id)
    with study.connection() as db:
        return [as_reading(row) for row in db.execute(query.order_by(_READING.patch_id))]


def latest_in_force(study: Records, kind: DecisionKind) -> dict[str, int]:
    """By reading, the id of the last decision of that kind which is not reversed."""
    query = sa.select(_DECIDED.reading, sa.func.max(_DECIDED.decision))
    query = query.where(_DECIDED.in_force, _DECIDED.kind == kind).group_by(_DECIDED.reading)
    with study.connection() as db:
        return dict(db.execute(query).all())


def to_be_read_again(study: Records) -> set[str]:
    """The readings that do not count among their patch's readers."""
    return set(latest_in_force(study, DecisionKind.READ_AGAIN))


def rejected_uuids(study: Records) -> set[str]:
    """The readings that are left out. There are none while rejected work is asked for."""
    with study.connection() as db:
        return set(db.scalars(sa.select(_DECIDED.reading).where(is_rejected(_DECIDED.reading))))


def outcomes(study: Records, readings: Sequence[Reading]) -> list[Outcome]:
    """A rejection overrides all else, and a send-back ends an earlier acceptance."""
    with study.connection():
        accepted, sent_back, rejected = (
            latest_in_force(study, kind)
            for kind in (DecisionKind.ACCEPT, DecisionKind.SEND_BACK, DecisionKind.REJECT)
        )

    def outcome(reading: Reading) -> Outcome:
        if reading.uuid in rejected:
            return Outcome.REJECTED
        if reading.uuid in sent_back and reading.state == State.OPEN:
            return Outcome.SENT_BACK
        stands = accepted.get(reading.uuid, 0) > sent_back.get(reading.uuid, 0)
        return Outcome.ACCEPTED if stands else Outcome.UNDECIDED

    return [outcome(each) for each in readings]


def left_out_notices(study: Records, with_rejected: bool) -> list[str]:
    """What the decisions do to an export or a count."""
    with study.connection():
        rejected = latest_in_force(study, DecisionKind.REJECT)
        sent_back = latest_in_force(study, DecisionKind.SEND_BACK).keys() - rejected.keys()
        waiting = (
            sum(r.uuid in sent_back for r in study.readings(state=State.OPEN)) if sent_back else 0
        )
    theirs, notices = counted(len(rejected), "rejected reading"), list[str]()
    if rejected and with_rejected:
        notices.append(f"Not left out, as was asked: {theirs}.")
    elif rejected:
        ask = Remedy("--with-rejected takes them too.", "", about="with_rejected")
        notices.append(Message(f"Left out: {theirs}.", ask))
    if waiting:
        notices.append(f"Left out until corrected: {counted(waiting, 'reading')} sent back.")
    return notices
