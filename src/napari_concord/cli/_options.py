"""Arguments and flags that several commands share."""

from typing import Annotated, Any

import typer

from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError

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
Ratios = Annotated[
    list[str] | None,
    typer.Option(
        "--ratio",
        metavar="NAME=a/a+b",
        help="An index, such as Ki-67=positive/positive+negative or count=mitosis/2mm2. "
        "Can be repeated.",
    ),
]
CutOffs = Annotated[
    list[str] | None,
    typer.Option("--cut-off", metavar="NAME=0.2", help="Of an index or a class. Can be repeated."),
]
Candidates = Annotated[
    list[str] | None,
    typer.Option(
        "--candidate",
        metavar="RATER",
        help="Test whether this rater is as good as the other people; by default the models are.",
    ),
]
Margin = Annotated[
    float | None,
    typer.Option("--margin", help="The mF1 by which a candidate may trail; by default 0.05."),
]
WithRejected = Annotated[
    bool, typer.Option("--with-rejected", help="Take rejected readings like any others.")
]
ReleaseName = Annotated[
    str | None,
    typer.Option("--release", metavar="NAME", help="Take the study as it was signed off."),
]
Acting = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="NAME",
        help="Your name, for the log; by default that of `concord name`, or your login.",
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


def index_options(ratios: list[str] | None, cut_offs: list[str] | None) -> dict[str, Any]:
    """The `--ratio` and `--cut-off` flags, as the library's keywords."""
    return {
        "indices": _by_name(ratios, "--ratio", "Ki-67=positive/positive+negative"),
        "cut_offs": _by_name(cut_offs, "--cut-off", "Ki-67=0.2"),
    }


def _by_name(pairs: list[str] | None, flag: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs or ():
        # The first character is skipped, so that a name can start with "=".
        before, _, value = pair[1:].partition("=")
        name, value = (pair[:1] + before).strip(), value.strip()
        if not name or not value:
            raise ConcordError(f"{flag} '{pair}' needs a name and a value, as in {flag} {example}.")
        if found.setdefault(name, value) != value:
            raise ConcordError(f"{flag} gives '{name}' twice. Keep one.")
    return found
