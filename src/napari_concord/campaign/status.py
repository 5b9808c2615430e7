"""How far a campaign has come, and what the lead should know."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
import sqlalchemy as sa

from napari_concord.campaign.blindness import telltale_controls
from napari_concord.campaign.conflicts import Conflict, conflicts
from napari_concord.campaign.dealing import HELD_OUT_READERS
from napari_concord.campaign.handouts import is_served
from napari_concord.campaign.plan import Campaign, Scheme, blind_margin_um, campaign_of
from napari_concord.campaign.planning import dealer, servable, team_ids
from napari_concord.campaign.sets import leak_notices
from napari_concord.model.entities import Kind, Patch, PatchSet, State
from napari_concord.model.words import counted, listed
from napari_concord.store import Study, schema

ENOUGH_CONTROLS = 10  # below this, a score gets no interval
_READING, _PATCH = schema.reading.c, schema.patch.c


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


def campaign_status(study: Study, round: int | None = None) -> CampaignStatus:
    in_conflict = conflicts(study)
    with study.connection():
        settings, patches = study.settings, study.patches()
        campaign, round = campaign_of(settings), round or settings.round
        raters = progress_table(study, round)
        notices = leak_notices(patches)
        if campaign:
            notices += _coverage_notices(study, campaign, patches)
        if campaign and campaign.plan.scheme == Scheme.BLIND:
            notices += _control_notices(study, servable(patches), raters)
        sets = Counter(patch.set for patch in patches)
        team = team_ids(study, campaign) if campaign else []
        rules = campaign, team, study.anchor_name(), settings.prefill
        return CampaignStatus(round, *rules, sets, raters, flagged(study), in_conflict, notices)


def caught_up(study: Study, status: CampaignStatus) -> CampaignStatus:
    """With the parts that annotators' work changes read again, which is quick."""
    raters = progress_table(study, status.round)
    return replace(status, raters=raters, flags=flagged(study), conflicts=conflicts(study))


def progress_table(study: Study, round: int | None = None) -> pd.DataFrame:
    """A row for each person in one round, by default the current one.

    The columns are rater, paused, finished, unusable, patches (all that the rater will reach),
    controls_finished, controls (likewise), hours, cells and cells_per_hour. The last counts only
    readings that were timed, and is NaN with none.
    """
    with study.connection() as db:
        settings = study.settings
        query = _totals(round or settings.round, settings.anchor_id)
        totals = pd.DataFrame(db.execute(query).all(), columns=query.selected_columns.keys())
        people = [rater for rater in study.raters() if rater.kind == Kind.PERSON]
        table = totals.set_index("rater_id").astype(float).reindex([p.id for p in people]).fillna(0)
        if campaign := campaign_of(settings):
            listed_ids = set(team_ids(study, campaign)).union(totals["rater_id"])
            people = [rater for rater in people if rater.id in listed_ids]
        else:
            live = sa.select(sa.func.count()).where(~_PATCH.excluded)
            table["patches"] = db.scalar(live)
            table["controls"] = db.scalar(live.where(_PATCH.set == PatchSet.CONTROL))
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


def _totals(round: int, anchor_id: int | None) -> sa.Select:
    def total(name: str, where: sa.ColumnElement[bool], value: object = 1) -> sa.Label:
        return sa.func.sum(sa.case((where, value), else_=0)).label(name)

    finished = (_READING.state == State.FINISHED) & ~_PATCH.excluded
    unusable = (_READING.state == State.UNUSABLE) & ~_PATCH.excluded
    queued = is_served(anchor_id) & (_READING.state != State.UNUSABLE)
    control = (_PATCH.set == PatchSet.CONTROL) & (_READING.repeat == 0)
    timed = finished & (_READING.active_s > 0)
    query = sa.select(
        _READING.rater_id,
        total("finished", finished),
        total("unusable", unusable),
        total("patches", finished | unusable | queued),
        total("controls_finished", control & finished),
        total("controls", control & (finished | queued)),
        total("active_s", sa.true(), _READING.active_s),
        total("cells", finished, _READING.cells),
        total("timed_s", timed, _READING.active_s),
        total("timed_cells", timed, _READING.cells),
    )
    query = query.join_from(schema.reading, schema.patch).where(_READING.round == round)
    return query.group_by(_READING.rater_id)


def flagged(study: Study) -> list[Flag]:
    """The unusable patches that are not excluded yet."""
    rater = schema.rater
    query = sa.select(_PATCH.name, rater.c.name, _READING.note)
    query = query.join_from(schema.reading, schema.patch)
    query = query.join(rater, rater.c.id == _READING.rater_id).order_by(_PATCH.id, rater.c.id)
    with study.connection() as db:
        rows = db.execute(query.where(_READING.state == State.UNUSABLE, ~_PATCH.excluded))
        return [Flag(*row) for row in rows]


def _coverage_notices(study: Study, campaign: Campaign, patches: Sequence[Patch]) -> list[str]:
    shown, notices = servable(patches), []
    if short := dealer(study, campaign, shown, study.readings()).shortfall():
        notices.append(
            f"{counted(short, 'patch waits', 'patches wait')} for a reader. Plan again to deal "
            "what is left."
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


def _control_notices(study: Study, patches: Sequence[Patch], raters: pd.DataFrame) -> list[str]:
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
    few = raters[(raters["controls"] < ENOUGH_CONTROLS) & ~raters["paused"]]
    if len(few):
        notices.append(
            f"{counted(len(few), 'rater')} will reach fewer than {ENOUGH_CONTROLS} controls, too "
            "few to trust a score. Add controls, or raise their rate or the onboarding run."
        )
    if odd := telltale_controls(patches):
        notices.append(
            f"{counted(len(odd), 'control differs', 'controls differ')} from all other patches in "
            "size or magnification, which is a giveaway: "
            f"{listed((patch.name for patch in odd), 3)}."
        )
    margins_um = blind_margin_um(settings), settings.margin_um
    if margins_um[0] < margins_um[1] and not all(patch.is_whole for patch in patches):
        notices.append(
            f"Annotators see a margin of {margins_um[0]:.0f} µm, not {margins_um[1]:.0f}: some "
            "patches have no more, and would stand out."
        )
    return notices
