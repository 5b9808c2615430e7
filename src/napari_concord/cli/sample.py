"""`concord sample`."""

from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, Seed, SetOption, StudyArg
from napari_concord.cli._study import working_on
from napari_concord.model.words import counted

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def sample(
    study: StudyArg,
    per_slide: Annotated[int, typer.Option("--per-slide", "-n", min=1, help="Patches per slide.")],
    size_px: Annotated[
        int | None, typer.Option(min=1, help="A patch's side; by default 1024.")
    ] = None,
    size_um: Annotated[float | None, typer.Option(help="A patch's side in µm instead.")] = None,
    seed: Seed = 0,
    patch_set: SetOption = None,
    image: Annotated[
        list[str] | None, typer.Option(help="Only from this image. Can be repeated.")
    ] = None,
) -> None:
    """Add patches at random places on the tissue of each slide."""
    with working_on(study, "Sampling") as opened:
        added = opened.sample_patches(
            per_slide,
            size_px=size_px,
            size_um=size_um,
            seed=seed,
            set=patch_set,
            images=image or (),
        )
    print(f"Added {counted(len(added), 'patch')} on {counted(added['image'].nunique(), 'slide')}.")
