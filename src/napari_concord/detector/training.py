"""Training a detector, from examples to a model file."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_concord.detector.appearance import MOST_KEPT, appearances_of
from napari_concord.detector.checkpoint import Checkpoint
from napari_concord.detector.crops import Crops
from napari_concord.detector.devices import pick_device
from napari_concord.detector.fitting import Fitting
from napari_concord.detector.inference import Detector
from napari_concord.detector.model_file import Model, load_model, save_model
from napari_concord.detector.model_info import SHIPPED_MODEL, ModelInfo
from napari_concord.detector.network import adopt_weights, build_network
from napari_concord.detector.outputs import check_model_output
from napari_concord.detector.processes import process_group
from napari_concord.detector.recipes import Recipe
from napari_concord.detector.regions import TrainingData, thinned
from napari_concord.detector.spacing import spaced
from napari_concord.detector.validation import MOST_PATCHES, UNTUNED_THRESHOLD, Validation
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.words import listed

_CHECKPOINT_EVERY_S = 60.0
_MOST_ENLARGEMENT = 1.5
_FINE_TUNING_STAIN = 0.6  # such a model is for one lab's stain, and has few steps to learn it
_PROGRESS_STEPS = 1000
_CURVE_POINTS, _CURVE_PATCHES = 20, 12


@dataclass(frozen=True)
class TrainingOptions:
    recipe: Recipe = field(default_factory=Recipe)
    seed: int = 0
    minutes: float | None = None  # the schedule speeds up to end within this time
    init: str = "imagenet"  # or "random", "shipped", or the path of a model to fine-tune
    device: str = "auto"
    alone: bool = False  # under `torchrun`, this process trains a model of its own


def train(
    data: TrainingData,
    output: Path,
    options: TrainingOptions | None = None,
    progress: Progress = no_progress,
    notify: Callable[[str], object] = lambda notice: None,
    on_validation: Callable[[int, float], object] | None = None,
) -> ModelInfo | None:
    """Write a model to `output`. After an interruption, the same call resumes.

    `on_validation(step, mf1)` gets a curve, from a few of the validation patches.
    Under `torchrun` only the first process validates and writes; the others return None.
    """
    options = options or TrainingOptions()
    _check(data, output, options)
    device, parent = pick_device(options.device), parent_model(options.init)
    recipe = _fitted_recipe(options.recipe, data, parent)
    assert recipe.mpp is not None
    crops = Crops(data.train, len(data.classes), recipe, recipe.mpp)
    _check_classes(data, crops, notify)
    start = parent.name if parent else options.init
    patches = [example.region.name for example in data.train]
    run = (recipe, options.seed, start, list(data.classes), patches, crops.class_counts.tolist())
    checkpoint = Checkpoint(output, run)
    resuming = checkpoint.path.exists()
    thresholds = (UNTUNED_THRESHOLD,) * len(data.classes)
    architecture = recipe.architecture
    if recipe.loss == "centres":  # a disk has no peak of its own, and needs the recipe's smoothing
        architecture = spaced(architecture, thinned(data.train, MOST_PATCHES), recipe.mpp)
    info = ModelInfo(tuple(data.classes), recipe.mpp, architecture, thresholds, {}, {})

    with nullcontext() if options.alone else process_group(device):
        torch.manual_seed(options.seed)
        pretrained = options.init == "imagenet" and not resuming
        network = build_network(recipe.architecture, len(data.classes), pretrained)
        if parent:
            adopt_weights(network, data.classes, parent.network, parent.info.classes)
        fitting = Fitting(network, recipe, device, options.alone)
        if resuming:
            checkpoint.restore(fitting)
            notify(f"Resuming from step {fitting.step:,}.")
        if on_validation and data.validation and fitting.rank == 0:
            progress = _with_curve(progress, fitting, info, data, options.device, on_validation)
        _fit(fitting, crops, checkpoint, options, progress)
    if fitting.rank > 0:
        return None

    record = {name: value for name, value in asdict(recipe).items() if name != "architecture"}
    record |= {"steps": fitting.step, "minutes": round(fitting.elapsed_s / 60, 1)}
    record |= {"seed": options.seed, "init": start, "processes": fitting.processes}
    record |= {"patches": len(patches), "cells": int(crops.class_counts.sum())}
    regions = [example.region for example in thinned(data.train, MOST_KEPT)]
    info = replace(info, recipe=record | {"appearances": appearances_of(regions, recipe.mpp)})
    if data.validation:
        info = _validated(fitting.average, info, data, options.device, lambda *_: progress(1, 1))
    else:
        notify("There are no finished validation patches, so the thresholds are untuned.")
    info = save_model(output, fitting.average, info)
    checkpoint.path.unlink(missing_ok=True)
    return info


def _check(data: TrainingData, output: Path, options: TrainingOptions) -> None:
    if not data.train:
        raise ConcordError("There are no finished training patches to learn from.")
    check_model_output(output, [SHIPPED_MODEL, Path(options.init)])
    if options.recipe.batch < 2:
        raise ConcordError("A batch needs at least two crops, for batch normalisation.")
    if options.minutes is not None and not options.minutes > 0:
        raise ConcordError(f"The time budget must be above 0 minutes, not {options.minutes:g}.")


def _check_classes(data: TrainingData, crops: Crops, notify: Callable[[str], object]) -> None:
    if not crops.class_counts.any():
        raise ConcordError("The finished training patches have no points to learn from.")
    if unused := [
        c for c, count in zip(data.classes, crops.class_counts, strict=True) if not count
    ]:
        notify(f"No training patch has a point of {listed(unused)}, so none will be found.")


def parent_model(init: str) -> Model | None:
    if init in ("imagenet", "random"):
        return None
    return load_model(SHIPPED_MODEL if init == "shipped" else Path(init))


def _fitted_recipe(recipe: Recipe, data: TrainingData, parent: Model | None) -> Recipe:
    """The recipe with its pixel size settled, and gentler if it fine-tunes."""
    if parent:
        return replace(
            recipe,
            architecture=parent.info.architecture,
            mpp=parent.info.mpp,
            learning_rate=recipe.learning_rate / 3,
            stain=min(recipe.stain, _FINE_TUNING_STAIN),
        )
    own_mpp = float(np.median([example.region.mpp_x for example in data.train]))
    return replace(recipe, mpp=max(recipe.mpp or own_mpp, own_mpp / _MOST_ENLARGEMENT))


def _fit(
    fitting: Fitting,
    crops: Crops,
    checkpoint: Checkpoint,
    options: TrainingOptions,
    progress: Progress,
) -> None:
    writes = fitting.rank == 0
    saved_s = time.monotonic()
    for done in fitting.run(crops, options.seed, (options.minutes or math.inf) * 60):
        if writes and (done == 1 or time.monotonic() - saved_s > _CHECKPOINT_EVERY_S):
            checkpoint.save(fitting)
            saved_s = time.monotonic()
        try:
            progress(int(done * _PROGRESS_STEPS), _PROGRESS_STEPS)
        except Cancelled:
            if writes:
                checkpoint.save(fitting)
            raise


def _with_curve(
    progress: Progress,
    fitting: Fitting,
    info: ModelInfo,
    data: TrainingData,
    device: str,
    on_validation: Callable[[int, float], object],
) -> Progress:
    """Progress that also scores the network at even intervals, with one view of a few patches."""
    info = replace(info, architecture=replace(info.architecture, views=1))
    data = replace(data, validation=thinned(data.validation, _CURVE_PATCHES))
    for point in fitting.curve:
        on_validation(*point)

    def report(done: int, total: int) -> None:
        progress(done, total)
        last_step = fitting.curve[-1][0] if fitting.curve else 0
        if _CURVE_POINTS * done // total > len(fitting.curve) and fitting.step > last_step:
            scores = _validated(fitting.average, info, data, device, no_progress).scores
            fitting.curve.append((fitting.step, scores["by_radius"][0]["mf1"] or 0.0))
            on_validation(*fitting.curve[-1])

    return report


def _validated(
    network: nn.Module, info: ModelInfo, data: TrainingData, device: str, progress: Progress
) -> ModelInfo:
    detector = Detector(Model("", info, network), device)
    validation = Validation(
        detector, replace(data, validation=thinned(data.validation, MOST_PATCHES)), progress
    )
    thresholds = validation.best_thresholds()
    return replace(info, thresholds=thresholds, scores=validation.scores(thresholds))
