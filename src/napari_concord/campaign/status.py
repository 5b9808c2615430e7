"""How far a campaign has come, and what the lead should know."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from napari_concord.campaign.blindness import region_notices, telltale_controls
from napari_concord.campaign.conflicts import Conflict, conflicts
from napari_concord.campaign.dealing import HELD_OUT_READERS
from napari_concord.campaign.plan import DEAL_AGAIN, Campaign, Scheme, blind_margin_um, campaign_of
from napari_concord.campaign.planning import dealer, servable, team_ids
from napari_concord.campaign.sets import leak_notices
from napari_concord.campaign.standings import Standings, standings
from napari_concord.campaign.to_do import Task, to_do
from napari_concord.model.entities import Kind, Patch, PatchSet
from napari_concord.model.messages import Message
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.logins import shared_login_notices
from napari_concord.store.qualification import HELD, PENDING, candidates
from napari_concord.store.queue_totals import patch_count, rater_totals, unusable_readings

ENOUGH_CONTROLS = 10  # below this, a score gets no interval


@dataclass(frozen=True)
class Flag:
    """A patch that a rater found unusable."""

    patch: str
    rater: str
    reason: str


@dataclass(frozen=True)
class CampaignStatus:
    round: int
    campaign: Campaign | None
    team: list[int]
    anchor: str | None
    prefill: bool
    sets: Counter[PatchSet | None]
    raters: pd.DataFrame  # as `progress_table` gives it
    flags: list[Flag]
    conflicts: list[Conflict]
    notices: list[str]
    qualification: Standings
    to_do: list[Task]


def campaign_status(study: Study, round: int | None = None) -> CampaignStatus:
    in_conflict = conflicts(study)
    with study.connection():
        settings, patches = study.settings, study.patches()
        campaign, round = campaign_of(settings), round or settings.round
        raters = progress_table(study, round)
        notices = leak_notices(patches) + shared_login_notices(study)
        if campaign:
            notices += _coverage_notices(study, campaign, patches)
        if campaign and campaign.plan.scheme == Scheme.BLIND:
            notices += _control_notices(
                study, servable(patches), raters, campaign.plan.min_controls
            )
        sets = Counter(patch.set for patch in patches)
        team = team_ids(study, campaign) if campaign else []
        rules = campaign, team, study.anchor_name(), settings.prefill
        flags, tested = flagged(study), standings(study)
        tasks = _tasks(study, round, raters, tested, in_conflict, flags)
        return CampaignStatus(
            round, *rules, sets, raters, flags, in_conflict, notices, tested, tasks
        )


def caught_up(study: Study, status: CampaignStatus) -> CampaignStatus:
    """With the parts that annotators' work changes read again, which is quick."""
    raters = progress_table(study, status.round)
    flags, in_conflict, tested = flagged(study), conflicts(study), standings(study)
    tasks = _tasks(study, status.round, raters, tested, in_conflict, flags)
    return replace(
        status, raters=raters, flags=flags, conflicts=in_conflict, qualification=tested, to_do=tasks
    )


def _tasks(
    study: Study,
    round: int,
    raters: pd.DataFrame,
    tested: Standings,
    in_conflict: Sequence[Conflict],
    flags: Sequence[Flag],
) -> list[Task]:
    progress = raters if round == study.settings.round else progress_table(study)
    return to_do(study, progress, tested, len(in_conflict), len(flags))


