"""The states of a study's own model: their files, their descent, and which one is in use."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path

from napari_concord.detector.class_mapping import Targets
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed
from napari_concord.store import Study
from napari_concord.store.events import entries
from napari_concord.store.prefill import ChoosePrefill, Learned, UseState

LEARNABLE = (PatchSet.TRAIN, None)
_KEPT = 10  # files of 6 MB, for each tier


class States:
    """As they stood when this was made. The log is in the study, and the files are beside it."""

    def __init__(self, study: Study) -> None:
        self._study = study
        with study.connection():
            self.entries = entries(study, Learned)  # the newest first
            self._uses = entries(study, UseState)
            self._choices = entries(study, ChoosePrefill)
        self._by_checksum = {entry.event.checksum: entry.event for entry in self.entries}
        turns = [(e.id, e.event.checksum) for e in self._uses]
        turns += [(e.id, e.event.checksum) for e in self.entries if not e.event.held_back]
        self._turns = sorted(turns, key=lambda turn: turn[0], reverse=True)

    @property
    def folder(self) -> Path:
        if path := self._study.path:
            return path.with_suffix(".learning")
        return user_data_path("napari-concord") / "learning" / self._study.uuid

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    @property
    def latest(self) -> Learned | None:
        """The state that was last put in use, whether or not it can still be used."""
        return self._by_checksum.get(self._turns[0][1] or "") if self._turns else None

    @cached_property
    def in_use(self) -> Learned | None:
        return self.latest if self.latest and not self.fault(self.latest) else None

    @property
    def is_preferred(self) -> bool:
        """Whether the state in use is newer than the last choice of a pre-fill."""
        return bool(self.in_use) and all(e.id < self._turns[0][0] for e in self._choices)

    def named(self, name: str) -> Learned:
        states = {state.name: state for state in self._by_checksum.values()}
        if name not in states:
            known = listed(own for own in states if self.path(own).is_file()) or "none"
            raise ConcordError(f"The study's model has no state '{name}'. It has: {known}.")
        return states[name]

    def with_checksum(self, checksum: str) -> Learned | None:
        return self._by_checksum.get(checksum)

    def of_rater(self, rater_name: str) -> Learned | None:
        with suppress(ConcordError):
            return self.named(rater_name.partition(" (")[0])
        return None

    def fault(self, state: Learned) -> str:
        """Why a state cannot be used, if it cannot."""
        if not self.path(state.name).is_file():
            return f"The file of {state.name} is not in {self.folder}."
        return self.leak(state)

    def leak(self, state: Learned) -> str:
        """Sets can change after the learning."""
        if moved := [self._reserved[i] for i in sorted(self.patch_ids(state) & {*self._reserved})]:
            return (
                f"{state.name} learned from what are now control, validation or test patches: "
                f"{listed(moved)}."
            )
        return ""

    @cached_property
    def _reserved(self) -> dict[int, str]:
        sets = [each for each in PatchSet if each not in LEARNABLE]
        return {patch.id: patch.name for patch in self._study.patches(set=sets)}

    def patch_ids(self, state: Learned | None) -> set[int]:
        """Every patch that a state or its forebears learned from."""
        return {patch_id for each in self._line(state) for patch_id in each.new_patch_ids}

    def _line(self, state: Learned | None) -> Iterator[Learned]:
        for _ in self.entries:
            if state is None:
                return
            yield state
            state = self._by_checksum.get(state.parent or "")

    def targets(self, state: Learned) -> Targets:
        """By id, so that a state outlives the renaming of a class."""
        classes = {each.id: each for each in self._study.classes()}
        return tuple(classes.get(class_id) for class_id in state.class_ids)

    def prune(self) -> None:
        """Keep the latest that were in use, the last held back, and all that someone chose."""
        states = [entry.event for entry in self.entries]
        kept = [state for state in states if state.held_back][:2]
        for quick in (True, False):
            kept += [s for s in states if s.quick == quick and not s.held_back][:_KEPT]
        names = {rater.id: rater.name for rater in self._study.raters()}
        chosen = [self.of_rater(names.get(entry.event.rater_id, "")) for entry in self._choices]
        chosen += [self.with_checksum(entry.event.checksum or "") for entry in self._uses]
        for name in {s.name for s in states} - {s.name for s in [*kept, *chosen] if s}:
            with suppress(OSError):
                self.path(name).unlink()
