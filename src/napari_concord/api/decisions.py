"""Acting on a score: accepting work, sending it back, having it read again, or rejecting it."""

import os
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign import planning
from napari_concord.campaign.plan import required_campaign
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.entities import DecisionKind, Kind, Patch, PatchSet, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.notes import checked_note
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted, listed
from napari_concord.render.csv import checked_csv
from napari_concord.store import Study, decisions, sent_back
from napari_concord.store.decision_figures import figures_of
from napari_concord.store.decision_tables import decision_table, payroll_table
from napari_concord.store.decisions import Decide, Outcome, ReverseDecision
from napari_concord.store.events import entries
from napari_concord.store.patches import update_patches
from napari_concord.store.prefill import Learned
from napari_concord.store.queues import locked_queues

_DONE = {
    DecisionKind.ACCEPT: "Accepted {} of '{}'.",
    DecisionKind.SEND_BACK: "Sent {} back to '{}'.",
    DecisionKind.READ_AGAIN: "Someone else is to repeat {} of '{}'.",
    DecisionKind.REJECT: "Rejected {} of '{}'.",
}
_FIT = {
    DecisionKind.ACCEPT: "is neither accepted nor rejected yet",
    DecisionKind.SEND_BACK: "is of this round, and is not rejected",
    DecisionKind.READ_AGAIN: "is no control, and is not being read again already",
    DecisionKind.REJECT: "is not rejected yet",
}


@dataclass(frozen=True)
class Decision:
    """What was just decided. `figures` are the rater's as they stood, and `id` reverses it."""

    id: int
    kind: str
    rater: str
    readings: int
    exposed: Sequence[str]  # the controls that are no longer blind
    figures: Mapping[str, Any]

    def __str__(self) -> str:
        done = _DONE[DecisionKind(self.kind)].format(counted(self.readings, "reading"), self.rater)
        return f"{done} This is decision {self.id}."


@dataclass(frozen=True)
class _Scope:
    patches: Sequence[str]
    sample: int | None
    last: int | None

    def __post_init__(self) -> None:
        if bool(self.patches) + (self.sample is not None) + (self.last is not None) > 1:
            raise ConcordError("Choose the readings in one way: by name, at random or the last.")
        if any(count is not None and count < 1 for count in (self.sample, self.last)):
            raise ConcordError("Choose at least one reading.")

    def __str__(self) -> str:
        if self.patches:
            return f"picked: {listed(self.patches, len(self.patches))}"
        return "at random" if self.sample else "the last finished" if self.last else "all"


class DecisionActions(StudyBase):
    """Each decision takes all of a person's work, unless one of these narrows it: `patches` by
    name, a random `sample` of so many, or the `last` so many that they finished. `finding` is the
    headline that led to it, for the record.
    """

    def accept(
        self,
        rater: str,
        reason: str = "",
        *,
        patches: Names = (),
        sample: int | None = None,
        last: int | None = None,
        finding: str = "",
    ) -> Decision:
        """Accept the work that a person has finished so far, so that `payroll` lists it."""
        scope = _Scope(name_list(patches), sample, last)
        return _decide(self._store, DecisionKind.ACCEPT, rater, reason, scope, finding)

    def send_back(
        self,
        rater: str,
        comment: str,
        *,
        patches: Names = (),
        sample: int | None = None,
        last: int | None = None,
        finding: str = "",
    ) -> Decision:
        """Return readings of this round to their rater's queue, under a comment that they see.

        They are taken from every set alike. A control that `patches` names is marked as exposed.
        The correction takes the reading's place, but conformity keeps the first version.
        """
        scope = _Scope(name_list(patches), sample, last)
        return _decide(self._store, DecisionKind.SEND_BACK, rater, comment, scope, finding)

    def read_again(
        self,
        rater: str,
        reason: str,
        *,
        patches: Names = (),
        sample: int | None = None,
        last: int | None = None,
        finding: str = "",
    ) -> Decision:
        """Queue a person's patches for someone else. Their own readings count until rejected."""
        scope = _Scope(name_list(patches), sample, last)
        return _decide(self._store, DecisionKind.READ_AGAIN, rater, reason, scope, finding)

    def reject(
        self,
        rater: str,
        reason: str,
        *,
        patches: Names = (),
        sample: int | None = None,
        last: int | None = None,
        finding: str = "",
    ) -> Decision:
        """Keep work, begun or finished, out of the consensus, counts, training and exports.

        It stays stored, and still counts towards the person's own score.
        """
        scope = _Scope(name_list(patches), sample, last)
        return _decide(self._store, DecisionKind.REJECT, rater, reason, scope, finding)

    def reverse(self, decision: int, reason: str) -> None:
        """Take a decision back. Both stay in the record, and an exposed control stays exposed.

        Readings that were sent back return to the version that they then had.
        """
        store, reason = self._store, checked_note(reason, "reason")
        figures = figures_of(store, _in_force(store, decision).rater, current_progress())
        with all_or_nothing(store), locked_queues(store):
            kind = _in_force(store, decision).made.event.kind
            if kind == DecisionKind.SEND_BACK:
                latest = decisions.latest_in_force(store, DecisionKind.SEND_BACK)
                later = max(
                    (latest[r.uuid] for r in decisions.readings_of(store, decision)), default=0
                )
                if later > decision:
                    raise ConcordError(
                        f"They were sent back again. Reverse decision {later} first."
                    )
                sent_back.restore(store, decision)
            decisions.add_reversal(store, ReverseDecision(decision, reason, figures))
            if kind == DecisionKind.READ_AGAIN:
                planning.deal_again(store)

    def decisions(self) -> pd.DataFrame:
        """Every decision in order: who made it, when, why, on what figures, and its reversal."""
        return decision_table(self._store)

    def payroll(self, path: str | os.PathLike[str] | None = None) -> pd.DataFrame:
        """Each person's hours and patches so far, by what was decided. `path` is a CSV to write.

        It names no patch and holds no score, so it can go to whoever pays them.
        """
        target = None if path is None else checked_csv(path)
        table = payroll_table(self._store)
        if target:
            write_csv(table, target)
        return table


