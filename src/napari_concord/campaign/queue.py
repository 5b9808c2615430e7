"""One rater's way through their patches."""

from bisect import bisect_left, insort
from collections import deque

from napari_concord.campaign.plan import campaign_of
from napari_concord.model.entities import TRIAL_ROUND, Rater, Reading, State
from napari_concord.store import Study
from napari_concord.store.handouts import DONE
from napari_concord.store.qualification import Standing, candidates
from napari_concord.store.queues import claim, queue_order
from napari_concord.store.study import Settings, new_uuid

_Key = tuple[int, int, int]  # a patch's id, the round and the repeat
_NOT_QUALIFIED = {
    Standing.WAITING: "Your practice and test are not ready yet. Ask the study's lead.",
    Standing.FAILED: "You have no patches. The study's lead can offer you a further test.",
}


class RaterQueue:
    """The rater's share of this round or, in a study with no campaign, every patch in order.

    The order is read once for each change of the study's structure. A step then costs a few
    look-ups, however large the study is.
    """

    def __init__(self, study: Study, rater: Rater) -> None:
        self._study, self._rater_id = study, rater.id
        self._revision: int | None = None
        self._settings = Settings()
        self._paused = False
        self._keys: list[_Key] = []
        self._places: dict[_Key, int] = {}
        self._left: list[int] = []  # the places still to do, in order
        self._begun: set[int] = set()
        self._shown: deque[int] = deque(maxlen=2)  # an editor may have changed these since

    def resume(self) -> Reading | None:
        """The first reading that is begun or, failing that, the first that is to do."""
        self._catch_up()
        return self._next_from(min(self._begun, default=0))

    def after(self, reading: Reading) -> Reading | None:
        """The next other reading to do, going round to those that were skipped."""
        place = self._place_of(reading)
        return self._next_from(0 if place is None else place + 1, but=place)

    def before(self, reading: Reading) -> Reading | None:
        """The previous reading, done or not."""
        place = self._place_of(reading)
        return self._serve(place - 1) if place else None

    def claim(self, reading: Reading) -> Reading | None:
        """Take one of `readings` out of turn. None if it has since gone to someone else."""
        place = self._place_of(reading)
        return None if place is None else self._serve(place)

    def position(self, reading: Reading) -> int:
        """The reading's number, from 1, or 0 if it is not in the queue."""
        place = self._place_of(reading)
        return 0 if place is None else place + 1

    def counts(self) -> tuple[int, int]:
        """How many readings are finished or unusable, and how many there are."""
        self._catch_up()
        for place in self._shown:
            self._note(place, self._read(place).state)
        return len(self._keys) - len(self._left), len(self._keys)

    def readings(self) -> list[Reading]:
        """The whole queue, in order."""
        self._catch_up()
        rater_id, rounds = self._rater_id, (self._settings.round, TRIAL_ROUND)
        found = self._study.readings(rater_id=rater_id, round=rounds)
        stored = {_key_of(each): each for each in found}
        return [stored.get(k) or Reading(new_uuid(), k[0], rater_id, *k[1:]) for k in self._keys]

    def obstacle(self) -> str:
        """Why the rater has no queue, in words for them, or "" if they have one."""
        self._catch_up()
        campaign = campaign_of(self._settings)
        if self._paused:
            return "Your work is paused. Ask the study's lead."
        own = None if self._keys else candidates(self._study).get(self._rater_id)
        if own and own.standing in _NOT_QUALIFIED:
            return _NOT_QUALIFIED[own.standing]
        if campaign and not self._keys and self._rater_id not in campaign.team:
            return "You have no patches yet. Ask the study's lead to add you to the team."
        return ""

    def _next_from(self, start: int, but: int | None = None) -> Reading | None:
        while self._left:
            place = self._left[bisect_left(self._left, start) % len(self._left)]
            if place == but:
                break
            reading = self._serve(place)
            if reading is None:  # the lead dealt again just now
                self._load()
                start, but = 0, None
            elif reading.state not in DONE:
                return reading
        return None

    def _serve(self, place: int) -> Reading | None:
        reading: Reading | None = self._read(place)
        if reading and self._settings.campaign and reading.head is None:
            reading = claim(self._study, reading)
        if reading:
            self._note(place, reading.state)
            self._show(place)
        return reading

    def _place_of(self, reading: Reading) -> int | None:
        self._catch_up()
        place = self._places.get(_key_of(reading))
        if place is not None:
            self._note(place, reading.state)
            self._show(place)
        return place

    def _show(self, place: int) -> None:
        if place not in self._shown:
            if len(self._shown) == self._shown.maxlen:
                self._note(self._shown[0], self._read(self._shown[0]).state)
            self._shown.append(place)

    def _read(self, place: int) -> Reading:
        patch_id, round_, repeat = self._keys[place]
        return self._study.reading(patch_id, self._rater_id, round_, repeat)

    def _note(self, place: int, state: State) -> None:
        at = bisect_left(self._left, place)
        listed = self._left[at : at + 1] == [place]
        if listed and state in DONE:
            del self._left[at]
        elif not listed and state not in DONE:
            insort(self._left, place)
        (self._begun.add if state == State.OPEN else self._begun.discard)(place)

    def _catch_up(self) -> None:
        if self._study.revision() != self._revision:
            self._load()

    def _load(self) -> None:
        study = self._study
        with study.connection():
            self._revision, self._settings = study.revision(), study.settings
            self._paused = any(each.paused for each in study.raters() if each.id == self._rater_id)
            rows = [] if self._paused else queue_order(study, self._rater_id, self._settings)
        self._keys = [row[:3] for row in rows]
        self._places = {key: place for place, key in enumerate(self._keys)}
        self._left = [place for place, row in enumerate(rows) if row[3] not in DONE]
        self._begun = {place for place in self._left if rows[place][3] == State.OPEN}
        self._shown.clear()


def _key_of(reading: Reading) -> _Key:
    return reading.patch_id, reading.round, reading.repeat
