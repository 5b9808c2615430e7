"""`concord sample`."""

from typing import Annotated

import typer

from napari_concord.cli._console import progress_bar
from napari_concord.cli._options import STUDY_PANEL, Seed, SetOption, StudyArg
from napari_concord.model.errors import ConcordError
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
) -> None:
    """Add patches at random places on the tissue of each slide."""
    from napari_concord.store import Study
    from napari_concord.store.sampling import sample_patches

    if size_px is not None and size_um is not None:
        raise ConcordError("Give --size-px or --size-um, not both.")
    size, in_um = (size_px or 1024, False) if size_um is None else (size_um, True)
    with Study(study) as opened, progress_bar("Sampling") as progress:
        patches = sample_patches(
            opened, per_slide, size, in_um=in_um, seed=seed, set=patch_set, progress=progress
        )
    slides = {patch.image.id for patch in patches}
    print(f"Added {counted(len(patches), 'patch')} on {counted(len(slides), 'slide')}.")
