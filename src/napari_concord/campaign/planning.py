"""The lead's changes to a campaign. Each one deals afresh whatever no rater has seen yet."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from napari_concord.campaign.blindness import common_margin_um
from napari_concord.campaign.dealing import Dealer, Slot
from napari_concord.campaign.plan import (
    MAX_READINGS,
    Campaign,
    Plan,
    Scheme,
    campaign_of,
    packet_of,
    required_campaign,
)
from napari_concord.model.entities import Kind, Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, queues
from napari_concord.store.merged_ids import current_rater_ids
from napari_concord.store.queues import QueuePlace, locked_queues
from napari_concord.store.study import new_uuid


def plan_campaign(
    study: Study,
    plan: Plan | None = None,
    raters: Iterable[str] = (),
    anchor: str | None = None,
    prefill: bool | None = None,
) -> None:
    """Start the campaign, or bring its queues up to date with new patches, raters and rules.

    `raters` join the team; with none, a first plan takes all the study's people. Without `plan`,
    the rules stay as they were, and so do the anchor and pre-fill unless given.
    """
    with locked_queues(study):
        old = campaign_of(study.settings)
        if packet_of(study.settings):
            raise ConcordError("This is an opened packet. Plan the campaign in the lead's study.")
        joining = [study.ensure_rater(name).id for name in raters]
        if not (old or joining):
            joining = [rater.id for rater in study.raters() if rater.kind == Kind.PERSON]
        campaign = old or Campaign(new_uuid(), Plan(), (), study.settings.round)
        team = tuple(dict.fromkeys([*team_ids(study, campaign), *joining]))
        campaign = replace(campaign, plan=plan or campaign.plan, team=team)
        _check(study, campaign)
        if anchor is not None:
            study.configure(anchor_id=study.rater(anchor).id)
        if prefill is not None:
            study.configure(prefill=prefill)
        if not old:  # what people began before there was a campaign opens their queues
            queues.enqueue_begun(study, team, study.settings.round)
        _deal(study, campaign)


def deal_again(study: Study) -> None:
    """Let the queues, if there are any, follow a change to the patches or the raters."""
    with locked_queues(study):
        if campaign := campaign_of(study.settings):
            _deal(study, campaign)


def pause(study: Study, name: str, *, hand_over: bool = False) -> int:
    """Stop serving a rater. With `hand_over`, what they have not finished goes to the others;
    returns how many readings that took from their queue. Their points are kept.
    """
    with locked_queues(study):
        rater = study.rater(name)
        queues.set_paused(study, rater.id, True)
        if not hand_over:
            return 0
        campaign = required_campaign(study.settings)
        if not _workers(study, campaign):
            raise ConcordError("Nobody is left to take the patches. Add or resume a rater first.")
        taken = queues.dequeue_unfinished(study, rater.id)
        _deal(study, campaign)
    return taken


def resume(study: Study, name: str) -> None:
    """Serve a paused rater again, with an even share of what is left."""
    with locked_queues(study):
        queues.set_paused(study, study.rater(name).id, False)
        deal_again(study)


def new_round(study: Study, *, again: bool = False) -> int:
    """Start the next round, and return its number.

    It holds the patches that are still unread or, with `again`, all of them anew. Unfinished
    readings move into it, except those that are out in a packet.
    """
    with locked_queues(study):
        settings = study.settings
        number = max(settings.round, queues.last_round(study)) + 1
        study.configure(round=number)
        if campaign := campaign_of(settings):
            queues.carry_over(study, settings.round, number)
            _deal(study, replace(campaign, first_round=number) if again else campaign)
    return number


def team_ids(study: Study, campaign: Campaign) -> list[int]:
    now = current_rater_ids(study)
    return list(dict.fromkeys(now[each] for each in campaign.team if each in now))


def servable(patches: Sequence[Patch]) -> list[Patch]:
    """Those with a picture to show."""
    return [patch for patch in patches if patch.image.path is not None]


def dealer(
    study: Study, campaign: Campaign, patches: Sequence[Patch], readings: Sequence[Reading]
) -> Dealer:
    """A dealer that takes all of `readings` as dealt already."""
    people = {rater.id: rater for rater in study.raters() if rater.kind == Kind.PERSON}
    anchor_id, first_round = study.settings.anchor_id, campaign.first_round
    first_round = min(first_round, study.settings.round)  # the lead can go back to an earlier one
    dealt = [
        each
        for each in readings
        if each.round >= first_round and (each.rater_id in people or each.rater_id == anchor_id)
    ]
    anchor_reads = anchor_id in people and not people[anchor_id].paused
    workers = _workers(study, campaign)
    return Dealer(campaign.plan, patches, dealt, workers, anchor_id, anchor_reads=anchor_reads)


def _workers(study: Study, campaign: Campaign) -> list[int]:
    able = {r.id for r in study.raters() if r.kind == Kind.PERSON and not r.paused}
    return [rater_id for rater_id in team_ids(study, campaign) if rater_id in able]


def _check(study: Study, campaign: Campaign) -> None:
    plan, size = campaign.plan, len(campaign.team)
    if not size:
        raise ConcordError("A campaign needs raters. Name them first.")
    if plan.scheme == Scheme.READERS and plan.readers > size:
        raise ConcordError(
            f"Each patch is to have {plan.readers} readers, but the team has {size}. "
            "Add raters, or ask for fewer readers."
        )
    if not study.classes():
        raise ConcordError("The study has no classes to mark. Add them first.")
    patches = len(servable(study.patches()))
    if not patches:
        raise ConcordError("The study has no patches with a picture. Add images first.")
    readers = {Scheme.BLIND: 1, Scheme.EVERYONE: size, Scheme.READERS: plan.readers}[plan.scheme]
    if patches * readers > MAX_READINGS:
        raise ConcordError(
            f"That plan needs {patches * readers:,} readings, and the limit is {MAX_READINGS:,}. "
            "Ask for fewer readers of each patch."
        )


def _deal(study: Study, campaign: Campaign) -> None:
    """The caller holds the lock. A paused rater's queue waits for them, untouched."""
    with study.transaction():
        queues.drop_unseen(study)
        patches, readings = servable(study.patches()), study.readings()
        dealing = dealer(study, campaign, patches, readings)
        queues.enqueue(study, _new_places(dealing, study, patches, readings))
        campaign = replace(campaign, margin_um=common_margin_um(patches, campaign.plan))
        study.configure(campaign=campaign.as_setting())


def _new_places(
    dealer: Dealer, study: Study, patches: Sequence[Patch], readings: Sequence[Reading]
) -> list[QueuePlace]:
    round_, places = study.settings.round, []
    repeatable = {patch.id for patch in patches if not patch.exposed}
    queued = [each for each in readings if each.queue_position is not None]
    last = max((each.queue_position or 0 for each in queued), default=0)
    earlier: dict[int, list[Slot]] = defaultdict(list)
    for each in sorted(readings, key=lambda each: each.queue_position or 0):
        counts = each.repeat or (each.queue_position is not None and each.state != State.UNUSABLE)
        if counts and each.round == round_ and each.patch_id in repeatable:
            earlier[each.rater_id].append(Slot(each.patch_id, each.repeat))
    for rater_id, hand in dealer.deal().items():
        for step, slot in enumerate(dealer.with_repeats(earlier[rater_id], hand), 1):
            if not slot.repeat or slot.patch_id in repeatable:
                places.append(QueuePlace(slot.patch_id, rater_id, round_, slot.repeat, last + step))
    return places
