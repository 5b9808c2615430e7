"""A qualification in packets: which patches are for practice, their answers, and the verdict.

A test patch travels as a bare picture, like any other.
"""

from collections.abc import Sequence
from dataclasses import asdict

from napari_concord.campaign import records
from napari_concord.campaign.archive import Writer
from napari_concord.campaign.examining import practice_answer
from napari_concord.model.entities import Patch, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import WritePacket
from napari_concord.store import Study
from napari_concord.store.changes import pack_points
from napari_concord.store.events import entries
from napari_concord.store.qualification import (
    Candidate,
    ChangeStanding,
    ExamScore,
    Standing,
    candidates,
    put_candidate,
    remove_candidate,
    trials,
)


def packed_trials(
    study: Study, rater_id: int, readings: Sequence[Reading]
) -> list[records.PacketTrial]:
    going = {each.uuid for each in readings}
    return [
        records.PacketTrial(reading=own.reading.uuid, attempt=own.attempt, practice=own.practice)
        for own in trials(study, [rater_id])[rater_id]
        if own.reading.uuid in going
    ]


def add_answer(
    writer: Writer, study: Study, uuid: str, patch: Patch, reference: Reading | None
) -> None:
    if reference is None:
        raise ConcordError(
            f"The anchor has no finished reading of the practice patch '{patch.name}'. Have them "
            "finish it, or exclude the patch."
        )
    points = records.shifted(practice_answer(study, reference), -patch.x, -patch.y)
    writer.add(f"practice/{uuid}.points", pack_points(points))


def packed_standing(study: Study, rater_id: int) -> records.PacketStanding | None:
    if (own := candidates(study).get(rater_id)) is None:
        return None
    fields = {name: value for name, value in asdict(own).items() if name != "rater_id"}
    return records.PacketStanding.model_validate(fields | {"standing": own.standing.value})


def verdicts_unsent(study: Study) -> set[int]:
    """The ids of those who work with packets, and have had none since their last verdict."""
    sent = {each.event.rater_id: each.id for each in reversed(entries(study, WritePacket))}
    judged = (each for each in entries(study, ChangeStanding) if each.event.step == "judge")
    return {e.event.rater_id for e in judged if e.id > sent.get(e.event.rater_id, e.id)}


def take_standing(study: Study, rater_id: int, sent: records.PacketStanding | None) -> None:
    if sent is None:
        remove_candidate(study, rater_id)
    else:
        result = ExamScore(**sent.result.model_dump()) if sent.result else None
        own = Candidate(rater_id, Standing(sent.standing), sent.attempt, sent.wanted, result)
        put_candidate(study, own)
