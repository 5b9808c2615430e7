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

Round = Annotated[
    int | None, typer.Option("--round", min=1, help="The round to score; by default the earliest.")
]
Assisted = Annotated[
    bool | None,
    typer.Option(
        "--assisted/--unassisted",
        help="Score only readings made with, or without, a pre-fill; by default each kind apart.",
        show_default=False,
    ),
]
Classes = Annotated[
    str | None, typer.Option("--classes", metavar="A,B,C", help="Score only these classes.")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--as-model", metavar="RATER", help="Keep a model out of kappas and votes. Can be repeated."
    ),
]
Quorum = Annotated[
    float | None,
    typer.Option(
        "--quorum",
        help="A consensus cell needs more than this share of the people; by default 0.5.",
    ),
]

Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
RecipeName = Annotated[str, typer.Option("--recipe", help="default or paper.")]
Init = Annotated[
    str,
    typer.Option(
        "--init", help="Start from: imagenet (a download), shipped, random, or a model file."
    ),
]
Steps = Annotated[
    int | None, typer.Option("--steps", min=1, help="Batches; by default the recipe's.")
]


def class_names(classes: str | None) -> list[str] | None:
    """The `--classes` flag as a list."""
    return None if classes is None else [name.strip() for name in classes.split(",")]
