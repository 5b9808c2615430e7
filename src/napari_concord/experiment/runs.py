"""Training and scoring the groups × seeds grid. Each run has its own files and resumes alone."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import distributed

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.detector.devices import pick_device
from napari_concord.detector.inference import Detector
from napari_concord.detector.model_file import load_model, save_model
from napari_concord.detector.outputs import make_folder
from napari_concord.detector.processes import process_group, rank_and_count
from napari_concord.detector.training import TrainingOptions, parent_model, train
from napari_concord.detector.validation import Validation
from napari_concord.experiment.design import Design, source_of
from napari_concord.experiment.results import VERSION, Results, digest
from napari_concord.model.entities import Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.progress import Progress, no_progress, stage
from napari_concord.model.words import counted

Counts = NDArray[np.int64]
"""By scored patch, class, and TP, FP, FN."""


@dataclass(frozen=True)
class _Run:
    group: str
    seed: int
    model: Path  # named after all that it depends on, so that a stale one is never taken up


def run_experiment(
    design: Design,
    folder: Path,
    options: TrainingOptions | None = None,
    seeds: int = 3,
    progress: Progress = no_progress,
    notify: Callable[[str], object] = lambda notice: None,
    on_run: Callable[[str, int, float], object] | None = None,
) -> Results | None:
    """Do the runs that `folder` does not hold yet.

    Under `torchrun` the processes share them out, and all but the first return None.
    """
    options = options or TrainingOptions()
    if options.minutes is not None or seeds < 1:
        raise ConcordError("An experiment needs at least one seed, and steps in place of minutes.")
    device, parent = pick_device(options.device), parent_model(options.init)
    start = parent.name if parent else options.init
    runs = [
        _Run(group, seed, folder / f"{group}_seed{seed}_{key}.safetensors")
        for seed, group in product(range(options.seed, options.seed + seeds), design.data)
        for key in [digest((design.keys[group], options.recipe, start))[:10]]
    ]
    make_folder(folder)
    rank, processes = rank_and_count()

    def report(run: _Run, own: Counts) -> None:
        if on_run:
            on_run(run.group, run.seed, float(_by_stratum(run, own, design)["mf1"].mean()))

    with process_group(device):
        stored = enumerate(_stored(run, design) for run in runs)
        counts = _from_all({number: found for number, found in stored if found is not None})
        if rank == 0:
            _say_what_is_left(runs, len(counts), notify)
            for number, found in counts.items():
                report(runs[number], found)
        own = [number for number in range(len(runs)) if number not in counts][rank::processes]
        fresh = {}
        for done, number in enumerate(own):
            run = runs[number]
            fresh[number] = _do(run, design, options, stage(progress, done, len(own)))
            notify(f"Finished {run.group} with seed {run.seed} (run {number + 1} of {len(runs)}).")
            report(run, fresh[number])
        counts |= _from_all(fresh)
    if rank > 0:
        return None
    table = pd.concat([_by_stratum(run, counts[n], design) for n, run in enumerate(runs)])
    methods = {
        "recipe": options.recipe.name,
        "steps": options.recipe.steps,
        "init": start,
        "radius_um": design.data[runs[0].group].radius_um,
        "references": design.references,
        "sets": sorted({str(patch.set) for patch in design.scored}, reverse=True),
        "notices": design.notices,
    }
    table = table.reset_index(drop=True)
    return Results(design.by, design.groups, table, design.comparisons, methods, design.evidence)


def _say_what_is_left(runs: Sequence[_Run], done: int, notify: Callable[[str], object]) -> None:
    folder = runs[0].model.parent
    notify(f"{done} of {len(runs)} runs are done. The models are kept in {folder}.")
    if others := {*folder.glob("p*_seed*.safetensors")} - {run.model for run in runs}:
        notify(
            f"{counted(len(others), 'model')} there came from other readings or settings, and will "
            "not be used."
        )


def _from_all(own: dict[int, Counts]) -> dict[int, Counts]:
    """The machines need not share a disk, so results travel between the processes."""
    shares = [own] * rank_and_count()[1]
    if len(shares) > 1:
        distributed.all_gather_object(shares, own)
    return {number: counts for share in shares for number, counts in share.items()}


def _stored(run: _Run, design: Design) -> Counts | None:
    """Scores that are absent, damaged or out of date are computed again from the model."""
    path = run.model.with_suffix(".json")
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise ConcordError(f"{path} is from a newer napari-concord. Upgrade.")
        if stored["scored_on"] == design.scored_key:
            return np.array([stored["counts"][patch.name] for patch in design.scored], np.int64)
    return None


def _do(run: _Run, design: Design, options: TrainingOptions, progress: Progress) -> Counts:
    data = design.data[run.group]
    if not run.model.exists():
        own = replace(options, seed=run.seed, alone=True)
        train(replace(data, validation=()), run.model, own, progress)
    model = load_model(run.model)
    validation = Validation(Detector(model, options.device), data, lambda *_: progress(1, 1))
    counts = _fair_counts(validation, design.scored)
    among = _positions(design.scored, PatchSet.VALIDATION)
    thresholds = validation.best_thresholds(among)
    info = replace(model.info, thresholds=thresholds, scores=validation.scores(thresholds, among))
    save_model(run.model, model.network, info)
    by_patch = {patch.name: own.tolist() for patch, own in zip(design.scored, counts, strict=True)}
    record = {"version": VERSION, "scored_on": design.scored_key, "counts": by_patch}
    with replacing(run.model.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(record), encoding="utf-8")
    return counts


def _fair_counts(validation: Validation, patches: Sequence[Patch]) -> Counts:
    """No patch has a say in the thresholds that it is scored with.

    Noisy labels make a model less confident, so one threshold for all would favour some groups.
    Each half of the validation set is scored with the other's, and the test set with the whole's.
    """
    among = _positions(patches, PatchSet.VALIDATION)
    sources, _ = pd.factorize(pd.Series([source_of(patches[n]) for n in among]), sort=True)
    sides = (sources if sources.any() else np.arange(len(among))) % 2
    first, second = (np.array(among)[sides == side].tolist() for side in (0, 1))
    tasks = (first, second), (second, first), (_positions(patches, PatchSet.TEST), among)
    counts: dict[int, Counts] = {}
    for scored, tuning in tasks:
        if scored:
            found = validation.counts(validation.best_thresholds(tuning), scored)[:, 0]
            counts.update(zip(scored, found, strict=True))
    return np.array([counts[position] for position in range(len(patches))])


def _positions(patches: Sequence[Patch], wanted: PatchSet) -> list[int]:
    return [position for position, patch in enumerate(patches) if patch.set == wanted]


def _by_stratum(run: _Run, counts: Counts, design: Design) -> pd.DataFrame:
    codes, strata = pd.factorize(pd.Series(design.strata), sort=True)
    pooled = np.zeros((len(strata), *counts.shape[1:]), np.int64)
    np.add.at(pooled, codes, counts)
    return pd.DataFrame(
        {"group": run.group, "seed": run.seed, "stratum": strata, "mf1": mean_f1(pooled)}
    )
