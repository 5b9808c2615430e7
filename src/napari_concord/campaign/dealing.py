"""Who reads which patch, and in what order. Nothing here touches the study."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.model.entities import Patch, PatchSet, Reading, State
from napari_concord.store.handouts import DONE

HELD_OUT_READERS = 3  # for validation and test patches
REPEAT_GAP = 20  # the patches between a reading and its repeat, where the queue is long enough


def expected_controls(plan: Plan, sets: Mapping[PatchSet | None, int], team: int) -> float:
    """About how many controls a blind plan gives each rater of a team that starts afresh."""
    controls = sets.get(PatchSet.CONTROL, 0)
    held_out = sets.get(PatchSet.VALIDATION, 0) + sets.get(PatchSet.TEST, 0)
    work = sum(sets.values()) - controls + held_out * (min(HELD_OUT_READERS, team) - 1)
    odds = plan.control_rate / (1 - plan.control_rate)
    return min(controls, max(plan.min_controls, plan.onboarding + (work / team + 1) * odds))


class Slot(NamedTuple):
    patch_id: int
    repeat: int = 0


@dataclass(frozen=True)
class Exceptions:
    """What the plan alone does not say."""

    barred: Mapping[int, set[int]] = field(default_factory=dict)  # patch ids, by rater id
    practice: Collection[int] = ()  # the anchor reads these first, and nobody gets them blind
    superseded: Collection[str] = ()  # the uuids of readings that someone else is to make again
    onboarding: Mapping[int, int] = field(default_factory=dict)  # by rater id


class Dealer:
    """Deals what is still needed, around the people's readings that are already `dealt`.

    `workers` share the patches. With `anchor_reads`, the anchor gets every control, whether or
    not it is a worker.
    """

    def __init__(
        self,
        plan: Plan,
        patches: Sequence[Patch],
        dealt: Iterable[Reading],
        workers: Sequence[int],
        anchor_id: int | None,
        *,
        anchor_reads: bool,
        exceptions: Exceptions | None = None,
    ) -> None:
        self._exceptions = exceptions = exceptions or Exceptions()
        self._plan, self._patches, self._workers = plan, patches, workers
        self._anchor_id, self._anchor_reads = anchor_id, anchor_reads
        self._random = random.Random(plan.seed)
        self._controls = [patch for patch in patches if patch.set == PatchSet.CONTROL]
        self._seen: dict[int | None, set[int]] = defaultdict(set)
        self._readers: dict[int, set[int]] = defaultdict(set)
        self._load: Counter[int] = Counter()
        self._anchored: set[int] = set()
        self._scorable: dict[int, set[int]] = defaultdict(set)
        servable = {patch.id for patch in patches}
        for reading in dealt:
            self._seen[reading.rater_id].add(reading.patch_id)
            queued = reading.queue_position is not None and reading.patch_id in servable
            if (reading.state in DONE or queued) and reading.uuid not in exceptions.superseded:
                self._readers[reading.patch_id].add(reading.rater_id)
            if reading.state == State.FINISHED or (queued and reading.state not in DONE):
                self._scorable[reading.rater_id].add(reading.patch_id)
            self._load[reading.rater_id] += queued and reading.state not in DONE
            if reading.rater_id == anchor_id and reading.state == State.FINISHED:
                self._anchored.add(reading.patch_id)

    def shortfall(self) -> int:
        """How many patches dealing would give a further reader."""
        return len(self.wanting().union(self._for_anchor()))

    def wanting(self) -> set[int]:
        """The ids of the patches that lack a reader whom the workers can supply."""
        return {patch.id for patch in self._patches if self._can_gain(patch)}

    def deal(self) -> dict[int, list[int]]:
        """The ids of each rater's further patches, in order."""
        hands: dict[int, list[int]] = {rater_id: [] for rater_id in self._workers}
        for patch_id in self._for_anchor():
            assert self._anchor_id is not None
            self._give(hands, self._anchor_id, patch_id)
        self._share_out(hands)
        for rater_id, hand in hands.items():
            self._random.shuffle(hand)
            if rater_id == self._anchor_id:
                hand.sort(key=lambda patch_id: patch_id not in self._exceptions.practice)
            elif self._plan.scheme == Scheme.BLIND:
                hands[rater_id] = self._with_controls(rater_id, hand)
        return hands

    def further_reader(self, patch_id: int) -> int | None:
        """Give the patch to the worker who has least left to do, of those who have not seen it."""
        able = [each for each in self._workers if self.is_new(patch_id, each)]
        rater_id = min(able, key=lambda each: self._load[each], default=None)
        if rater_id is not None:
            self._give({}, rater_id, patch_id)
        return rater_id

    def with_repeats(self, earlier: Sequence[Slot], hand: Sequence[int]) -> list[Slot]:
        """The hand with repeats mixed in. They are of any set, or a familiar patch would be a
        control. `earlier` is the part of the queue that stands.
        """
        firsts = [slot.patch_id for slot in earlier if not slot.repeat] + list(hand)
        repeated = {slot.patch_id for slot in earlier if slot.repeat}
        wanted = round(self._plan.repeat_rate * len(firsts)) - len(repeated)
        gap = min(REPEAT_GAP, len(firsts) // 2)
        sources = [n for n in range(len(firsts) - gap) if firsts[n] not in repeated]
        start = len(firsts) - len(hand)
        timed = [(float(n), Slot(patch_id)) for n, patch_id in enumerate(hand, start)]
        for n in self._random.sample(sources, max(0, min(wanted, len(sources)))):
            when = self._random.uniform(max(n + gap, start - 1), len(firsts))
            timed.append((when, Slot(firsts[n], 1)))
        return [slot for _, slot in sorted(timed)]

    def _for_anchor(self) -> list[int]:
        seen = self._seen[self._anchor_id]
        return [p.id for p in self._controls if p.id not in seen] if self._anchor_reads else []

    def _lacks(self, patch: Patch) -> int:
        """How many more readers the plan wants for a patch, blind controls aside."""
        scheme, control = self._plan.scheme, patch.set == PatchSet.CONTROL
        if control and (patch.exposed or scheme == Scheme.BLIND):
            return 0
        if scheme == Scheme.EVERYONE:
            return len(self._workers)
        held_out = patch.set in (PatchSet.VALIDATION, PatchSet.TEST)
        blind_readers = HELD_OUT_READERS if held_out else 1
        readers = blind_readers if scheme == Scheme.BLIND else self._plan.readers
        return readers - len(self._readers[patch.id])

    def is_new(self, patch_id: int, rater_id: int) -> bool:
        barred = self._exceptions.barred.get(rater_id, ())
        return patch_id not in self._seen[rater_id] and patch_id not in barred

    def _can_gain(self, patch: Patch) -> bool:
        unseen = (self.is_new(patch.id, rater_id) for rater_id in self._workers)
        return self._lacks(patch) > 0 and any(unseen)

    def _give(self, hands: dict[int, list[int]], rater_id: int, patch_id: int) -> None:
        hands.setdefault(rater_id, []).append(patch_id)
        self._seen[rater_id].add(patch_id)
        self._readers[patch_id].add(rater_id)
        self._load[rater_id] += 1

    def _share_out(self, hands: dict[int, list[int]]) -> None:
        """Each patch goes to those who have least left to do, and have not seen it."""
        patches = [patch for patch in self._patches if self._lacks(patch) > 0]
        self._random.shuffle(patches)
        patches.sort(key=self._lacks, reverse=True)
        # Drawing ties afresh each time varies who shares a patch with whom.
        waiting = sorted((self._load[r], self._random.random(), r) for r in self._workers)
        for patch in patches:
            tried = []
            lacks = self._lacks(patch)
            while waiting and lacks:
                rater_id = heapq.heappop(waiting)[2]
                tried.append(rater_id)
                if self.is_new(patch.id, rater_id):
                    self._give(hands, rater_id, patch.id)
                    lacks -= 1
            for rater_id in tried:
                heapq.heappush(waiting, (self._load[rater_id], self._random.random(), rater_id))

    def _with_controls(self, rater_id: int, work: list[int]) -> list[int]:
        seen, exceptions = self._seen[rater_id], self._exceptions
        blind = (p.id for p in self._controls if not (p.exposed or p.id in exceptions.practice))
        unseen = [patch_id for patch_id in blind if self.is_new(patch_id, rater_id)]
        self._random.shuffle(unseen)
        # Those that the anchor has finished can be scored at once. They are taken from the end.
        unseen.sort(key=self._anchored.__contains__)
        onboarding = exceptions.onboarding.get(rater_id, self._plan.onboarding)
        owed = onboarding - sum(patch.id in seen for patch in self._controls)
        hand = [unseen.pop() for _ in range(min(owed, len(unseen)))]
        run = len(hand)
        # The draw goes on past the last patch, or that one would never be a control.
        for patch_id in [*work, None] if work else []:
            while unseen and self._random.random() < self._plan.control_rate:
                hand.append(unseen.pop())
            if patch_id is not None:
                hand.append(patch_id)
        had = sum(patch.id in self._scorable[rater_id] for patch in self._controls)
        short = self._plan.min_controls - had - (len(hand) - len(work))
        # With no other work to hide among, further controls would give themselves away.
        for _ in range(min(short, len(unseen)) if work else 0):
            hand.insert(self._random.randint(run, len(hand)), unseen.pop())
        return hand
