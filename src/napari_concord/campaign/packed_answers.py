"""The lead's answers in packets: the bare text, under the reading's random name.

Each packet holds all of a rater's answers, so that the newest is enough. They go by the same rule
on every patch, and say nothing of who wrote them, or when.
"""

from collections.abc import Collection, Iterable, Sequence

from napari_concord.campaign import records
from napari_concord.store import Study
from napari_concord.store.answers import Answer, add_answers, answers_to, replies_among
from napari_concord.store.handouts import packed_for
from napari_concord.store.merged_ids import current_rater_ids


def _replies(study: Study, rater_id: int, also: Collection[str] = ()) -> list[Answer]:
    """On the readings that went out in packets, and `also` on these."""
    with study.connection():
        replies = replies_among(answers_to(study, rater_id)).values()
        if not replies:
            return []
        ids = [old for old, now in current_rater_ids(study).items() if now == rater_id]
        sent = packed_for(study, ids).union(also)
    return [each for each in replies if each.reading in sent]


def answers_wait(study: Study, rater_id: int) -> bool:
    """Whether a packet is worth writing even with no patch in it."""
    return any(not each.packed for each in _replies(study, rater_id))


def packed_answers(study: Study, rater_id: int, going: Iterable[str]) -> list[records.PacketAnswer]:
    """`going` are the uuids of the packet's own readings."""
    fields = records.PacketAnswer.model_fields
    return [
        records.PacketAnswer(**{name: getattr(each, name) for name in fields})
        for each in _replies(study, rater_id, set(going))
    ]


def take_answers(study: Study, answers: Sequence[records.PacketAnswer]) -> None:
    """Those that are new, on the readings that this computer has."""
    if answers:
        have = {each.uuid for each in study.readings(with_trials=True)}
        known = {each.uuid for each in answers_to(study)}
        new = {a.uuid: a for a in answers if a.reading in have and a.uuid not in known}
        add_answers(study, [Answer(**each.model_dump()) for each in new.values()])
