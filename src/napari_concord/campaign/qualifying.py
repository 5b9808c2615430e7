"""The lead's side of a qualification: its rules, and what can be done about each candidate."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from napari_concord.agreement.exam_errors import MOST_PATCHES
from napari_concord.campaign import planning
from napari_concord.campaign.exam_scores import Outlook, outlook, references
from napari_concord.campaign.examining import Examiner, close_trials, pool_of, set_standing
from napari_concord.campaign.plan import required_campaign
from napari_concord.model.entities import Kind, Patch, PatchSet, Rater, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store import qualification as stored
from napari_concord.store.events import record
from napari_concord.store.patches import patches_named
from napari_concord.store.qualification import HELD, PENDING, Candidate, Qualification, Standing
from napari_concord.store.queues import locked_queues, unfinished

USUAL_PRACTICE, USUAL_TEST = 5, 20
MAX_REASON_LENGTH = 2000
_CHOOSE_ANCHOR = Remedy(
    command="Name one with --anchor.", window="Choose one under “Anchor”.", about="anchor"
)
_MORE_CONTROLS = Remedy(
    command="Make more controls with 'concord campaign controls', or widen the pool with --test.",
    window="Make more controls under “Sets”, or choose more test patches.",
)


def anchor_for(study: Study, name: str | None) -> int:
    anchor_id = study.settings.anchor_id if name is None else study.rater(name).id
    if anchor_id is None:
        raise ConcordError("A qualification needs an anchor, for its answers.", _CHOOSE_ANCHOR)
    return anchor_id


def rules_for(
    study: Study,
    pass_mark: float,
    practice: int | Sequence[str] | None,
    test_patches: int | None,
    test: Sequence[str] | None,
    anchor_id: int,
) -> Qualification:
    """What is None stays as it was or, at first, is the usual, as far as the patches allow."""
    if not 0 < pass_mark <= 1:
        raise ConcordError(f"The pass mark is an mF1 above 0 and up to 1, not {pass_mark:g}.")
    old, patches = stored.qualification_of(study), study.patches()
    test_ids = _ids(study, test) if test is not None else list(old.test_ids) if old else []
    if practice is None and old:
        practice_ids = list(old.practice_ids)
    elif practice is None or isinstance(practice, int):
        practice_ids = _picked(references(study, anchor_id), patches, practice, test_ids, old)
    else:
        practice_ids = _ids(study, practice)
    if both := [patch.name for patch in patches if patch.id in set(practice_ids) & set(test_ids)]:
        raise ConcordError(
            f"Practice shows the answers, so it cannot share {listed(both)} with the test."
        )
    rules = Qualification(float(pass_mark), 0, practice_ids, test_ids)
    pool = len(pool_of(rules, patches))
    if test_patches is None:
        test_patches = old.test_patches if old else min(USUAL_TEST, max(pool, 1))
    if not 1 <= test_patches <= MOST_PATCHES:
        raise ConcordError(f"A test has from 1 to {MOST_PATCHES} patches.")
    return replace(rules, test_patches=test_patches)


def _ids(study: Study, names: Sequence[str]) -> list[int]:
    patches = patches_named(study, names) if names else []
    if unfit := [patch.name for patch in patches if patch.excluded or not patch.image.path]:
        raise ConcordError(f"Excluded, or without a picture: {listed(unfit)}. Choose others.")
    return [patch.id for patch in patches]


def _picked(
    known: Mapping[int, Reading],
    patches: Sequence[Patch],
    count: int | None,
    test_ids: Sequence[int],
    old: Qualification | None,
) -> list[int]:
    """First those whose answers are out already, and then those that the anchor has read."""
    controls = [patch for patch in patches if patch.set == PatchSet.CONTROL] or list(patches)
    able = [patch for patch in controls if patch.id not in test_ids]
    count = min(USUAL_PRACTICE, len(able) // 4) if count is None else count
    if not 0 <= count <= len(able):
        raise ConcordError(f"Practice can have from 0 to {counted(len(able), 'patch')} here.")
    before = old.practice_ids if old else ()
    empty = {id_ for id_, reading in known.items() if not reading.cells}
    random.Random(0).shuffle(able)
    able.sort(key=lambda p: (p.id not in before, p.id in empty, not p.exposed, p.id not in known))
    able.sort(key=lambda patch: patch.image.path is None)
    return [patch.id for patch in able[:count]]


def outlook_of(study: Study, rules: Qualification, anchor_id: int) -> Outlook:
    patches = study.patches()
    practice = [patch.name for patch in patches if patch.id in rules.practice_ids]
    pool = pool_of(rules, patches)
    return outlook(study, rules.pass_mark, rules.test_patches, practice, pool, anchor_id)


def set_rules(study: Study, rules: Qualification, keep_team: str | None) -> list[str]:
    """Returns notices. `keep_team` is the reason why those on the team now need no test."""
    with locked_queues(study):
        campaign, patches = planning.campaign_or_new(study), study.patches()
        shown = {patch.id for patch in planning.servable(patches)}
        pool = shown.intersection(pool_of(rules, patches))
        if len(pool) < rules.test_patches:
            raise ConcordError(
                f"The test is to have {counted(rules.test_patches, 'patch')}, and only "
                f"{len(pool):,} with a picture can be drawn on. Ask for fewer.",
                _MORE_CONTROLS,
            )
        old, known = stored.qualification_of(study), stored.candidates(study)
        record(study, rules)
        if not campaign.team:  # with no campaign, anyone could read every patch
            study.configure(campaign=campaign.as_setting())
            planning.deal_again(study)
        team = planning.team_ids(study, campaign)
        people = (each for each in study.raters() if each.id in team and each.kind == Kind.PERSON)
        new = [r for r in people if r.id not in known and r.id != study.settings.anchor_id]
        at_work = [r.name for r in new if unfinished(study, r.id, 1, never_packed=False)]
        if keep_team is not None:
            reason = _checked_reason(keep_team)
            for rater in new:
                kept = Candidate(rater.id, Standing.OVERRIDDEN, 1, rules.test_patches)
                set_standing(study, kept, "override", reason)
        for each in known.values():
            if old and each.standing in PENDING:
                _follow_rules(study, each, old, rules)
        planning.examine(study)
    notices: list[str] = []
    if at_work and keep_team is None:
        remedy = Remedy(
            command="To let them go on, use 'concord qualification override'.",
            window="To let them go on, choose them and press “Override…”.",
        )
        notices.append(Message(f"The queues of {listed(at_work)} wait until they pass.", remedy))
    if len(pool) < 2 * rules.test_patches:
        notices.append(Message("Too few patches are left over for a retake.", _MORE_CONTROLS))
    return notices


def _follow_rules(study: Study, own: Candidate, old: Qualification, rules: Qualification) -> None:
    """A test that nobody has seen is drawn afresh, and one under way can only grow."""
    if replace(old, pass_mark=rules.pass_mark) == rules:
        return
    seen = stored.seen_patches(study, own.rater_id)
    dealt = [
        t for t in stored.trials(study, [own.rater_id])[own.rater_id] if t.attempt == own.attempt
    ]
    begun = any(each.reading.patch_id in seen and not each.practice for each in dealt)
    if not begun:
        stored.withdraw_trials(
            study, [t.reading.uuid for t in dealt if t.reading.patch_id not in seen]
        )
    wanted = max(own.wanted, rules.test_patches) if begun else rules.test_patches
    set_standing(study, replace(own, wanted=wanted), "deal")


def required_rules(study: Study) -> Qualification:
    if rules := stored.qualification_of(study):
        return rules
    raise ConcordError(
        "The study has no qualification.",
        Remedy(command="Set one with 'concord qualification set'.", window="Press “Set a test…”."),
    )


def add_candidates(study: Study, names: Sequence[str]) -> None:
    """They join the team, and no other queue changes."""
    with locked_queues(study):
        required_rules(study)
        if not names:
            raise ConcordError("Name at least one person.")
        campaign, joining = required_campaign(study.settings), map(study.ensure_rater, names)
        team = dict.fromkeys([*planning.team_ids(study, campaign), *(each.id for each in joining)])
        study.configure(campaign=replace(campaign, team=tuple(team)).as_setting())
        planning.examine(study)


def extend(study: Study, name: str, patches: int | None) -> int:
    """Returns how many patches the test gained: by default a test's worth, or all that are left."""
    with locked_queues(study):
        rules, own = _judged(study, name)
        fresh = _fresh(study, rules, own.rater_id)
        patches = min(rules.test_patches, max(fresh, 1)) if patches is None else patches
        if patches < 1:
            raise ConcordError("Add at least one patch.")
        _need(fresh, patches, name)
        wanted = (own.result.patches if own.result else own.wanted) + patches
        set_standing(
            study, Candidate(own.rater_id, Standing.TESTING, own.attempt, wanted), "extend"
        )
        planning.examine(study)
    return patches


