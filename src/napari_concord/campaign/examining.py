"""Dealing candidates their practice and test patches, and judging the tests that are done.

This runs on the lead's side alone, since a candidate can reach no test's answers.
"""

import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property, partial

from napari_concord.campaign.exam_scores import counts_by_rater, exam_score, passes, references
from napari_concord.model.entities import TRIAL_ROUND, Kind, Patch, PatchSet, Reading, State
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.store import Study, history, queues
from napari_concord.store import qualification as stored
from napari_concord.store.events import record
from napari_concord.store.handouts import DONE
from napari_concord.store.qualification import (
    HELD,
    PENDING,
    Candidate,
    ChangeStanding,
    Qualification,
    Standing,
    Trial,
)
from napari_concord.store.study import new_uuid

_FIRST_TEST_POSITION = 1_000_000  # practice comes before it


def pool_of(rules: Qualification, patches: Sequence[Patch]) -> list[int]:
    """The ids of those that a test may draw on: none whose answers were ever shown."""
    named, practice = set(rules.test_ids), set(rules.practice_ids)
    has_controls = any(patch.set == PatchSet.CONTROL for patch in patches)
    return [
        patch.id
        for patch in patches
        if (patch.id in named if named else patch.set == PatchSet.CONTROL or not has_controls)
        and not (patch.exposed or patch.id in practice)
    ]


def set_standing(study: Study, candidate: Candidate, step: str, reason: str = "") -> None:
    name = next(rater.name for rater in study.raters() if rater.id == candidate.rater_id)
    with study.transaction():
        stored.put_candidate(study, candidate)
        record(study, ChangeStanding(**asdict(candidate), rater=name, step=step, reason=reason))


def close_trials(study: Study, rater_id: int) -> None:
    own = stored.trials(study, [rater_id])[rater_id]
    stored.withdraw_trials(study, [each.reading.uuid for each in own])


def practice_answer(study: Study, reference: Reading) -> Points:
    """Without the ids, order and origin that show how and when the points were stored."""
    points = history.points_of(study, reference).copy()
    points.sort(order=("y", "x"))
    return new_points(xy_of(points), points["class_id"])


