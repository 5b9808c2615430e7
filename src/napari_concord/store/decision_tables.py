"""The decisions, and the work that they leave accepted, as tables."""

from typing import NamedTuple

import pandas as pd

from napari_concord.model.entities import TRIAL_ROUND, Kind, State
from napari_concord.store import decision_figures
from napari_concord.store.decisions import Outcome, outcomes, past_decisions
from napari_concord.store.study import Study

_DECISION_COLUMNS = (
    *("id", "at_utc", "by", "decision", "rater", "readings", "chosen", "reason", "finding"),
    *("exposed", *decision_figures.KEYS, "reversed_at_utc", "reversed_by", "reversed_reason"),
)
_HOUR_S = 3600


class DecisionRecord(NamedTuple):
    decisions: pd.DataFrame  # from `decision_table`
    work: pd.DataFrame  # from `payroll_table`


def decision_record(study: Study) -> DecisionRecord | None:
    """None until the lead has decided anything."""
    with study.connection():
        table = decision_table(study)
        return DecisionRecord(table, payroll_table(study)) if len(table) else None


def decision_table(study: Study) -> pd.DataFrame:
    rows = []
    for past in past_decisions(study):
        made, own, back = past.made, past.made.event, past.reversal
        rows.append(
            (
                *(made.id, made.at_utc, made.actor, own.kind, past.rater, own.readings),
                *(own.chosen, own.reason, own.finding, len(own.exposed)),
                *(own.figures.get(key) for key in decision_figures.KEYS),
                *((back.at_utc, back.actor, back.event.reason) if back else (None, "", "")),
            )
        )
    table = pd.DataFrame(rows, columns=list(_DECISION_COLUMNS))
    times = {name: pd.to_datetime(table[name], utc=True) for name in ("at_utc", "reversed_at_utc")}
    scores = ("mf1", "low", "high", "team_median", "pass_mark")
    return table.assign(**times).astype(dict.fromkeys(scores, float))


def payroll_table(study: Study) -> pd.DataFrame:
    """A row for each person. `finished` is the sum of the four outcomes.

    Work on a patch that was excluded later was still done, and so are controls and repeats.
    """
    with study.connection():
        people = {each.id: each.name for each in study.raters() if each.kind == Kind.PERSON}
        begun = [each for each in study.readings(with_trials=True) if each.head]
        found = outcomes(study, begun)
    rows = [
        (
            r.rater_id,
            r.round,
            r.state.value,
            outcome.value,
            bool(r.finished_at),
            r.active_s,
            r.cells,
        )
        for r, outcome in zip(begun, found, strict=True)
    ]
    columns = ["rater", "round", "state", "outcome", "was_finished", "active_s", "cells"]
    work = pd.DataFrame(rows, columns=columns).astype({"was_finished": bool, "active_s": float})
    paid, hours = work["round"] != TRIAL_ROUND, work["active_s"] / _HOUR_S
    unusable = paid & (work["state"] == State.UNUSABLE)
    finished = paid & work["was_finished"] & ~unusable
    accepted = finished & (work["outcome"] == Outcome.ACCEPTED)
    parts = {
        "hours": hours * paid,
        "accepted_hours": hours * accepted,
        "qualification_hours": hours * ~paid,
        "finished": finished,
        **{each.value: finished & (work["outcome"] == each) for each in Outcome},
        "unusable": unusable,
        "accepted_cells": work["cells"] * accepted,
    }
    table = pd.DataFrame(parts).groupby(work["rater"]).sum().reindex(list(people), fill_value=0)
    table = table.astype({name: float if name.endswith("hours") else int for name in parts})
    table.insert(0, "rater", list(people.values()))
    return table.round(3).rename_axis(None).sort_values("rater", ignore_index=True)
