"""Training a detector on a study, its conformity groups, and the experiment that compares them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from napari_concord.agreement.groups import PAPER_COMPARISONS, PAPER_GROUPS
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study_base import StudyBase
from napari_concord.detector.model_info import SHIPPED_MODEL, ModelInfo
from napari_concord.detector.outputs import check_model_output
from napari_concord.detector.platforms import require_torch
from napari_concord.detector.processes import rank_and_count
from napari_concord.detector.recipes import Recipe, named_recipe
from napari_concord.detector.study_data import training_data
from napari_concord.experiment.design import design_experiment
from napari_concord.experiment.results import Results, store_results
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted, listed
from napari_concord.store.groups import checked_lineup, group_readings, raters_in
from napari_concord.store.records import counting_rejected
from napari_concord.store.scoreboard import Scoreboard


@dataclass(frozen=True)
class Groups:
    anchor: str | None
    groups: pd.DataFrame  # group, raters (names), patches, cells, hours, lowest_mf1, highest_mf1
    raters: pd.DataFrame  # rater, mf1, patches, cells, hours; the lowest first
    unscored: list[str]  # people with no conformity, who are in no group


class TrainingActions(StudyBase):
    def train(
        self,
        output: str | os.PathLike[str],
        *,
        recipe: str = "default",
        group: str | None = None,
        init: str | os.PathLike[str] = "imagenet",
        steps: int | None = None,
        minutes: float | None = None,
        seed: int = 0,
        device: str = "auto",
        on_validation: Callable[[int, float], object] | None = None,
        with_rejected: bool = False,
    ) -> ModelInfo | None:
        """Train a detector on the finished training patches, and write it to a .safetensors file.

        After a cancel or a crash, the same call resumes. `init` is "imagenet", "random",
        "shipped" or a model file. `on_validation(step, mf1)` gets the validation curve as it
        grows, a resumed run's earlier points first. Under `torchrun`, all processes but the first
        return None.
        """
        require_torch("Training")
        check_model_output(Path(output), [SHIPPED_MODEL, init])
        from napari_concord.detector.devices import device_notices
        from napari_concord.detector.training import TrainingOptions, train

        options = TrainingOptions(_recipe(recipe, steps), seed, minutes, os.fspath(init), device)
        with counting_rejected(with_rejected):
            readings = group_readings(self._store, group) if group else None
            data = training_data(self._store, readings, _tell_once)
        _tell_once(*device_notices(device))
        return train(data, Path(output), options, current_progress(), _tell_once, on_validation)

    def groups(self, names: Names = PAPER_GROUPS) -> Groups:
        """Each conformity group's raters, training patches, cells and hours."""
        scores = Scoreboard.load(self._store).scores
        lineup = checked_lineup(self._store, scores)[0]
        table = lineup.table(name_list(names))
        tell(*scores.notices)
        if lineup.unscored:
            tell(f"Left out, with no conformity: {listed(lineup.unscored)}.")
        if untimed := int((lineup.readings["active_s"] == 0).sum()):
            readings = counted(untimed, "reading has", "readings have")
            tell(f"{readings} no recorded time, and so no hours.")
        return Groups(scores.anchor, table, raters_in(lineup), lineup.unscored)

    def plan_experiment(
        self,
        *,
        by: str | None = None,
        compare: Sequence[tuple[str, str]] = PAPER_COMPARISONS,
        seeds: int = 3,
        steps: int | None = None,
        recipe: str = "default",
        with_test: bool = False,
    ) -> str:
        """Check that `experiment` could run, and say what it would train. It needs no torch."""
        own_steps = _recipe(recipe, steps).steps
        design = design_experiment(self._store, by, compare, with_test)
        tell(*design.notices)
        return design.plan(seeds, own_steps)

    def experiment(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        by: str | None = None,
        compare: Sequence[tuple[str, str]] = PAPER_COMPARISONS,
        seeds: int = 3,
        steps: int | None = None,
        recipe: str = "default",
        init: str | os.PathLike[str] = "imagenet",
        with_test: bool = False,
        device: str = "auto",
        on_run: Callable[[str, int, float], object] | None = None,
    ) -> Results | None:
        """Train a detector on each conformity group, and keep their scores in the study.

        The models go in `folder`, and the same call resumes from what is there.
        `on_run(group, seed, mf1)` hears of each finished run, those of earlier calls first. Under
        `torchrun`, all processes but the first return None.
        """
        own_recipe = _recipe(recipe, steps)
        design = design_experiment(self._store, by, compare, with_test)
        require_torch("The experiment")
        from napari_concord.detector.devices import device_notices
        from napari_concord.detector.training import TrainingOptions
        from napari_concord.experiment.runs import run_experiment

        _tell_once(design.plan(seeds, own_recipe.steps), *design.notices, *device_notices(device))
        options = TrainingOptions(own_recipe, init=os.fspath(init), device=device)
        where = Path(folder or self.experiment_folder)
        results = run_experiment(design, where, options, seeds, current_progress(), tell, on_run)
        if results is not None:
            store_results(self._store, results)
        return results

    @property
    def experiment_folder(self) -> Path:
        """Where `experiment` keeps its models by default."""
        stem = self._store.path or Path(f"study-{self._store.uuid[:8]}")
        return stem.with_suffix(".experiment")


def _recipe(name: str, steps: int | None) -> Recipe:
    if steps is not None and steps < 1:
        raise ConcordError(f"Training needs at least one step, not {steps}.")
    recipe = named_recipe(name)
    return replace(recipe, steps=steps or recipe.steps)


def _tell_once(*notices: str) -> None:
    """Under `torchrun`, every process has the same to say."""
    if rank_and_count()[0] == 0:
        tell(*notices)