class Examiner:
    """Looks at the study once. To change it, the caller must have locked the queues."""

    def __init__(self, study: Study, rules: Qualification, team: Iterable[int]) -> None:
        self._study, self._rules = study, rules
        self._anchor_id = study.settings.anchor_id
        people = {rater.id for rater in study.raters() if rater.kind == Kind.PERSON}
        self._team = [each for each in team if each in people and each != self._anchor_id]
        self._known = stored.candidates(study)
        self._seen = cache(partial(stored.seen_patches, study))
        fresh = (Candidate(each, Standing.WAITING, 1, rules.test_patches) for each in self._team)
        everyone = (self._known.get(each.rater_id, each) for each in fresh)
        self._pending = [each for each in everyone if each.standing in PENDING]
        self._trials = stored.trials(study, [each.rater_id for each in self._pending])

    def is_due(self) -> bool:
        """Whether `advance` has anything to do."""
        return any(
            each.rater_id not in self._known or self._is_done(each) or self._further(each)
            for each in self._pending
        )

    def advance(self) -> list[Candidate]:
        """Enrol, judge and deal. Returns those who got a verdict."""
        study = self._study
        anchor = self._known.get(self._anchor_id or 0)
        if anchor and anchor.standing in HELD:
            close_trials(study, anchor.rater_id)
            stored.remove_candidate(study, anchor.rater_id)
        done = [each for each in self._pending if self._is_done(each)]
        readings = [trial.reading for each in done for trial in self._test_of(each)]
        counts = counts_by_rater(study, readings, self.references) if done else {}
        judged = []
        for each in self._pending:
            if each.rater_id not in self._known:
                set_standing(study, each, "enrol")
            own = counts.get(each.rater_id)
            if own is None or len(own) < each.wanted:  # a damaged reading is left out
                self._deal(each)
            elif score := exam_score(own, self._rules.pass_mark):
                standing = Standing.PASSED if passes(score) else Standing.FAILED
                judged.append(replace(each, standing=standing, result=score))
                set_standing(study, judged[-1], "judge")
                close_trials(study, each.rater_id)
            else:
                longer = replace(each, wanted=len(own) + self._rules.test_patches)
                set_standing(study, longer, "extend", "The test's patches held no cells.")
                self._deal(longer)
        return judged

    def progress(self, candidate: Candidate) -> tuple[int, int, int]:
        """The practice patches done, how many there are, and the test patches done."""
        practice = [each.reading for each in self._trials[candidate.rater_id] if each.practice]
        tested = sum(each.reading.state == State.FINISHED for each in self._test_of(candidate))
        return sum(each.state in DONE for each in practice), len(practice), tested

    def fresh(self, rater_id: int) -> list[int]:
        """The pool's patches that are new to the rater, whether or not they have a reference."""
        dealt = {each.reading.patch_id for each in self._trials[rater_id]}
        return sorted(self._pool - dealt - self._seen(rater_id))

    @cached_property
    def _patches(self) -> dict[int, Patch]:
        return {patch.id: patch for patch in self._study.patches()}

    @cached_property
    def _pool(self) -> set[int]:
        pool = pool_of(self._rules, list(self._patches.values()))
        return {each for each in pool if self._patches[each].image.path}

    @cached_property
    def references(self) -> dict[int, Reading]:
        return references(self._study)

    def _test_of(self, candidate: Candidate) -> list[Trial]:
        """The readings of this attempt that count, or still can. Any other gets a replacement."""
        return [
            each
            for each in self._trials[candidate.rater_id]
            if each.attempt == candidate.attempt
            and not each.practice
            and self._counts(each.reading)
        ]

    def _counts(self, reading: Reading) -> bool:
        patch = self._patches.get(reading.patch_id)
        if patch is None or patch.id not in self.references or reading.assisted:
            return False
        to_do = reading.state not in DONE and reading.queue_position is not None
        return reading.state == State.FINISHED or (to_do and not patch.exposed)

    def _is_done(self, candidate: Candidate) -> bool:
        states = [each.reading.state for each in self._test_of(candidate)]
        return len(states) >= candidate.wanted and set(states) == {State.FINISHED}

    def _further(self, candidate: Candidate) -> list[tuple[int, bool]]:
        """Each patch to deal now, and whether it is for practice. Nothing, until all is ready."""
        rater_id, lacking = candidate.rater_id, candidate.wanted - len(self._test_of(candidate))
        if lacking <= 0:
            return []
        ready = [each for each in self.fresh(rater_id) if each in self.references]
        met = {each.reading.patch_id for each in self._trials[rater_id]}
        met |= self._seen(rater_id)
        shown = (self._patches.get(each) for each in self._rules.practice_ids)
        practice = [
            patch.id for patch in shown if patch and patch.image.path and patch.id not in met
        ]
        if len(ready) < lacking or not self.references.keys() >= set(practice):
            return []
        # Each candidate has a draw of their own, so that there is no one test to pass around.
        test = random.Random(f"{self._study.uuid} {rater_id} {len(met)}").sample(ready, lacking)
        return [(each, True) for each in practice] + [(each, False) for each in test]

    def _deal(self, candidate: Candidate) -> None:
        study, rater_id, test = self._study, candidate.rater_id, self._test_of(candidate)
        if len(test) >= candidate.wanted:
            return
        own, further = self._trials[rater_id], self._further(candidate)
        void = [t.reading for t in own if not t.practice and t not in test]
        stored.withdraw_trials(study, [each.uuid for each in void if each.state not in DONE])
        queues.drop_unseen_of(study, rater_id, [patch_id for patch_id, _ in further])
        last = max((t.reading.queue_position or 0 for t in own), default=0) % _FIRST_TEST_POSITION
        new = []
        for step, (patch_id, practice) in enumerate(further, 1):
            position = last + step + (0 if practice else _FIRST_TEST_POSITION)
            reading = Reading(new_uuid(), patch_id, rater_id, TRIAL_ROUND, 0, position)
            new.append(Trial(reading, candidate.attempt, practice))
        stored.add_trials(study, new)
        for reading in (each.reading for each in new if each.practice):
            answer = practice_answer(study, self.references[reading.patch_id])
            stored.put_answer(study, reading.uuid, answer)
        standing = Standing.TESTING if further else Standing.WAITING
        if further or standing != candidate.standing:
            set_standing(study, replace(candidate, standing=standing), "deal")
