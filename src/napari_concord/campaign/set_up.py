"""A whole campaign in one step, with the usual choices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from napari_concord.campaign import planning, qualifying, sets
from napari_concord.campaign.exam_scores import references
from napari_concord.campaign.qualifying import USUAL_PRACTICE, USUAL_TEST
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.store import Study
from napari_concord.store.queues import locked_queues

USUAL_CONTROLS_EACH = 20
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Shares:
    """How the controls are used."""

    controls: int
    practice: int
    test: int
    each: int  # the blind ones that every rater gets at least


def shares_of(controls: int, each: int, *, qualify: bool) -> Shares:
    """Where there are too few, all parts shrink. A retake needs as many as the test."""
    practice = min(USUAL_PRACTICE, controls // 8) if qualify else 0
    test = min(USUAL_TEST, max(1, (controls - practice) // 3)) if qualify else 0
    return Shares(controls, practice, test, max(0, min(each, controls - practice - test)))


def controls_wanted(patches: int, each: int, *, qualify: bool) -> int:
    """The usual tenth, or more if the tests and each rater's share need it, but never over half."""
    needed = each + (USUAL_PRACTICE + 2 * USUAL_TEST) * qualify
    return max(sets.usual_controls(patches), min(needed, patches // 2))


def set_up(
    study: Study, raters: Sequence[str], anchor: str, each: int, pass_mark: float | None
) -> tuple[Shares, list[str]]:
    """Also returns notices. Patches keep any set that they have."""
    with locked_queues(study):
        campaign, qualify = planning.campaign_or_new(study), pass_mark is not None
        if campaign.team:
            raise ConcordError(
                "The campaign is set up already.",
                Remedy(
                    command="Change it with 'concord campaign plan'.",
                    window="Change it under “Team and queues”.",
                ),
            )
        plan = replace(campaign.plan, min_controls=each)
        team = [name for name in raters if folded(name) != folded(anchor)]
        if not team:
            raise ConcordError("Name at least one annotator besides the anchor.")
        known = [r for r in study.raters() if folded(r.name) == folded(anchor)]
        anchor_id = (known[0] if known else study.ensure_rater(anchor)).id
        study.configure(anchor_id=anchor_id)
        notices = _split(study, each, qualify=qualify)
        shares = shares_of(len(study.patches(set=PatchSet.CONTROL)), each, qualify=qualify)
        if pass_mark is not None:
            sizes = shares.practice, shares.test
            rules = qualifying.rules_for(study, pass_mark, *sizes, None, anchor_id)
            notices += qualifying.set_rules(study, rules, None)
        planning.plan_campaign(study, replace(plan, min_controls=shares.each), team)
    if shares.each < each:
        notices.append(f"There are controls for only {shares.each:,} each, not {each:,}.")
    return shares, notices


def _split(study: Study, each: int, *, qualify: bool) -> list[str]:
    """What the anchor has read already makes the first controls, unless that is most patches."""
    patches, read, notices = study.patches(), references(study), []
    free = [patch.name for patch in patches if patch.set is None and patch.id in read]
    if 0 < len(free) <= len(patches) / 2:
        notices += sets.make_controls(study, free)[1]
    wanted = controls_wanted(len(patches), each, qualify=qualify)
    sets.split(study, control=wanted, validation=_HELD_OUT_SHARE * (len(patches) > 1))
    if not study.patches(set=PatchSet.CONTROL):
        raise ConcordError(
            "No patch could become a control, since each has a set, or all come from one slide.",
            Remedy(
                command="Choose some with 'concord campaign controls'.",
                window="Choose some with “Set” in the Patches tab.",
            ),
        )
    return notices + sets.leak_notices(study.patches())
