"""Which models an experiment trains and what scores them, checked before any training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from napari_concord.agreement.groups import PAPER_COMPARISONS, Lineup, parse_group
from napari_concord.agreement.wilcoxon import FEWEST_STRATA
from napari_concord.detector.regions import TrainingData
from napari_concord.detector.study_data import StudyExamples
from napari_concord.experiment.results import digest, evidence_of, region_keys
from napari_concord.model.entities import Kind, Patch, PatchSet, Reading
from napari_concord.model.errors import ConcordError, refuse_all
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import folded
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.groups import checked_lineup

_USUAL_STRATA = ("organ", "patient", "slide", "patch")
_WIDEN = Remedy("Compare wider groups with --compare.", "Compare wider groups.", "compare")


@dataclass(frozen=True)
class Design:
    comparisons: list[tuple[str, str]]
    groups: pd.DataFrame  # as `Results.groups`
    data: Mapping[str, TrainingData]  # by group; all have the same `validation`
    keys: Mapping[str, str]  # by group: changes with what it is trained on
    scored: Sequence[Patch]  # those of `validation`, test patches included if asked for
    scored_key: str  # changes with what they are scored against
    references: Mapping[str, int]  # how many of them have each kind of reference
    by: str
    strata: Sequence[str]  # of each scored patch
    evidence: str
    notices: list[str]

    def plan(self, seeds: int, steps: int) -> str:
        return (
            f"{len(self.data)} groups × {counted(seeds, 'seed')}, each trained for {steps:,} "
            f"steps, and scored on {len(self.scored):,} patches in {len(set(self.strata)):,} "
            f"strata by {self.by}."
        )


def design_experiment(
    study: Study,
    by: str | None = None,
    comparisons: Sequence[tuple[str, str]] = PAPER_COMPARISONS,
    with_test: bool = False,
) -> Design:
    """Refuses, with every reason, a study on which the experiment could show nothing."""
    pairs = list(dict.fromkeys(map(_checked_pair, comparisons)))
    with study.connection():
        lineup, readings = checked_lineup(study)
        examples, evidence, settings = StudyExamples(study), evidence_of(study), study.settings
    groups = lineup.table(dict.fromkeys(chain.from_iterable(pairs)))
    validation = examples.trusted(PatchSet.VALIDATION)
    judged = validation + (examples.trusted(PatchSet.TEST) if with_test else [])
    patches = [examples.patches[own[0].patch_id] for own in judged]
    attributes = _attributes(patches)
    marked = pd.Series([any(each.cells for each in own) for own in judged], dtype=bool)
    counts = {name: values[marked].nunique() for name, values in attributes.items()}
    by = _chosen_attribute(by, counts)
    problems = _group_problems(lineup, groups)
    if not validation:
        problems.append(
            Message(
                "There is no validation set to score on: no patch of the set 'validation' has been "
                "finished.",
                Remedy(
                    "Assign sets with 'concord campaign split' or 'concord add --set'.",
                    "Assign sets in the Campaign tab, or on the Study dock's Patches page.",
                ),
            )
        )
    elif counts.get(by, 0) < FEWEST_STRATA:
        problems.append(_too_few_strata(by, counts))
    refuse_all(problems, "The experiment was not started:")

    trained = {name: [readings[row] for row in lineup.rows(name)] for name in groups["group"]}
    classes = [(each.id, each.name, each.merged_into) for each in study.classes()]
    data = {name: examples.data(own, judged) for name, own in trained.items()}
    rules = settings.radius_um, settings.quorum, next(iter(data.values())).unscored
    learned = [examples.patches[each.patch_id] for own in trained.values() for each in own]

    def key(own: list[Reading]) -> list[object]:
        its_patches = (examples.patches[each.patch_id] for each in own)
        return [[each.head for each in own], *region_keys(study, its_patches)]

    return Design(
        pairs,
        groups.assign(raters=groups["raters"].map(len)),
        data,
        {name: digest((classes, *key(own))) for name, own in trained.items()},
        patches,
        digest(
            (
                rules,
                [p.set for p in patches],
                [[each.head for each in own] for own in judged],
                *region_keys(study, patches),
            )
        ),
        dict(Counter(_reference_kind(own, examples) for own in judged)),
        by,
        attributes[by].fillna(f"(no {by})").tolist(),
        evidence,
        _notices(lineup, groups, learned, patches),
    )


def source_of(patch: Patch) -> str:
    """Patches from one source are alike, so they stay together when a set is halved."""
    return patch.image.patient or patch.image.slide or patch.name


def _checked_pair(pair: tuple[str, str]) -> tuple[str, str]:
    first, second = ("p{}-{}".format(*parse_group(name)) for name in pair)
    if first == second:
        raise ConcordError(f"{first} cannot be compared with itself. Name two groups.")
    return first, second


def _attributes(patches: Sequence[Patch]) -> pd.DataFrame:
    rows = [
        {"patient": p.image.patient, "slide": p.image.slide, "patch": p.name, **p.attributes}
        for p in patches
    ]
    table = pd.DataFrame(rows, dtype=object)
    for name, values in table.items():
        # "Lung" and "lung" are one organ, and counting them twice would flatter the test.
        given = values[values.notna() & (values != "")].astype(str)
        table[name] = given.groupby(given if name == "patch" else given.map(folded)).transform(
            "min"
        )
    return table


def _chosen_attribute(by: str | None, counts: Mapping[str, int]) -> str:
    spellings = {folded(name): name for name in counts}
    if by is not None:
        return spellings.get(folded(by), by)
    usual = [spellings[name] for name in _USUAL_STRATA if name in spellings]
    return next((name for name in usual if counts[name] >= FEWEST_STRATA), "patch")


def _too_few_strata(by: str, counts: Mapping[str, int]) -> str:
    enough = [name for name, count in counts.items() if count >= FEWEST_STRATA]
    choose = Remedy(f"Choose --by from {listed(enough)}.", f"Score by {listed(enough)}.", "by")
    remedy = choose if enough else "Finish more validation patches."
    if by not in counts:
        return Message(f"The validation patches have no attribute '{by}'.", remedy)
    return Message(
        "There are too few strata for a test: the validation patches with cells have "
        f"{counted(counts[by], 'value')} of '{by}', and under {FEWEST_STRATA} no outcome reaches p "
        "< 0.05.",
        remedy,
    )


def _group_problems(lineup: Lineup, groups: pd.DataFrame) -> list[str]:
    problems = []
    if len(raters := lineup.readings["rater"].unique()) < 2:
        problems.append(
            f"There are too few raters to compare: only {listed(raters)} has both a conformity "
            "and finished training patches. At least two must have both."
        )
    for name, patches, cells in groups[["group", "patches", "cells"]].to_numpy():
        if not patches:
            problems.append(
                Message(
                    f"The group {name} is empty: there are only {len(lineup.readings)} finished "
                    "training readings. Finish more.",
                    _WIDEN,
                )
            )
        elif not cells:
            problems.append(Message(f"The group {name} has no points to learn from.", _WIDEN))
    return problems


def _reference_kind(readings: Sequence[Reading], examples: StudyExamples) -> str:
    if examples.kinds[readings[0].rater_id] != Kind.REFERENCE:
        return "the consensus" if len(readings) > 1 else "one person's reading"
    adjudicated = any(each.based_on for each in readings)
    return "the adjudicated reference" if adjudicated else "an imported reference"


def _notices(
    lineup: Lineup, groups: pd.DataFrame, learned: Sequence[Patch], scored: Sequence[Patch]
) -> list[str]:
    notices = []
    if lineup.unscored:
        notices.append(
            f"{counted(len(lineup.unscored), 'rater has', 'raters have')} no conformity, and so no "
            "group."
        )
    if lone := list(groups["group"][groups["raters"].map(len) == 1]):
        notices.append(
            f"One person made all of {listed(lone)}, so the result speaks of that person more "
            "than of conformity."
        )
    if shared := {*map(source_of, learned)} & {*map(source_of, scored)}:
        notices.append(
            f"{counted(len(shared), 'patient or slide is', 'patients or slides are')} both trained "
            "and scored on, which flatters the groups concerned."
        )
    return notices
