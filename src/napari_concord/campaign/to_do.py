"""What the lead has still to do, in the order in which to do it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from napari_concord.campaign.exam_scores import references
from napari_concord.campaign.packed_trials import verdicts_unsent
from napari_concord.campaign.plan import Scheme, campaign_of
from napari_concord.campaign.planning import team_ids
from napari_concord.campaign.standings import Standings
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.qualification import HELD, Standing
from napari_concord.store.queue_totals import open_work, patch_count

_NAMED = 3


class Step(StrEnum):
    """Where a task is done."""

    IMAGES = "images"
    GUIDELINE = "guideline"
    SET_UP = "set up"
    TEAM = "team"
    SHARE = "share"
    QUALIFICATION = "qualification"
    WRITE = "write packets"
    MERGE = "merge"
    PROGRESS = "progress"
    CONFLICTS = "conflicts"
    FLAGS = "flags"
    REVIEW = "review"


_TABS = {Step.IMAGES: "See the Patches tab.", Step.GUIDELINE: "See the Classes tab."}


@dataclass(frozen=True)
class Task:
    step: Step
    text: Message
    raters: tuple[str, ...] = ()  # whom it is about


def _task(step: Step, text: str, command: str = "", raters: Sequence[str] = ()) -> Task:
    advice = Remedy(
        command=f"Use 'concord {command}'." if command else "", window=_TABS.get(step, "")
    )
    return Task(step, Message(text, advice), tuple(raters))


def to_do(
    study: Study, progress: pd.DataFrame, standings: Standings, conflicts: int, flags: int
) -> list[Task]:
    """`progress` is the current round's `progress_table`."""
    with study.connection():
        campaign, tasks = campaign_of(study.settings), []
        if not patch_count(study):
            tasks.append(_task(Step.IMAGES, "Add images.", "add"))
        if bare := [each.name for each in study.classes() if each.scored and not each.definition]:
            text = f"Define {listed(bare, _NAMED)} in the guideline."
            tasks.append(_task(Step.GUIDELINE, text, "campaign guide"))
        if not (campaign and campaign.team):
            text = "Name the team and the anchor."
            return [*tasks, _task(Step.SET_UP, text, "campaign setup")]
        if campaign.plan.scheme == Scheme.BLIND or standings.rules:
            tasks += _for_anchor(study)
        if conflicts:
            text = f"Settle {counted(conflicts, 'conflict')}."
            tasks.append(_task(Step.CONFLICTS, text, "campaign conflicts"))
        if flags:
            text = f"Look at {counted(flags, 'patch')} flagged as unusable."
            tasks.append(_task(Step.FLAGS, text, "campaign exclude"))
        tasks += _for_candidates(study, standings)
        return [*tasks, *_for_team(study, team_ids(study, campaign), progress, standings)]


def _for_anchor(study: Study) -> Iterator[Task]:
    if (anchor := study.anchor_name()) is None:
        yield _task(Step.TEAM, "Choose an anchor.", "campaign plan --anchor")
    elif unread := {p.id for p in study.patches(set=PatchSet.CONTROL)} - references(study).keys():
        yield _task(Step.PROGRESS, f"Have '{anchor}' read {counted(len(unread), 'more control')}.")


def _for_candidates(study: Study, standings: Standings) -> Iterator[Task]:
    paused = [rater.id for rater in study.raters() if rater.paused]
    table = standings.table.drop(index=paused, errors="ignore")
    failed = table["standing"] == Standing.FAILED
    if standings.is_due:
        yield _task(
            Step.QUALIFICATION, "Deal or judge the tests that are ready.", "qualification judge"
        )
    for rows, text, command in (
        (table["close"], "Too close to call: {}. Offer more patches.", "more"),
        (failed & ~table["close"], "Failed: {}. Offer a retake, override, or pause.", "retake"),
        (table["standing"] == Standing.WAITING, "No test is ready for {}.", "judge"),
    ):
        if names := list(table["rater"][rows.astype(bool)]):
            words = text.format(listed(names, _NAMED))
            yield _task(Step.QUALIFICATION, words, f"qualification {command}", names)


def _for_team(
    study: Study, team: Sequence[int], progress: pd.DataFrame, standings: Standings
) -> Iterator[Task]:
    active = {r.id: r.name for r in study.raters() if r.kind == Kind.PERSON and not r.paused}
    work = {id_: own for id_, own in open_work(study).items() if id_ in active}
    held = standings.table.index[standings.table["standing"].isin(HELD)]
    unserved = progress.index[progress["patches"] == 0].difference(held)
    anchor_id = study.settings.anchor_id
    if idle := [active[r] for r in team if r in active and r in unserved and r != anchor_id]:
        text = f"Give {listed(idle, _NAMED)} a share of the work."
        yield _task(Step.SHARE, text, "campaign plan STUDY RATER", idle)
    # Whoever has opened the study itself needs no packet, and on a server that is the usual way.
    unsent = {id_ for id_, own in work.items() if own.unsent and (own.uses_packets or own.is_new)}
    unsent = {id_ for id_ in unsent if study.path or work[id_].uses_packets}
    if names := [active[r] for r in sorted(unsent | verdicts_unsent(study)) if r in active]:
        text = f"Write packets for {listed(names, _NAMED)}."
        yield _task(Step.WRITE, text, "campaign packets", names)
    if names := [active[id_] for id_, own in work.items() if own.out]:
        text = f"Merge the results of {listed(names, _NAMED)} when they come."
        yield _task(Step.MERGE, text, "campaign merge", names)
    if left := sum(own.unsent + own.out for own in work.values()):
        yield _task(Step.PROGRESS, f"Wait for {counted(left, 'reading')}.")
    elif progress["finished"].any():
        yield _task(Step.REVIEW, "Review the scores, and sign off a release.", "report")
