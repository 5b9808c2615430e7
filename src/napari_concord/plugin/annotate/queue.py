"""Every patch in order, as one rater's queue."""

from napari_concord.model.entities import Rater, Reading, State
from napari_concord.study import Study
from napari_concord.study.store import new_uuid

_DONE = (State.FINISHED, State.UNUSABLE)


class RaterQueue:
    def __init__(self, study: Study, rater: Rater) -> None:
        self._study, self._rater = study, rater

    def readings(self) -> list[Reading]:
        round_, rater_id = self._study.settings.round, self._rater.id
        found = self._study.readings(rater_id=rater_id, round=round_, repeat=0)
        stored = {each.patch_id: each for each in found}
        return [
            stored.get(patch.id) or Reading(new_uuid(), patch.id, rater_id, round_)
            for patch in self._study.patches()
        ]

    def resume(self) -> Reading | None:
        left = [each for each in self.readings() if each.state not in _DONE]
        return min(left, key=lambda each: each.state != State.OPEN, default=None)

    def after(self, reading: Reading) -> Reading | None:
        left = [
            e for e in self.readings() if e.state not in _DONE and e.patch_id != reading.patch_id
        ]
        return min(left, key=lambda each: each.patch_id < reading.patch_id, default=None)

    def before(self, reading: Reading) -> Reading | None:
        return next((e for e in self.readings()[::-1] if e.patch_id < reading.patch_id), None)

    def position(self, reading: Reading) -> int:
        return sum(each.patch_id <= reading.patch_id for each in self.readings())

    def counts(self) -> tuple[int, int]:
        readings = self.readings()
        return sum(each.state in _DONE for each in readings), len(readings)
