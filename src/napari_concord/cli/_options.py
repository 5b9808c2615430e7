"""Arguments and flags that several commands share."""

from typing import Annotated

import typer

from napari_concord.model.entities import PatchSet

STUDY_PANEL = "Set up a study"
UPKEEP_PANEL = "Look after a study"
AGREEMENT_PANEL = "Measure agreement"
CAMPAIGN_PANEL = "Run a campaign"
DETECTOR_PANEL = "Detect cells"

StudyArg = Annotated[
    str, typer.Argument(metavar="STUDY", help="A .concord file, or a postgresql:// URL.")
]
SourcesArg = Annotated[
    list[str], typer.Argument(metavar="STUDY|TABLE...", help="One study, or files of points.")
]
Mpp = Annotated[float | None, typer.Option("--mpp", help="Pixel size in µm per pixel.")]
RadiusUm = Annotated[
    float | None,
    typer.Option("--radius-um", help="Match radius in µm; by default the study's, or 10."),
]
Anchor = Annotated[
    str | None, typer.Option("--anchor", help="The rater that the others are scored against.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Seed of the random choices.")]
SetOption = Annotated[
    PatchSet | None, typer.Option("--set", case_sensitive=False, help="The set of the new patches.")
]
