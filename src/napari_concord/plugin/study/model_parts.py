"""What the sections of the Model tab share."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFormLayout, QWidget

from napari_concord.api.study import Study
from napari_concord.detector.recipes import RECIPES
from napari_concord.plugin.campaign.prefilling import prefill_all
from napari_concord.plugin.campaign.section import CampaignSection, spin
from napari_concord.plugin.prefill.sources import Source
from napari_concord.plugin.widgets.fields import choice, ignore_wheel

_MOST_STEPS = 1_000_000
_STARTS = {
    "shipped": "The shipped model (breast H&E)",
    "imagenet": "ImageNet weights, which are downloaded",
    "random": "Random weights",
}


class RecipeFields:
    def __init__(self, form: QFormLayout, start: str) -> None:
        self.start = choice((text, name) for name, text in _STARTS.items())
        self.start.setCurrentText(_STARTS[start])
        self.recipe = choice((name.capitalize(), name) for name in RECIPES)
        self.steps = spin(_MOST_STEPS)
        self.steps.setSpecialValueText("As in the recipe")
        self.steps.setSingleStep(100)
        ignore_wheel(self.start, self.recipe)
        form.addRow("Start from", self.start)
        form.addRow("Recipe", self.recipe)
        form.addRow("Steps", self.steps)

    @property
    def init(self) -> str:
        return self.start.currentData()

    @property
    def values(self) -> dict[str, Any]:
        return {"recipe": self.recipe.currentData(), "steps": self.steps.value() or None}


def give_to_everyone(section: CampaignSection, source: Source) -> None:
    def work(study: Study) -> str:
        return f"Everyone's pre-fill is now {study.prefill_all(rater=source.rater)}."

    if source.model:
        prefill_all(section, Path(source.model))
    else:
        section.run("Reading every patch…", work)


def add_below(section: CampaignSection, *widgets: QWidget) -> None:
    """Under the job's bar, since the fields above it are greyed while it runs."""
    layout = section.layout()
    assert layout
    for widget in widgets:
        layout.addWidget(widget)
