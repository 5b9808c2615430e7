"""`concord train`: a detector from a study's finished training patches."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import print_table, progress_bar
from napari_concord.cli._options import (
    DETECTOR_PANEL,
    Device,
    Init,
    RecipeName,
    Seed,
    Steps,
    StudyArg,
    WithRejected,
)

app = typer.Typer()


@app.command(rich_help_panel=DETECTOR_PANEL)
def train(
    location: StudyArg,
    output: Annotated[Path, typer.Option("-o", "--output", help="The .safetensors to write.")],
    recipe: RecipeName = "default",
    group: Annotated[
        str | None,
        typer.Option("--group", help="Only this conformity group's patches, such as p25-100."),
    ] = None,
    init: Init = "imagenet",
    steps: Steps = None,
    minutes: Annotated[
        float | None, typer.Option("--minutes", help="Shorten the run to fit this time.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    with_rejected: WithRejected = False,
) -> None:
    """Train a cell detector on a study. After an interruption, the same command resumes."""
    from napari_concord.api.study import Study

    with Study(location) as study, progress_bar("Training"):
        info = study.train(
            output,
            recipe=recipe,
            group=group,
            init=init,
            steps=steps,
            minutes=minutes,
            seed=seed,
            device=device,
            with_rejected=with_rejected,
        )
    if info is None:
        return
    run = info.recipe
    print(f"Wrote {output}: {run['steps']:,} steps on {run['patches']:,} patches.")
    if info.scores:
        rows = [
            (f"{each['radius_um']:g} µm", each["mf1"], *each["f1"].values())
            for each in info.scores["by_radius"]
        ]
        title = f"F1 on {info.scores['patches']:,} validation patches"
        print_table(("radius", "mF1", *info.scores["by_radius"][0]["f1"]), rows, title)
