"""A qualification's rules, where each candidate stands, and their practice and test readings.

The rules are in the log and not in the settings, which an annotator's login can read.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

import sqlalchemy as sa

from napari_concord.model.entities import TRIAL_ROUND, Reading, State
from napari_concord.model.events import Event
from napari_concord.model.points import Points
from napari_concord.store import schema
from napari_concord.store.changes import pack_points, unpack_points
from napari_concord.store.events import last_event
from napari_concord.store.handouts import is_handed_out
from napari_concord.store.study import Study, as_reading, batches

_CANDIDATE, _TRIAL, _READING = schema.candidate.c, schema.trial.c, schema.reading.c
_ANSWER = schema.practice_answer.c
# Half the 95% interval of a one-patch score, for an asthma expert near 0.7. It stands in where a
# test has too few patches for an interval of its own.
_REACH_OF_ONE_PATCH = 0.38


class Standing(StrEnum):
    WAITING = "waiting"  # for enough fresh patches with a reference
    TESTING = "testing"
    FAILED = "failed"
    PASSED = "passed"
    OVERRIDDEN = "overridden"


PENDING = (Standing.WAITING, Standing.TESTING)
HELD = (*PENDING, Standing.FAILED)  # these get no paid work


@dataclass(frozen=True)
class Qualification(Event):
    action = "set qualification"
    pass_mark: float
    test_patches: int
    practice_ids: Sequence[int]
    test_ids: Sequence[int]  # tests draw on these or, with none, on the other controls
    in_force: bool = True
    version: int = 1


@dataclass(frozen=True)
class ChangeStanding(Event):
    action = "qualify"
    rater_id: int
    rater: str
    step: str  # "enrol", "deal", "judge", "extend", "retake" or "override"
    standing: str
    attempt: int
    wanted: int
    result: Mapping[str, object] | None
    reason: str


@dataclass(frozen=True)
class ExamScore:
    mf1: float
    low: float | None  # the 95% interval; None on too few patches
    high: float | None
    patches: int
    pass_mark: float

    @property
    def is_close(self) -> bool:
        """Too close to call: on other patches it could well fall on the mark's other side."""
        if self.low is None or self.high is None:
            return abs(self.mf1 - self.pass_mark) < _REACH_OF_ONE_PATCH / self.patches**0.5
        return self.low < self.pass_mark <= self.high


@dataclass(frozen=True)
class Candidate:
    rater_id: int
    standing: Standing
    attempt: int
    wanted: int  # how many test patches this attempt has
    result: ExamScore | None = None


@dataclass(frozen=True)
class Trial:
    """A reading of a practice or test patch."""

    reading: Reading
    attempt: int
    practice: bool


def qualification_of(study: Study) -> Qualification | None:
    """None where the lead has set none, or has ended it."""
    rules = last_event(study, Qualification)
    return rules if rules and rules.in_force else None


def pass_mark(study: Study) -> float | None:
    return rules.pass_mark if (rules := qualification_of(study)) else None


def is_held() -> sa.ColumnElement[bool]:
    """A condition on the reading table: has its rater still to qualify?"""
    held = sa.select(_CANDIDATE.rater_id).where(_CANDIDATE.standing.in_(HELD))
    return _READING.rater_id.in_(held)


def candidates(study: Study) -> dict[int, Candidate]:
    """By rater id."""
    with study.connection() as db:
        rows = db.execute(schema.candidate.select().order_by(_CANDIDATE.rater_id)).all()
    return {
        row.rater_id: Candidate(
            *(row.rater_id, Standing(row.standing), row.attempt, row.wanted),
            ExamScore(**row.result) if row.result else None,
        )
        for row in rows
    }


def put_candidate(study: Study, candidate: Candidate) -> None:
    with study.transaction() as db:
        db.execute(schema.candidate.delete().where(_CANDIDATE.rater_id == candidate.rater_id))
        db.execute(schema.candidate.insert(), asdict(candidate))


def remove_candidate(study: Study, rater_id: int) -> None:
    with study.transaction() as db:
        db.execute(schema.candidate.delete().where(_CANDIDATE.rater_id == rater_id))


def trials(study: Study, rater_ids: Sequence[int]) -> dict[int, list[Trial]]:
    """By rater id, in the order of their queue, and then those that have left it."""
    query = sa.select(schema.reading, _TRIAL.attempt, _TRIAL.practice).join(schema.trial)
    query = query.order_by(_READING.queue_position.nulls_last(), _READING.patch_id)
    found = defaultdict(list)
    with study.connection() as db:
        for ids in batches(rater_ids):
            for *row, attempt, practice in db.execute(query.where(_READING.rater_id.in_(ids))):
                reading = as_reading(row)
                found[reading.rater_id].append(Trial(reading, attempt, practice))
    return found


def add_trials(study: Study, new: Sequence[Trial]) -> None:
    if new:
        rows = [
            {"reading": t.reading.uuid, "attempt": t.attempt, "practice": t.practice} for t in new
        ]
        with study.transaction() as db:
            db.execute(schema.reading.insert(), [vars(each.reading) for each in new])
            db.execute(schema.trial.insert(), rows)


def is_trial(study: Study, reading: Reading) -> bool:
    """Whether it is a practice or a test reading."""
    return reading.round == TRIAL_ROUND


def is_practice(study: Study, reading: Reading) -> bool:
    if reading.round != TRIAL_ROUND:
        return False
    with study.connection() as db:
        return bool(db.scalar(sa.select(_TRIAL.practice).where(_TRIAL.reading == reading.uuid)))


def put_answer(study: Study, reading_uuid: str, points: Points) -> None:
    with study.transaction() as db:
        db.execute(schema.practice_answer.delete().where(_ANSWER.reading == reading_uuid))
        row = {"reading": reading_uuid, "points": pack_points(points)}
        db.execute(schema.practice_answer.insert(), row)


def answer_to(study: Study, reading: Reading) -> Points | None:
    """The reference of a practice reading, once its rater has finished it."""
    if reading.state != State.FINISHED or reading.round != TRIAL_ROUND:
        return None
    with study.connection() as db:
        packed = db.scalar(sa.select(_ANSWER.points).where(_ANSWER.reading == reading.uuid))
    return None if packed is None else unpack_points(packed)


def seen_patches(study: Study, rater_id: int) -> set[int]:
    """The ids of those that the rater has read, or been shown or sent, in any round."""
    handout = schema.handout.c
    read = sa.select(_READING.patch_id).where(_READING.head.is_not(None) | is_handed_out())
    sent = sa.select(handout.patch_id).where(handout.rater_id == rater_id)
    with study.connection() as db:
        return set(db.scalars(sa.union(read.where(_READING.rater_id == rater_id), sent)))


def withdraw_trials(study: Study, uuids: Sequence[str]) -> None:
    """Take them out of their queue. Those that have reached their rater stay in the study."""
    with study.transaction() as db:
        for batch in batches(uuids):
            chosen = _READING.uuid.in_(batch)
            unseen = _READING.head.is_(None) & ~is_handed_out()
            db.execute(schema.reading.delete().where(chosen, unseen))
            db.execute(schema.reading.update().where(chosen).values(queue_position=None))
