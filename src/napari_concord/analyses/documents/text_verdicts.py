"""For text, what the analyses of points say: who is below the rest, and who as good as them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.scoring import score
from napari_concord.analyses import peers
from napari_concord.analyses.base import charts, figures
from napari_concord.analyses.base.result import (
    Chart,
    Finding,
    Note,
    Part,
    Result,
    Severity,
    Table,
)
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import interval, shown
from napari_concord.analyses.non_inferiority import Terms, panel_finding, panel_result
from napari_concord.model.reporting import current_progress
from napari_concord.model.words import counted
from napari_concord.text.as_points import MOST_DOCUMENTS, RADIUS_UM, SpansAsPoints
from napari_concord.text.scoring import TextScores

_OF_SPANS = Terms(
    *("span F1", "screen", "screens", "document", "documents", "a span"),
    lone="A screen that names no document is its own.",
    enough="It often takes fifty.",
)
_WORDS = {
    "patches": "documents",
    "patch": "document",
    "controls": "documents",
    "cells": "spans",
    "cell": "span",
    "classes": "labels",
    "class": "label",
    "the anchor": "the others",
}
_ERRORS = {"missed": "missed", "extra": "extra", "conflicts": "label conflicts"}
_rankings: WeakKeyDictionary[TextScores, Result] = WeakKeyDictionary()


def shared_findings(scores: TextScores) -> list[Finding]:
    found = list(_flattered(scores))
    for name, own in scores.comparisons["span"].items():
        verdict = panel_finding(name, own, _OF_SPANS)
        if (labelled := scores.comparisons.get("label", {}).get(name)) and own.patches:
            answer, gap = labelled.difference.answer, shown(labelled.difference.estimate, 3)
            more = f"Where the label must agree too, the difference is {gap}: {answer}."
            verdict = replace(verdict, evidence=[*verdict.evidence, more])
        found.append(verdict)
    return [*found, *(each for own in _ranking(scores) for each in own.findings)]


def shared_sections(scores: TextScores) -> list[Result]:
    return [*_ranking(scores), *_panel(scores)]


def shared_json(scores: TextScores) -> dict[str, Any]:
    keys: dict[str, Any] = {"non_inferiority": [], "ranking": []}
    for section in shared_sections(scores):
        keys |= section.json or {}
    return json_value(keys)


def _flattered(scores: TextScores) -> Iterator[Finding]:
    for name, count in scores.trained_on.items():
        yield Finding(
            f"{name} learnt from {counted(count, 'screen')} on which it is compared.",
            ["That flatters its pairs' figures. The answer against the panel leaves them out."],
            Severity.WARNING,
            name,
        )


def _panel(scores: TextScores) -> list[Result]:
    if not scores.candidates:
        return []
    results = {
        task: panel_result(found, replace(_OF_SPANS, measure=f"{task} F1"), with_verdicts=False)
        for task, found in scores.comparisons.items()
    }
    spans = results["span"]
    tables = [part for own in results.values() for part in own.parts if isinstance(part, Table)]
    rows = [
        {"task": task} | row
        for task, own in results.items()
        for row in (own.json or {})["non_inferiority"]
    ]
    whole = pd.DataFrame(rows).assign(panel=lambda table: table["panel"].map("; ".join))
    return [
        replace(
            spans,
            parts=[*tables, spans.parts[-1]],
            tables={"non_inferiority": whole},
            json={"non_inferiority": rows},
        )
    ]


def _ranking(scores: TextScores) -> list[Result]:
    if scores.as_points is None or not len(scores.as_points.readings.xy):
        return []
    if scores not in _rankings:
        _rankings[scores] = _ranked(scores.as_points, scores)
    return [_rankings[scores]]


def _ranked(points: SpansAsPoints, scores: TextScores) -> Result:
    readings = points.readings
    against = score(readings, anchor="consensus", radius_um=RADIUS_UM)
    scored = ScoredReadings(readings, against, scores.seed).report_to(current_progress())
    worded = partial(_for_text, names=[*readings.raters["name"], *readings.classes["name"]])
    gaps, rows = figures.gaps(scored), figures.rater_details(scored)
    rows = rows.assign(
        documents=rows["patches"],
        verdict=[worded(gaps[name].verdict) if name in gaps else "" for name in rows["rater"]],
    ).sort_values("mf1", ascending=False, kind="stable", ignore_index=True)
    rows = rows[["rater", "kind", "documents", "mf1", "low", "high", *_ERRORS, "verdict"]]
    table = rows.drop(columns=["low", "high"]).rename(columns={"mf1": "mF1"} | _ERRORS)
    table.insert(4, "95% interval", list(map(interval, rows["low"], rows["high"])))

    when = f" in round {points.round}" * (scores.raters["round"].nunique() > 1)
    when += " when assisted" * points.assisted
    below = figures.below(scored)
    parts: list[Part] = [
        Chart(
            partial(charts.ranking, raters=rows, flagged=below), f"Conformity{when}, best first."
        ),
        Table(
            table,
            f"Against the consensus of the other people{when}",
            flagged=set(rows.index[rows["rater"].isin(below)]),
        ),
        Note("mF1 is the mean over the labels of F1, by exact spans."),
        Note(f"These are {MOST_DOCUMENTS:,} documents drawn at random." * points.is_sample),
    ]
    people = figures.people(scored)["mf1"]
    span = f"from {people.min():.2f} to {people.max():.2f}, with a median of {people.median():.2f}"
    summary = Finding(f"{len(people):,} people score {span}, against the consensus{when}.")
    found = [
        replace(own, headline=worded(own.headline), evidence=list(map(worded, own.evidence)))
        for own in peers.ANALYSIS.findings(scored)
    ]
    return Result(
        "Raters",
        parts,
        {"ranking": rows},
        methods=worded(peers.ANALYSIS.result(scored).methods),
        json={"ranking": rows},
        findings=[*found, *[summary] * bool(len(people))],
    )


def _for_text(sentence: str, names: list[str]) -> str:
    """A sentence about points in the words for text. The raters' and labels' names stay."""
    words = _WORDS | {name: name for name in names}
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)({longest_first})(?!\w)", lambda found: words[found[1]], sentence)