def _decide(
    study: Study, kind: DecisionKind, name: str, reason: str, scope: _Scope, finding: str
) -> Decision:
    what = "comment" if kind == DecisionKind.SEND_BACK else "reason"
    reason = checked_note(reason, what, required=kind != DecisionKind.ACCEPT)
    finding, rater = checked_note(finding, "finding", required=False), study.rater(name)
    if rater.kind != Kind.PERSON:
        raise ConcordError(f"'{rater.name}' is a {rater.kind}. Decisions are on people's work.")
    _chosen(study, kind, rater, scope)  # to refuse before the scoring, which holds no lock
    figures = figures_of(study, rater.name, current_progress())
    with all_or_nothing(study), locked_queues(study):
        readings = _chosen(study, kind, rater, scope)
        picked = [study.patch(each) for each in scope.patches]
        blind = {p.name: p.id for p in picked if p.set == PatchSet.CONTROL and not p.exposed}
        exposed = blind if kind == DecisionKind.SEND_BACK else {}
        if kind == DecisionKind.READ_AGAIN:
            readings = _queued_for_others(study, readings)
        event = Decide(
            kind, rater.id, rater.name, reason, finding, str(scope), len(readings), [*exposed],
            figures,
        )  # fmt: skip
        if kind == DecisionKind.SEND_BACK:
            firsts = {each.uuid: sent_back.version_of(each) for each in readings}
            decision_id = decisions.add_decision(study, event, readings, firsts)
            sent_back.reopen(study, readings, reason)
            planning.requeue(study, readings)
        else:
            decision_id = decisions.add_decision(study, event, readings)
        if exposed:
            update_patches(study, exposed.values(), exposed=True)
    if exposed:
        tell(f"Marked as exposed, never to be served blind again: {listed(exposed)}.")
    if kind == DecisionKind.SEND_BACK and rater.paused:
        tell(f"'{rater.name}' is paused, and sees the readings only when resumed.")
    if kind == DecisionKind.REJECT:
        tell(*_after_rejecting(study, rater, readings))
    return Decision(decision_id, kind.value, rater.name, len(readings), [*exposed], figures)