def retake(study: Study, name: str) -> None:
    with locked_queues(study):
        rules, own = required_rules(study), _candidate(study, study.rater(name))
        if own.standing in PENDING:
            raise ConcordError(f"'{name}' has not finished their test yet.")
        _need(_fresh(study, rules, own.rater_id), rules.test_patches, name)
        attempt = own.attempt + bool(stored.trials(study, [own.rater_id]))
        again = Candidate(own.rater_id, Standing.TESTING, attempt, rules.test_patches)
        set_standing(study, again, "retake")
        planning.examine(study)


def override(study: Study, names: Sequence[str], reason: str) -> None:
    with locked_queues(study):
        required_rules(study)
        reason, raters = _checked_reason(reason), list(dict.fromkeys(map(study.rater, names)))
        if not raters:
            raise ConcordError("Name at least one person.")
        for rater in raters:
            if (own := _candidate(study, rater)).standing not in HELD:
                raise ConcordError(f"'{rater.name}' may work already.")
            set_standing(study, replace(own, standing=Standing.OVERRIDDEN), "override", reason)
            close_trials(study, rater.id)
        planning.admit(study, [rater.id for rater in raters])


def end(study: Study, reason: str) -> None:
    """Whoever has not passed is overridden, so that the log says who worked untested, and why."""
    with locked_queues(study):
        rules, reason = required_rules(study), _checked_reason(reason)
        held = {
            each.rater_id for each in stored.candidates(study).values() if each.standing in HELD
        }
        if names := [rater.name for rater in study.raters() if rater.id in held]:
            override(study, names, reason)
        record(study, replace(rules, in_force=False))


