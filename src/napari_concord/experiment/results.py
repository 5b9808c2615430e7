"""What an experiment found, and its place in the study. Reading it needs no torch."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from napari_concord.agreement.json_values import json_value
from napari_concord.model.entities import Kind, Patch
from napari_concord.model.events import Event
from napari_concord.store import Study
from napari_concord.store.events import last_event, record
from napari_concord.store.exporting import finished_readings
from napari_concord.store.regions import counted_areas

VERSION = 1


@dataclass(frozen=True)
class Results:
    """`groups` has a row for each group, and `runs` one for each group, seed and stratum.

    - `groups`: group, raters (how many), patches, cells, hours, lowest_mf1, highest_mf1.
    - `runs`: group, seed, stratum, mf1.
    """

    by: str  # the patch attribute whose values are the strata
    groups: pd.DataFrame
    runs: pd.DataFrame
    comparisons: list[tuple[str, str]]
    methods: Mapping[str, Any]  # recipe, steps, init, radius_um, references, sets, notices
    evidence: str = ""  # `evidence_of` the study when the experiment began

    @cached_property
    def table(self) -> pd.DataFrame:
        """The paper's table: mF1 by stratum and group, averaged over the seeds."""
        means = self.runs.groupby(["stratum", "group"])["mf1"].mean().unstack()
        return means[list(self.groups["group"])]

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """mF1 by seed and group, averaged over the strata."""
        means = self.runs.groupby(["seed", "group"])["mf1"].mean().unstack()
        return means[list(self.groups["group"])]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`groups`, indexed by name, with mf1 and its seed_sd."""
        return self.groups.set_index("group").assign(
            mf1=self.table.mean(), seed_sd=self.by_seed.std()
        )


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def evidence_of(study: Study) -> str:
    """Changes with anything in the study that an experiment's result rests on."""
    models = {rater.id for rater in study.raters() if rater.kind == Kind.MODEL}
    heads = {r.head or "" for r in finished_readings(study) if r.rater_id not in models}
    sets = [(patch.id, patch.set) for patch in study.patches()]
    classes = [(each.id, each.merged_into, each.scored) for each in study.classes()]
    settings = study.settings
    rules = settings.radius_um, settings.anchor_id, settings.quorum
    return digest((sorted(heads), sets, classes, rules, *region_keys(study, study.patches())))


def region_keys(study: Study, patches: Iterable[Patch]) -> list[tuple[int, ...]]:
    """Empty without regions, which keeps the digests of a study from before there were any."""
    return sorted(area.key for area in counted_areas(study, patches).values())


@dataclass(frozen=True)
class _Finished(Event):
    """`Results`, with its tables as lists of rows."""

    action = "experiment"
    newest_version = VERSION
    version: int
    by: str
    groups: list[dict[str, Any]]
    runs: list[dict[str, Any]]
    comparisons: list[list[str]]
    methods: Mapping[str, Any]
    evidence: str


def store_results(study: Study, results: Results) -> None:
    """Keep them in the study's log, so that they travel with it and reach every report."""
    record(study, _Finished(VERSION, **json_value(results)))


def latest_results(study: Study) -> Results | None:
    stored = last_event(study, _Finished)
    if stored is None:
        return None
    undefined_at_times = dict.fromkeys(["hours", "lowest_mf1", "highest_mf1"], float)
    return Results(
        stored.by,
        pd.DataFrame(stored.groups).astype(undefined_at_times),
        pd.DataFrame(stored.runs).astype({"mf1": float}),
        [(first, second) for first, second in stored.comparisons],
        stored.methods,
        stored.evidence,
    )
