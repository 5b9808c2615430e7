"""The adjudicated rater, and how far each patch has got. No cells are grouped here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from napari_concord.model.entities import Kind, Rater, Reading, State
from napari_concord.model.names import folded
from napari_concord.store import Study, history
from napari_concord.store.study import batches
from napari_concord.store.voters import has_adjudicated, people_by_patch

RATER_NAME = "adjudicated"


class AdjudicationState(StrEnum):
    TO_DO = "to do"
    BEGUN = "begun"
    DONE = "adjudicated"
    STALE = "new readings"


@dataclass(frozen=True)
class AdjudicationProgress:
    """A patch whose adjudication has begun. The sets hold rater ids."""

    reading: Reading  # the adjudicated rater's
    voters: frozenset[int]  # whose readings the adjudication saw
    news: frozenset[int]  # whose readings are new, changed or withdrawn since it was finished

    @property
    def status(self) -> AdjudicationState:
        if self.reading.state != State.FINISHED:
            return AdjudicationState.BEGUN
        return AdjudicationState.STALE if self.news else AdjudicationState.DONE


def adjudicated_rater(study: Study) -> Rater | None:
    """It is known by its readings, so it can be renamed. None before the first decision."""
    with study.connection():
        references = (each for each in study.raters() if each.kind == Kind.REFERENCE)
        return next((each for each in references if has_adjudicated(study, each.id)), None)


def ensure_adjudicated_rater(study: Study) -> Rater:
    """A rater who already has the usual name and readings of their own is left alone."""
    with study.transaction():
        if rater := adjudicated_rater(study):
            return rater
        raters, name, number = {folded(each.name): each for each in study.raters()}, RATER_NAME, 1
        while (taken := raters.get(name)) and (
            taken.kind != Kind.REFERENCE or study.readings(rater_id=taken.id)
        ):
            number += 1
            name = f"{RATER_NAME} {number}"
        return study.ensure_rater(name, Kind.REFERENCE)


def peoples_readings(study: Study, patch_ids: Sequence[int]) -> dict[int, list[Reading]]:
    """By patch, the finished readings that people made, without repeats."""
    found = defaultdict(list)
    with study.connection():
        people = {each.id for each in study.raters() if each.kind == Kind.PERSON}
        for ids in batches(patch_ids):
            for reading in study.readings(patch_id=ids, state=State.FINISHED, repeat=0):
                if reading.rater_id in people:
                    found[reading.patch_id].append(reading)
    return {patch_id: found[patch_id] for patch_id in patch_ids}


def adjudicated_readings(study: Study, **equal: object) -> dict[int, Reading]:
    """By patch, the one reading that is its reference for every round, once it is begun."""
    rater = adjudicated_rater(study)
    own = study.readings(rater_id=rater.id, repeat=0, **equal) if rater else []
    return {each.patch_id: each for each in reversed(own) if each.head}


def progress_by_patch(study: Study, **equal: object) -> dict[int, AdjudicationProgress]:
    """By patch id. A patch that is not listed is still to do. Filter as in `patch_id=3`."""
    with study.connection():
        own = adjudicated_readings(study, **equal)
        now = peoples_readings(study, list(own))
        authors = {each.uuid: each.rater_id for readings in now.values() for each in readings}
        gone = [
            uuid for each in own.values() for uuid in each.based_on or () if uuid not in authors
        ]
        for uuids in batches(gone):
            authors |= {each.uuid: each.rater_id for each in study.readings(uuid=uuids)}
        return {id_: _progress(study, each, now[id_], authors) for id_, each in own.items()}


def _progress(
    study: Study, reading: Reading, now: Sequence[Reading], authors: Mapping[str, int]
) -> AdjudicationProgress:
    seen = reading.based_on or {}
    voters = frozenset(authors[uuid] for uuid in seen if uuid in authors)
    if reading.state != State.FINISHED:
        return AdjudicationProgress(reading, voters, frozenset())
    news = {each.rater_id for each in now if _differs(study, each, seen.get(each.uuid))}
    withdrawn = seen.keys() - {each.uuid for each in now}
    # A deleted reading has no author left to name, yet still counts as news.
    return AdjudicationProgress(
        reading, voters, frozenset(news | {authors.get(uuid, 0) for uuid in withdrawn})
    )


def _differs(study: Study, reading: Reading, seen_head: str | None) -> bool:
    """Merely looking at a finished patch again moves its head, so the points decide."""
    if reading.head == seen_head:
        return False
    if seen_head is None or seen_head not in history.edits_of(study, reading.uuid):
        return True
    then, now = (
        np.sort(history.points_of(study, each)[["x", "y", "class_id"]])
        for each in (replace(reading, head=seen_head), reading)
    )
    return not np.array_equal(then, now)


def status_table(study: Study) -> pd.DataFrame:
    """The patches that several people read or that are begun, indexed by id.

    Columns: patch, set, people, status (an `AdjudicationState`), and the reference's cells.
    """
    with study.connection():
        people, begun, patches = people_by_patch(study), progress_by_patch(study), study.patches()
    rows = {
        patch.id: (
            patch.name,
            str(patch.set or ""),
            people.get(patch.id, len(own.voters) if own else 0),
            str(own.status if own else AdjudicationState.TO_DO),
            own.reading.cells if own and own.status != AdjudicationState.BEGUN else None,
        )
        for patch in patches
        if (own := begun.get(patch.id)) or patch.id in people
    }
    columns = ["patch", "set", "people", "status", "cells"]
    return pd.DataFrame(rows.values(), list(rows), columns).astype({"cells": "Int64"})


def status_summary(table: pd.DataFrame) -> str:
    """A `status_table` in a sentence."""
    if table.empty:
        return "No patch has been finished by two people, so there is nothing to adjudicate."
    done, stale = (
        int((table["status"] == each).sum())
        for each in (AdjudicationState.DONE, AdjudicationState.STALE)
    )
    news = f", {stale:,} of them with new readings since" if stale else ""
    return f"{done + stale:,} of {len(table):,} adjudicated{news}."
