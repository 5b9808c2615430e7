"""The lead's changes to a campaign. Most deal afresh whatever no rater has seen yet."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from napari_concord.campaign.blindness import common_margin_um
from napari_concord.campaign.channels import retell_channels
from napari_concord.campaign.dealing import Dealer, Exceptions, Slot
from napari_concord.campaign.examining import Examiner
from napari_concord.campaign.plan import (
    MAX_READINGS,
    Campaign,
    Plan,
    Scheme,
    campaign_of,
    packet_of,
    required_campaign,
)
from napari_concord.model.entities import TRIAL_ROUND, Kind, Patch, PatchSet, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.reporting import tell
from napari_concord.store import Study, queues
from napari_concord.store.decisions import to_be_read_again
from napari_concord.store.handouts import DONE
from napari_concord.store.merged_ids import current_rater_ids
from napari_concord.store.qualification import (
    HELD,
    PENDING,
    Candidate,
    Standing,
    candidates,
    is_practice,
    qualification_of,
)
from napari_concord.store.queues import QueuePlace, locked_queues
from napari_concord.store.study import new_uuid

_EVEN_OUT = Remedy(
    command="To even out all that nobody has seen, plan again and name no rater.",
    window="To even out all that nobody has seen, press “Deal again”.",
)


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

    Naming only people who have no work, under the same rules, takes them on without dealing the
    others' queues again. A new onboarding run is then theirs alone.
    """
    with locked_queues(study):
        current = campaign_or_new(study)
        old, anchor_id = current if current.team else None, study.settings.anchor_id
        joining = [study.ensure_rater(name).id for name in raters]
        if not (old or joining):
            joining = [rater.id for rater in study.raters() if rater.kind == Kind.PERSON]
        team = tuple(dict.fromkeys([*team_ids(study, current), *joining]))
        campaign = replace(current, plan=plan or current.plan, team=team)
        _check(study, campaign)
        retell_channels(study)
        if anchor is not None:
            study.configure(anchor_id=study.rater(anchor).id)
        if prefill is not None:
            study.configure(prefill=prefill)
        if not old:  # what people began before there was a campaign opens their queues
            queues.enqueue_begun(study, team, study.settings.round)
        hires = _hires(study, current, joining) if old else []
        if hires and campaign.plan.onboarding != current.plan.onboarding:
            campaign = _with_own_onboarding(study, campaign, current, hires)
        elif campaign.plan.onboarding != current.plan.onboarding:
            campaign = replace(campaign, own_onboarding={})
        same_rules = replace(campaign.plan, onboarding=current.plan.onboarding) == current.plan
        if hires and same_rules and anchor_id == study.settings.anchor_id:
            study.configure(campaign=campaign.as_setting())
            examine(study)
            _give_shares(study, campaign, hires)
        else:
            _deal(study, campaign)


def campaign_or_new(study: Study) -> Campaign:
    settings = study.settings
    if packet_of(settings):
        raise ConcordError("This is an opened packet. Plan the campaign in the lead's study.")
    return campaign_of(settings) or Campaign(new_uuid(), Plan(), (), settings.round)


def examine(study: Study) -> list[Candidate]:
    """Move the qualification on, if there is one. Returns those who got a verdict."""
    with locked_queues(study):
        judged = _advance(study, campaign_of(study.settings))
        admit(study, [each.rater_id for each in judged if each.standing == Standing.PASSED])
    return judged


def admit(study: Study, rater_ids: Sequence[int]) -> None:
    """Deal to those who have just qualified. They get only work that is in nobody's queue, and
    leave a share of it for those who are still being tested.
    """
    if rater_ids and (campaign := campaign_of(study.settings)):
        takers = [each for each in _workers(study, campaign) if each in rater_ids]
        _deal_to(study, campaign, takers, _hopefuls(study))


def read_again(study: Study, readings: Sequence[Reading]) -> list[tuple[int, int]]:
    """Queue each one's patch for someone who has not seen it, and change no queue otherwise.

    Returns the patch id and the new reader's id of those that someone could take.
    """
    with locked_queues(study):
        campaign = required_campaign(study.settings)
        patches, stored = servable(study.patches()), study.readings()
        dealing, shown = dealer(study, campaign, patches, stored), {p.id for p in patches}
        wanted = [each.patch_id for each in readings if each.patch_id in shown]
        pairs = [(p, r) for p in wanted if (r := dealing.further_reader(p)) is not None]
        if readings and not pairs:
            raise ConcordError(
                "Nobody who is qualified and at work is new to those patches. Add a rater first."
            )
        last = max((each.queue_position or 0 for each in stored), default=0)
        round_ = study.settings.round
        places = [QueuePlace(*pair, round_, 0, last + n) for n, pair in enumerate(pairs, 1)]
        queues.enqueue(study, places)
    return pairs


