"""The raters' doubts as the lead goes through them, and answering them without a giveaway."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePath

import numpy as np

from napari_concord.model.doubts import ON_PATCH, Doubts, checked_text
from napari_concord.model.entities import TRIAL_ROUND, Patch, PatchSet, Rater, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.model.points import Points
from napari_concord.model.words import counted
from napari_concord.store import Study, history
from napari_concord.store.answers import Answer, add_answers, answers_to, replies_among
from napari_concord.store.doubts import doubted_readings, doubts_of
from napari_concord.store.events import record
from napari_concord.store.qualification import is_practice, is_trial

_ID_LENGTH = 10
_SHORTEST_NAME = 5  # a shorter one, such as "1" or "cell", turns up in any sentence
_TELLING_RATIO = 3
_FEWEST_TELLING = 3  # patches of each kind


class Standing(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    CLOSED = "closed"  # with no reply


@dataclass(frozen=True)
class AnswerDoubts(Event):
    action = "answer doubts"
    doubts: Sequence[str]
    text: str


@dataclass(frozen=True)
class Question:
    """An unsure or commented cell, or a comment on a patch."""

    reading: Reading
    rater: Rater
    patch: Patch
    cell: int
    xy: tuple[float, float] | None
    class_id: int | None
    unsure: bool
    comment: str
    edit: str  # that last raised it; a later comment opens it again
    standing: Standing
    reply: str

    @property
    def id(self) -> str:
        """Short enough to type, and the same for as long as the cell is there."""
        return hashlib.sha256(f"{self.reading.uuid} {self.cell}".encode()).hexdigest()[:_ID_LENGTH]


def questions(study: Study) -> list[Question]:
    """Patch by patch, whatever their sets. Excluded patches are left out."""
    with study.connection():
        readings = doubted_readings(study)
        if not readings:
            return []
        patches = {each.id: each for each in study.patches()}
        raters = {each.id: each for each in study.raters()}
        doubts, answers = doubts_of(study, readings), answers_to(study)
        readings = [r for r in readings if r.uuid in doubts and r.patch_id in patches]
        all_points = list(history.stream_whole(study, readings))
    replies = replies_among(answers)
    dealt_with = {(each.reading, each.cell, each.question) for each in answers}
    found = []
    for reading, points in zip(readings, all_points, strict=True):
        own = doubts[reading.uuid]
        rater, patch = raters[reading.rater_id], patches[reading.patch_id]
        for cell, xy, class_id in _places(own, points):
            edit, reply = own.questions[cell], replies.get((reading.uuid, cell))
            standing = Standing.OPEN
            if (reading.uuid, cell, edit) in dealt_with:
                standing = Standing.ANSWERED if reply else Standing.CLOSED
            unsure, comment = cell in own.unsure, own.comments.get(cell, "")
            said = unsure, comment, edit, standing, reply.text if reply else ""
            found.append(Question(reading, rater, patch, cell, xy, class_id, *said))
    return sorted(found, key=lambda each: (each.patch.id, each.rater.name))


def _places(
    doubts: Doubts, points: Points | None
) -> Iterator[tuple[int, tuple[float, float] | None, int | None]]:
    """The patch, and then the cells that are still marked, from the top down."""
    if ON_PATCH in doubts.comments:
        yield ON_PATCH, None, None
    if points is not None:
        own = np.sort(points[np.isin(points["id"], list(doubts.cells))], order=("y", "x"))
        for cell, x, y, class_id in own[["id", "x", "y", "class_id"]].tolist():
            if cell != ON_PATCH:
                yield cell, (x, y), class_id


def answer(study: Study, ids: Sequence[str], text: str) -> int:
    """Give these doubts one answer or, with none, close them. Returns how many they were."""
    text, wanted = checked_text(text, "An answer"), list(dict.fromkeys(ids))
    with study.transaction():
        known = {each.id: each for each in questions(study)}
        if unknown := [each for each in wanted if each not in known]:
            raise ConcordError(
                f"The study has no doubt '{unknown[0]}'. Its rater may have taken it back.",
                Remedy("See 'concord doubts list'.", "Look at the list again."),
            )
        chosen = [known[each] for each in wanted]
        if text and any(_is_test(study, each.reading) for each in chosen):
            raise ConcordError(
                "That doubt is from a qualification test, whose answers stay with the lead.",
                Remedy("Use 'concord doubts close'.", "Press “Close”."),
            )
        if text and study.patches(set=PatchSet.CONTROL):
            _refuse_names(chosen, text)
        numbers, new = Counter(each.reading for each in answers_to(study)), []
        for each in chosen:
            uuid = each.reading.uuid
            numbers[uuid] += 1
            said = each.cell, each.edit, text, each.class_id, study.actor
            new.append(Answer(uuid, numbers[uuid], *said))
        add_answers(study, new)
        if new:
            record(study, AnswerDoubts(wanted, text))
    return len(new)


def _is_test(study: Study, reading: Reading) -> bool:
    return is_trial(study, reading) and not is_practice(study, reading)


def _refuse_names(chosen: Sequence[Question], text: str) -> None:
    """On every patch alike. Annotators see no names, and one would let them know a patch again."""
    said = folded(text)
    for patch in {each.patch.id: each.patch for each in chosen}.values():
        image = patch.image
        for name in (patch.name, PurePath(image.name).stem, image.slide, image.patient):
            own = folded(name or "")
            if len(own) >= _SHORTEST_NAME and re.search(rf"(?<!\w){re.escape(own)}(?!\w)", said):
                raise ConcordError(
                    f"The answer holds the name '{name}', by which annotators could tell the "
                    "controls from other patches. Word it without that."
                )


def giveaway_notices(found: Sequence[Question]) -> list[str]:
    """Whether getting an answer, or none, tells a rater that a patch is a control."""
    tallies: dict[str, dict[bool, dict[str, bool]]] = defaultdict(lambda: {True: {}, False: {}})
    for each in (each for each in found if each.reading.round != TRIAL_ROUND):
        replied = tallies[each.rater.name][each.patch.set == PatchSet.CONTROL]
        replied[each.reading.uuid] = replied.get(each.reading.uuid, False) or bool(each.reply)
    notices = []
    for name, tally in sorted(tallies.items()):
        controls, others = tally[True].values(), tally[False].values()
        if min(len(controls), len(others)) < _FEWEST_TELLING:
            continue
        low, high = sorted([sum(controls) / len(controls), sum(others) / len(others)])
        if high >= 0.5 and high > _TELLING_RATIO * low:
            notices.append(
                f"'{name}' has answers on {sum(controls):,} of {counted(len(controls), 'control')} "
                f"with a doubt, and on {sum(others):,} of {counted(len(others), 'other patch')}, "
                "which is a giveaway. Answer the rest too."
            )
    return notices