def progress_table(study: Study, round: int | None = None) -> pd.DataFrame:
    """A row for each person in one round, by default the current one.

    The columns are rater, paused, finished, unusable, patches (all that the rater will reach),
    controls_finished, controls (likewise), hours, cells and cells_per_hour. The last counts only
    readings that were timed, and is NaN with none.
    """
    with study.connection():
        settings = study.settings
        totals = rater_totals(study, round or settings.round)
        people = [rater for rater in study.raters() if rater.kind == Kind.PERSON]
        table = totals.reindex([rater.id for rater in people]).fillna(0)
        if campaign := campaign_of(settings):
            listed_ids = set(team_ids(study, campaign)).union(totals.index)
            people = [rater for rater in people if rater.id in listed_ids]
        else:
            table["patches"] = patch_count(study)
            table["controls"] = patch_count(study, PatchSet.CONTROL)
    table = table.loc[[rater.id for rater in people]]
    counts = table[["finished", "unusable", "patches", "controls_finished", "controls"]].astype(int)
    counts.insert(0, "paused", [rater.paused for rater in people])
    counts.insert(0, "rater", [rater.name for rater in people])
    timed_h = table["timed_s"].where(table["timed_s"] > 0) / 3600
    return counts.assign(
        hours=table["active_s"] / 3600,
        cells=table["cells"].astype(int),
        cells_per_hour=table["timed_cells"] / timed_h,
    )


def flagged(study: Study) -> list[Flag]:
    """The unusable patches that are not excluded yet."""
    return [Flag(*row) for row in unusable_readings(study)]


def _coverage_notices(study: Study, campaign: Campaign, patches: Sequence[Patch]) -> list[str]:
    shown = servable(patches)
    notices: list[str] = []
    if short := dealer(study, campaign, shown, study.readings()).shortfall():
        waiting = counted(short, "patch waits", "patches wait")
        testing = any(each.standing in PENDING for each in candidates(study).values())
        notices.append(
            f"{waiting} for those who have still to qualify."
            if testing
            else Message(f"{waiting} for a reader.", DEAL_AGAIN)
        )
    if len(shown) < len(patches):
        notices.append(
            f"{counted(len(patches) - len(shown), 'patch has', 'patches have')} no picture, and "
            "will go to nobody."
        )
    held_out = any(patch.set in (PatchSet.VALIDATION, PatchSet.TEST) for patch in shown)
    small = len(campaign.team) < HELD_OUT_READERS
    if campaign.plan.scheme == Scheme.BLIND and held_out and small:
        notices.append(
            f"The team is too small to read validation patches {HELD_OUT_READERS} times."
        )
    return notices


def _control_notices(
    study: Study, patches: Sequence[Patch], raters: pd.DataFrame, least: int
) -> list[str]:
    if all(patch.set != PatchSet.CONTROL for patch in patches):
        return ["There are no controls, so nobody can be scored. Split the patches into sets."]
    settings, notices = study.settings, []
    if settings.anchor_id is None:
        notices.append("Choose an anchor, who will read every control.")
    if unset := sum(patch.set is None for patch in patches):
        notices.append(
            f"{counted(unset, 'patch has', 'patches have')} no set, and will be dealt as for "
            "training."
        )
    untested = [each.rater_id for each in candidates(study).values() if each.standing in HELD]
    reached = raters["controls"][~raters["paused"]].drop(untested, errors="ignore")
    if short := int((reached < least).sum()):
        notices.append(
            f"{counted(short, 'rater')} will reach fewer than the {least:,} controls that you "
            "asked for. Add controls, and other patches for them to hide among."
        )
    elif len(few := reached[reached < ENOUGH_CONTROLS]):
        notices.append(
            f"{counted(len(few), 'rater')} will reach fewer than {ENOUGH_CONTROLS} controls, too "
            "few to trust a score. Add controls, or ask for at least that many each."
        )
    if odd := telltale_controls(patches):
        notices.append(
            f"{counted(len(odd), 'control differs', 'controls differ')} from all other patches in "
            "size or magnification, which is a giveaway: "
            f"{listed((patch.name for patch in odd), 3)}."
        )
    notices += region_notices(study)
    margins_um = blind_margin_um(settings), settings.margin_um
    if margins_um[0] < margins_um[1] and not all(patch.is_whole for patch in patches):
        notices.append(
            f"Annotators see a margin of {margins_um[0]:.0f} µm, not {margins_um[1]:.0f}: some "
            "patches have no more, and would stand out."
        )
    return notices
