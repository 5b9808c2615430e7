"""Which models offer proposals, and the states that a study's own model has been through."""

from dataclasses import dataclass

import sqlalchemy as sa

from napari_concord.model.entities import Kind, Rater, State
from napari_concord.model.events import Event
from napari_concord.store import schema
from napari_concord.store.events import entries, last_event
from napari_concord.store.study import Study


@dataclass(frozen=True)
class Learned(Event):
    """A new state of the study's model. Its weights are in a file that is named after it."""

    action = "learn"
    checksum: str
    parent: str | None  # the checksum of the state that it went on from
    start: str  # the model that its line began with
    quick: bool
    class_ids: list[int]  # of the study, for each of its classes
    new_patch_ids: list[int]  # those that it learned from, and its parent had not
    lessons: str  # changes with anything that it learned from
    patches: int
    fields: dict[str, list[list[int]]]  # by open reading: the checked x, y, width and height
    cells: list[int]  # by class
    # Corrections per cell on the validation patches, if it was compared there.
    validation: float | None
    held_back: bool  # since it was worse than the one in use
    version: int = 1

    @property
    def name(self) -> str:
        return state_name(self.checksum)


@dataclass(frozen=True)
class UseState(Event):
    action = "use state"
    checksum: str | None  # None puts every state aside


@dataclass(frozen=True)
class ChoosePrefill(Event):
    action = "choose prefill"
    rater_id: int
    newest_rater_id: int  # a model that is added later takes over, as it always has


def state_name(checksum: str) -> str:
    """A state's file, and its name as a rater."""
    return f"learned-{checksum[:6]}"


def offered_models(study: Study) -> list[Rater]:
    """The models whose stored readings may serve as proposals, the preferred one first.

    That is the newest or the last chosen. A learned state must have been chosen, and the anchor
    holds the answers, so it is never among them.
    """
    with study.connection():
        raters, anchor_id = study.raters(), study.settings.anchor_id
        states = {entry.event.name for entry in entries(study, Learned)}
        choices = entries(study, ChoosePrefill)
    ranks = {r.id: (r.id, 0) for r in raters if r.name.partition(" (")[0] not in states}
    for entry in reversed(choices):
        ranks[entry.event.rater_id] = (entry.event.newest_rater_id, entry.id)
    models = [r for r in raters if r.kind == Kind.MODEL and r.id != anchor_id and r.id in ranks]
    return sorted(models, key=lambda rater: ranks[rater.id], reverse=True)


def chosen_model_id(study: Study) -> int | None:
    return choice.rater_id if (choice := last_event(study, ChoosePrefill)) else None


def has_read_all(study: Study, rater_id: int) -> bool:
    """Whether a rater has finished every patch that is not excluded."""
    patch, reading = schema.patch.c, schema.reading.c
    read = sa.select(reading.patch_id).filter_by(rater_id=rater_id, state=State.FINISHED)
    unread = sa.select(patch.id).where(~patch.excluded, patch.id.not_in(read)).limit(1)
    with study.connection() as db:
        return db.scalar(unread) is None
