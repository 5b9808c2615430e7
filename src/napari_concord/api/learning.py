"""A pre-fill that learns from a study's corrected patches."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from napari_concord.api.prefill import refuse_packet
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.plan import campaign_of
from napari_concord.detector.corrections import corrections_curve
from napari_concord.detector.lessons import Fields, Lessons
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.opening import open_source
from napari_concord.detector.outputs import check_model_output, make_folder
from napari_concord.detector.platforms import require_torch
from napari_concord.detector.states import States
from napari_concord.detector.suggestions import MOST_SUGGESTIONS, suggest_patches
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import weighted
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.events import record
from napari_concord.store.prefill import Learned, UseState, chosen_model_id

NO_STATE = "none"
_FEW_CELLS = 10


@dataclass(frozen=True)
class Learning:
    """What a study's own model has learned. In a campaign, it is for the lead's eyes only."""

    line: str  # what the state in use has learned from, in a sentence
    state: str | None  # its name
    path: Path | None  # its model file
    # The newest first: name, at_utc, tier, patches, fields, cells, validation (corrections per
    # cell), held_back, in_use and kept (whether its file is there).
    states: pd.DataFrame
    # The oldest first: patch, rater, model, cells, corrections and flattered.
    curve: pd.DataFrame
    caveat: str  # to show with the curve
    lead_only: bool
    released: bool  # whether the state in use is the one that was last given to everyone


class LearningActions(StudyBase):
    def learn(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        start: str | os.PathLike[str] | None = None,
        quick: bool = False,
        checked: Mapping[str, Sequence[Sequence[int]]] | None = None,
        rater: str | None = None,
        device: str = "auto",
    ) -> Learning:
        """Learn from the finished readings, but never from control, validation or test patches.

        A quick tier takes seconds, and a slow one follows unless `quick`. Each gives a state, which
        is put in use unless it is worse than the last. A tier with nothing new is skipped.
        `start` is a model file, or "shipped", to begin again from. `checked` gives, by patch, the
        x, y, width and height of fields in which `rater` has marked every cell of an open reading.
        They are remembered, until an empty list forgets them. `output` gets the model in use.
        """
        store = self._store
        refuse_packet(store)
        require_torch("Learning")
        first = SHIPPED_MODEL if start == "shipped" else Path(start).resolve() if start else None
        states = States(store)
        if output:
            check_model_output(Path(output), [SHIPPED_MODEL, first, states.folder])
        lessons = Lessons(store, _fields(store, states, checked or {}, rater), tell)
        _check(lessons)
        tiers = [
            own for own in (True, False)[: 2 - quick] if first or _is_due(states, lessons, own)
        ]
        if tiers:
            _learn(store, lessons, tiers, first, device)
        elif not quick:
            tell("There is nothing new to learn from.")
        learning = self.learning()
        if output:
            if not learning.path:
                tell(f"No state is in use, so {output} is the model that it started from.")
            with replacing(Path(output)) as draft:
                shutil.copyfile(learning.path or first or SHIPPED_MODEL, draft)
        return learning

    def learning(self) -> Learning:
        """What the study's model has learned from, and the corrections that each patch needed."""
        store = self._store
        states = States(store)
        state, curve = states.in_use, corrections_curve(store, states)
        chosen_id = chosen_model_id(store)
        chosen = [states.of_rater(each.name) for each in store.raters() if each.id == chosen_id]
        flattered = (
            "Readings that began from the proposals flatter them: an error that was let pass is "
            "not counted."
        )
        return Learning(
            _line(states),
            state.name if state else None,
            states.path(state.name) if state else None,
            _table(states),
            curve,
            flattered if curve["flattered"].any() else "",
            campaign_of(store.settings) is not None,
            state is not None and state in chosen,
        )

    def use_state(self, name: str | None) -> Learning:
        """Go back to an earlier state, take one that was held back, or with None put all aside."""
        store = self._store
        with all_or_nothing(store):
            states = States(store)
            state = None if name in (None, NO_STATE) else states.named(str(name))
            if state and (fault := states.fault(state)):
                raise ConcordError(fault)
            record(store, UseState(state.checksum if state else None))
        return self.learning()

    def suggest_patches(self, count: int = 5, *, device: str = "auto") -> pd.DataFrame:
        """The unread patches where the model is least sure, spread over the slides.

        Columns: patch, slide and doubt, from 0 to 1. In a campaign, only the lead may see them.
        """
        refuse_packet(self._store)
        if not 1 <= count <= MOST_SUGGESTIONS:
            raise ConcordError(f"Ask for 1 to {MOST_SUGGESTIONS} suggestions, not {count}.")
        states = States(self._store)
        model = states.path(states.in_use.name) if states.in_use else None
        detector = open_source(model, device, fast=True)
        return suggest_patches(self._store, detector, count, current_progress())