def requeue(study: Study, readings: Sequence[Reading]) -> None:
    """Have readings that were opened again served, even if they were never in a queue."""
    if study.settings.campaign:
        queues.put_first(study, readings)


def deal_again(study: Study) -> None:
    """Let the queues, if there are any, follow a change to the patches or the raters."""
    with locked_queues(study):
        retell_channels(study)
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
            raise ConcordError(
                "Nobody is left to take the patches. Add, resume or qualify a rater first."
            )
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
    study: Study,
    campaign: Campaign,
    patches: Sequence[Patch],
    readings: Sequence[Reading],
    workers: Sequence[int] | None = None,
) -> Dealer:
    """A dealer that takes all of `readings` as dealt already. By default all who may work do."""
    people = {rater.id: rater for rater in study.raters() if rater.kind == Kind.PERSON}
    anchor_id, first_round = study.settings.anchor_id, campaign.first_round
    first_round = min(first_round, study.settings.round)  # the lead can go back to an earlier one
    dealt = [
        each
        for each in readings
        if each.round >= first_round and (each.rater_id in people or each.rater_id == anchor_id)
    ]
    anchor_reads = anchor_id in people and not people[anchor_id].paused
    workers = _workers(study, campaign) if workers is None else workers
    return Dealer(
        *(campaign.plan, patches, dealt, workers, anchor_id),
        anchor_reads=anchor_reads,
        exceptions=_exceptions(study, campaign),
    )


def _exceptions(study: Study, campaign: Campaign) -> Exceptions:
    """Someone who met a test patch again would know it for a control. Where nothing is hidden,
    only those whose answers they saw are barred.
    """
    barred, rules = defaultdict(set), qualification_of(study)
    for each in study.readings(round=TRIAL_ROUND):
        if campaign.plan.scheme == Scheme.BLIND or is_practice(study, each):
            barred[each.rater_id].add(each.patch_id)
    onboarding = {int(rater_id): run for rater_id, run in campaign.own_onboarding.items()}
    practice = set(rules.practice_ids if rules else ())
    return Exceptions(barred, practice, to_be_read_again(study), onboarding)


def _workers(study: Study, campaign: Campaign) -> list[int]:
    """Those of the team who may be dealt paid work."""
    able = {r.id for r in study.raters() if r.kind == Kind.PERSON and not r.paused}
    held = {each.rater_id for each in candidates(study).values() if each.standing in HELD}
    return [each for each in team_ids(study, campaign) if each in able and each not in held]


def _hopefuls(study: Study) -> list[int]:
    """Those who may yet pass."""
    active = {rater.id for rater in study.raters() if not rater.paused}
    pending = (each.rater_id for each in candidates(study).values() if each.standing in PENDING)
    return [each for each in pending if each in active]


def _advance(study: Study, campaign: Campaign | None) -> list[Candidate]:
    rules = qualification_of(study)
    return Examiner(study, rules, team_ids(study, campaign)).advance() if rules and campaign else []


def _hires(study: Study, campaign: Campaign, named: Sequence[int]) -> list[int]:
    """The named people, if none of them has work in this round and not all the team is named."""
    busy = study.readings(rater_id=list(named), round=study.settings.round)
    others = set(team_ids(study, campaign)).difference(named)
    queued = any(each.queue_position is not None for each in busy)
    return list(dict.fromkeys(named)) if others and not queued else []


def _with_own_onboarding(
    study: Study, campaign: Campaign, before: Campaign, hires: Collection[int]
) -> Campaign:
    colleagues = (str(each) for each in team_ids(study, before) if each not in hires)
    runs = {each: before.own_onboarding.get(each, before.plan.onboarding) for each in colleagues}
    return replace(campaign, own_onboarding=runs)


def _give_shares(study: Study, campaign: Campaign, hires: Collection[int]) -> None:
    """Those who may work get an even share, from the far ends of the others' queues if need be."""
    workers = _workers(study, campaign)
    if takers := [each for each in workers if each in hires]:
        if campaign.plan.scheme != Scheme.EVERYONE:
            queues.drop_readings(study, _spare(study, campaign, workers, takers))
        _deal_to(study, campaign, takers)


