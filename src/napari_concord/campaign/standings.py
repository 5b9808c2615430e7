"""Where everyone stands in the qualification, for the lead."""

from dataclasses import dataclass

import pandas as pd

from napari_concord.campaign.examining import Examiner
from napari_concord.campaign.plan import campaign_of
from napari_concord.campaign.planning import team_ids
from napari_concord.campaign.practice import score_text
from napari_concord.store import Study
from napari_concord.store.events import entries
from napari_concord.store.qualification import (
    PENDING,
    Candidate,
    ChangeStanding,
    Qualification,
    Standing,
    candidates,
    qualification_of,
)

COLUMNS = (
    "rater", "standing", "attempt", "patches", "mf1", "low", "high", "pass_mark", "close", "note",
)  # fmt: skip


@dataclass(frozen=True)
class Standings:
    rules: Qualification | None
    table: pd.DataFrame  # `COLUMNS`, by rater id
    is_due: bool  # a test is ready to be dealt or judged


def standings(study: Study) -> Standings:
    with study.connection():
        rules, campaign = qualification_of(study), campaign_of(study.settings)
        if not (rules and campaign):
            return Standings(None, pd.DataFrame(columns=COLUMNS), is_due=False)
        examiner = Examiner(study, rules, team_ids(study, campaign))
        names, known = {rater.id: rater.name for rater in study.raters()}, candidates(study)
        steps = (entry.event for entry in reversed(entries(study, ChangeStanding)))
        reasons = {each.rater_id: each.reason for each in steps if each.step == "override"}
        rows = []
        for own in known.values():
            score = own.result
            figures = (score.patches, score.mf1, score.low, score.high) if score else [None] * 4
            close = bool(score and score.is_close and own.standing != Standing.OVERRIDDEN)
            note = reasons.get(own.rater_id, "") * (own.standing == Standing.OVERRIDDEN)
            note = note or _note(examiner, own) + "; too close to call" * close
            mark = score.pass_mark if score else rules.pass_mark
            standing = own.standing.value
            rows.append((names[own.rater_id], standing, own.attempt, *figures, mark, close, note))
        table = pd.DataFrame(rows, list(known), COLUMNS)
        kinds = {"patches": "Int64", "mf1": float, "low": float, "high": float, "close": bool}
        return Standings(rules, table.astype(kinds), examiner.is_due())


def _note(examiner: Examiner, own: Candidate) -> str:
    if own.standing not in PENDING:
        return score_text(own.result) if own.result else ""
    practised, practice, tested = examiner.progress(own)
    if own.standing == Standing.TESTING:
        first = f"practice {practised:,} of {practice:,}, " if practised < practice else ""
        return f"{first}test {tested:,} of {own.wanted:,}"
    fresh = examiner.fresh(own.rater_id)
    if len(fresh) < own.wanted - tested:
        return f"only {len(fresh):,} of the test's patches are new to them"
    read = len(examiner.references.keys() & fresh)
    return f"for the anchor, who has read {read:,} of the {len(fresh):,} test patches"