def _learn(
    store: Study, lessons: Lessons, tiers: list[bool], first: Path | None, device: str
) -> None:
    from napari_concord.detector.devices import device_notices
    from napari_concord.detector.learning import learn_round

    states = States(store)
    make_folder(states.folder)
    if states.latest and not states.in_use and not first:
        tell(f"{states.fault(states.latest)} So it learns afresh.")
    if tiers[0]:
        tell(*device_notices(device), *_class_notices(lessons))
    stages = weighted(current_progress(), *(1 if quick else 8 for quick in tiers))
    for quick, progress in zip(tiers, stages, strict=True):
        state = learn_round(store, lessons, quick, first, device, progress, tell)
        first = first if state.held_back else None


def _fields(
    store: Study, states: States, checked: Mapping[str, Sequence[Sequence[int]]], rater: str | None
) -> Fields:
    fields = dict(states.entries[0].event.fields) if states.entries else {}
    for patch, boxes in checked.items():
        if rater is None:
            raise ConcordError("Say which rater checked the fields.")
        if any(len(box) != 4 for box in boxes):
            raise ConcordError(f"Each field of '{patch}' needs an x, a y, a width and a height.")
        uuid = store.reading(store.patch(patch).id, store.rater(rater).id).uuid
        own = [[int(value) for value in box] for box in boxes]
        fields[uuid] = fields.get(uuid, []) + own if own else []
    return fields


def _check(lessons: Lessons) -> None:
    if not lessons.all:
        raise ConcordError(
            "There is nothing to learn from yet. Finish a patch, or mark every cell of a few "
            "fields. Control, validation and test patches are never learned from."
        )
    if not lessons.cells.any():
        raise ConcordError(
            "There are no cells to learn from: all that is finished or checked is empty. Mark a "
            "patch that has some."
        )


def _class_notices(lessons: Lessons) -> list[str]:
    counts = dict(zip((each.name for each in lessons.classes), lessons.cells, strict=True))
    notices = []
    if none := [name for name, count in counts.items() if not count]:
        notices.append(f"No cell of {listed(none)} is marked yet. Mark a patch that has some.")
    if few := [name for name, count in counts.items() if 0 < count < _FEW_CELLS]:
        notices.append(f"Under {_FEW_CELLS} cells of {listed(few)} are marked. Expect mistakes.")
    return notices


def _is_due(states: States, lessons: Lessons, quick: bool) -> bool:
    """A slow round also answers for the quick one."""
    last = states.entries[0].event if states.entries else None
    if last is None or last.lessons != lessons.key or not (states.in_use or last.held_back):
        return True
    return last.quick and not quick


def _line(states: States) -> str:
    if not (state := states.in_use):
        if states.latest:
            return states.fault(states.latest)
        return "No learned state is in use." if states.entries else "It has learned nothing yet."
    sources = [counted(state.patches, "patch", "patches")] * bool(state.patches)
    sources += [counted(_field_count(state), "field")] * bool(state.fields)
    line = f"Learned from {' and '.join(sources)} with {counted(sum(state.cells), 'cell')}."
    if state.validation is not None:
        line += f" On validation patches, {state.validation:.2f} corrections per cell."
    newest = states.entries[0].event
    if newest.held_back and newest != state:
        line += " A newer state was worse, and is held back."
    return line


def _field_count(state: Learned) -> int:
    return sum(map(len, state.fields.values()))


def _table(states: States) -> pd.DataFrame:
    columns = ["name", "at_utc", "tier", "patches", "fields", "cells", "validation"]
    rows = [
        (
            *(own.name, entry.at_utc, "quick" if own.quick else "slow", own.patches),
            *(_field_count(own), sum(own.cells), own.validation, own.held_back),
            *(own == states.in_use, states.path(own.name).is_file()),
        )
        for entry in states.entries
        for own in [entry.event]
    ]
    table = pd.DataFrame(rows, columns=[*columns, "held_back", "in_use", "kept"])
    return table.astype({"validation": float})