def _candidate(study: Study, rater: Rater) -> Candidate:
    if own := stored.candidates(study).get(rater.id):
        return own
    if rater.id == study.settings.anchor_id:
        raise ConcordError(f"'{rater.name}' is the anchor, and takes no test.")
    raise ConcordError(
        f"'{rater.name}' is not on the team.",
        Remedy(command="Add them with 'concord qualification add'.", window="Press “Add”."),
    )


def _judged(study: Study, name: str) -> tuple[Qualification, Candidate]:
    rules, own = required_rules(study), _candidate(study, study.rater(name))
    if own.standing not in (Standing.PASSED, Standing.FAILED):
        raise ConcordError(f"'{name}' has no verdict that more patches could settle.")
    return rules, own


def _fresh(study: Study, rules: Qualification, rater_id: int) -> int:
    return len(references(study).keys() & Examiner(study, rules, ()).fresh(rater_id))


def _need(fresh: int, wanted: int, name: str) -> None:
    if fresh < wanted:
        raise ConcordError(
            f"That takes {counted(wanted, 'patch')} that the anchor has finished and '{name}' has "
            f"never seen, and there are {fresh:,}.",
            _MORE_CONTROLS,
        )


def _checked_reason(reason: str) -> str:
    if not (reason := reason.replace("\0", "").strip()):
        raise ConcordError("Give a reason. It is kept in the study's log.")
    if len(reason) > MAX_REASON_LENGTH:
        raise ConcordError(f"A reason has at most {MAX_REASON_LENGTH:,} characters.")
    return reason