def _chosen(study: Study, kind: DecisionKind, rater: Rater, scope: _Scope) -> list[Reading]:
    with study.connection():
        if kind == DecisionKind.READ_AGAIN:
            required_campaign(study.settings)
        patches = {patch.id: patch for patch in study.patches()}
        begun = [r for r in study.readings(rater_id=rater.id) if r.head and r.patch_id in patches]
        fit = _fit_for(study, kind, patches)
        found = [
            reading
            for reading, outcome in zip(begun, decisions.outcomes(study, begun), strict=True)
            if fit(reading, outcome)
        ]
        named = {study.patch(name).id: name for name in scope.patches}
        is_anchor = rater.id == study.settings.anchor_id
    lacking = [named[id_] for id_ in named.keys() - {each.patch_id for each in found}]
    if lacking or not found:
        where = f" of {listed(sorted(lacking))}" if lacking else ""
        raise ConcordError(f"'{rater.name}' has no finished reading{where} that {_FIT[kind]}.")
    if named:
        found = [each for each in found if each.patch_id in named]
    elif scope.sample:
        found = random.sample(found, min(scope.sample, len(found)))
    elif scope.last:  # what is only begun is the latest of all
        found.sort(key=lambda each: each.finished_at or datetime.max.replace(tzinfo=UTC))
        found = found[-scope.last :]
    controls = (patches[each.patch_id].set == PatchSet.CONTROL for each in found)
    if kind == DecisionKind.REJECT and is_anchor and any(controls):
        raise ConcordError(
            f"'{rater.name}' is the anchor, whose controls every score rests on.",
            Remedy(
                "Choose another first, with 'concord configure --anchor'.",
                "Choose another first, in the Study dock's Settings.",
            ),
        )
    return found


def _fit_for(
    study: Study, kind: DecisionKind, patches: Mapping[int, Patch]
) -> Callable[[Reading, Outcome], bool]:
    """Only for reading again does a patch's set matter, and no rater learns of that."""
    round_, again = study.settings.round, decisions.to_be_read_again(study)

    def fits(reading: Reading, outcome: Outcome) -> bool:
        if kind == DecisionKind.REJECT:
            return reading.state != State.UNUSABLE and outcome != Outcome.REJECTED
        if reading.state != State.FINISHED:
            return False
        if kind == DecisionKind.ACCEPT:
            return outcome == Outcome.UNDECIDED
        if kind == DecisionKind.SEND_BACK:
            return reading.round == round_ and not reading.repeat and outcome != Outcome.REJECTED
        is_control = patches[reading.patch_id].set == PatchSet.CONTROL
        return not (is_control or reading.repeat or reading.uuid in again)

    return fits


def _queued_for_others(study: Study, readings: Sequence[Reading]) -> list[Reading]:
    placed = {patch_id for patch_id, _ in planning.read_again(study, readings)}
    if left := len({each.patch_id for each in readings} - placed):
        tell(f"Left out {counted(left, 'patch')} that everyone on the team has seen.")
    return [each for each in readings if each.patch_id in placed]


def _after_rejecting(study: Study, rater: Rater, readings: Sequence[Reading]) -> list[str]:
    """What a rejection does not do by itself."""
    notices: list[str] = []
    with study.connection():
        ids = {each.patch_id for each in readings}
        on = [patch for patch in study.patches() if patch.id in ids]
        people = [each.id for each in study.raters() if each.kind != Kind.MODEL]
        kept = study.readings_on(on, rater_id=people, state=[State.FINISHED, State.QUEUED])
        learned = {id_ for entry in entries(study, Learned) for id_ in entry.event.new_patch_ids}
        has_queue = bool(study.readings(rater_id=rater.id, state=State.QUEUED))
        has_campaign = bool(study.settings.campaign)
    if bare := len(ids - {each.patch_id for each in kept}):
        again = Remedy(
            "'concord decide read-again' gives them to someone else.",
            "“Have it read again…” gives them to someone else.",
        )
        have = counted(bare, "patch now has", "patches now have")
        notices.append(Message(f"{have} no reading that counts.", *[again] * has_campaign))
    if has_queue and not rater.paused:
        pause = Remedy("'concord campaign pause' stops that.", "Pause them in the Campaign tab.")
        notices.append(Message(f"'{rater.name}' still gets patches, and those will count.", pause))
    if taught := len(ids & learned):
        notices.append(
            f"The study's model has already learned from {taught:,} of these patches. It learns "
            "no more from the rejected readings, but only an earlier state is free of them."
        )
    return notices


def _in_force(study: Study, decision_id: int) -> decisions.PastDecision:
    found = next((d for d in decisions.past_decisions(study) if d.made.id == decision_id), None)
    if found is None:
        lists = Remedy("'concord decide list' shows them.", "")
        raise ConcordError(f"There is no decision {decision_id}.", lists)
    if found.reversal:
        raise ConcordError(f"Decision {decision_id} is already reversed.")
    return found