def _spare(
    study: Study, campaign: Campaign, workers: Collection[int], takers: Collection[int]
) -> list[Reading]:
    """The unseen ends of the queues that hold more than an even share of the work."""
    plan, anchor_id = campaign.plan, study.settings.anchor_id
    controls = {patch.id for patch in study.patches(set=PatchSet.CONTROL)}
    hidden = controls if plan.scheme == Scheme.BLIND else set()
    readings = study.readings(rater_id=list(workers), round=study.settings.round)
    firsts = [each for each in readings if each.queue_position is not None and not each.repeat]
    loads = Counter(r.rater_id for r in firsts if r.state not in DONE and r.patch_id not in hidden)
    reached = Counter(each.rater_id for each in firsts if each.patch_id in hidden)
    patches = servable(study.patches())
    dealing = dealer(study, campaign, patches, study.readings(), list(takers))
    free = dealing.wanting()
    share = max(1, (loads.total() + len(free)) // len(workers))
    wanted, unseen = share * len(takers) - len(free), queues.unseen_uuids(study)
    ends = defaultdict(list)
    for each in sorted(readings, key=lambda each: each.queue_position or 0):
        if each.uuid in unseen and not (each.rater_id == anchor_id and each.patch_id in controls):
            ends[each.rater_id].append(each)
    spare, freed = [], Counter[int]()
    while freed.total() < wanted and any(ends.values()):
        rater_id = max((r for r in ends if ends[r]), key=loads.__getitem__)
        if loads[rater_id] <= share:
            break
        last = ends[rater_id].pop()
        able = sum(dealing.is_new(last.patch_id, each) for each in takers)
        if last.repeat:
            spare.append(last)
        elif last.patch_id in hidden:
            if reached[rater_id] > plan.min_controls:
                reached[rater_id] -= 1
                spare.append(last)
            else:  # to take the work before it would leave a run of controls at the end
                ends[rater_id].clear()
        elif last.patch_id not in free and freed[last.patch_id] < able:
            freed[last.patch_id] += 1
            loads[rater_id] -= 1
            spare.append(last)
    if 2 * (freed.total() + len(free)) < share * len(takers):
        tell(Message("The ends of the others' queues held less than an even share.", _EVEN_OUT))
    return spare


def _deal_to(
    study: Study, campaign: Campaign, takers: Sequence[int], reserving: Sequence[int] = ()
) -> None:
    """Add to these people's queues alone, leaving a share of the work for those `reserving`."""
    patches, readings = servable(study.patches()), study.readings()
    dealing = dealer(study, campaign, patches, readings, [*takers, *reserving])
    controls = {patch.id for patch in patches if patch.set == PatchSet.CONTROL}
    blind = campaign.plan.scheme == Scheme.BLIND
    hands = {
        rater_id: hand
        for rater_id, hand in dealing.deal().items()
        if rater_id in takers and not (blind and controls.issuperset(hand))
    }
    queues.enqueue(study, _new_places(dealing, hands, study, patches, readings))
    study.configure(campaign=campaign.as_setting())  # which tells other windows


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
        _advance(study, campaign)
        patches, readings = servable(study.patches()), study.readings()
        workers = _workers(study, campaign)
        # Until someone has qualified, an anchor on the team would be dealt all their work.
        reserving = [] if set(workers) - {study.settings.anchor_id} else _hopefuls(study)
        dealing = dealer(study, campaign, patches, readings, [*workers, *reserving])
        hands = {each: hand for each, hand in dealing.deal().items() if each not in reserving}
        queues.enqueue(study, _new_places(dealing, hands, study, patches, readings))
        campaign = replace(campaign, margin_um=common_margin_um(patches, campaign.plan))
        study.configure(campaign=campaign.as_setting())


def _new_places(
    dealer: Dealer,
    hands: Mapping[int, Sequence[int]],
    study: Study,
    patches: Sequence[Patch],
    readings: Sequence[Reading],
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
    for rater_id, hand in hands.items():
        for step, slot in enumerate(dealer.with_repeats(earlier[rater_id], hand), 1):
            if not slot.repeat or slot.patch_id in repeatable:
                places.append(QueuePlace(slot.patch_id, rater_id, round_, slot.repeat, last + step))
    return places
