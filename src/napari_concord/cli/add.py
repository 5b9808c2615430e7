"""`concord add`, `images` and `plane`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, Mpp, SetOption, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.words import counted

app = typer.Typer()

_PLANE = "A number from 1, or max, min or mean for a projection."


@app.command(rich_help_panel=STUDY_PANEL)
def add(
    study: StudyArg,
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER|LIST.csv...")],
    mpp: Mpp = None,
    patch_set: SetOption = None,
    missing_mpp: Annotated[
        float | None, typer.Option(help="Pixel size in µm of only those images that state none.")
    ] = None,
    plane: Annotated[str | None, typer.Option(help=f"What to show of z-stacks. {_PLANE}")] = None,
) -> None:
    """Add images or slides. They stay where they are; the study keeps their paths."""
    with working_on(study, "Adding") as opened:
        added = opened.add_images(
            paths, mpp=mpp, set=patch_set, missing_mpp=missing_mpp, plane=plane
        )
    print(f"Added {added.summary}.")


@app.command(rich_help_panel=STUDY_PANEL)
def images(study: StudyArg, as_json: AsJson = False) -> None:
    """List the images, with their channels and the plane that is shown of each z-stack."""
    with working_on(study, "Reading") as opened:
        table = opened.images()
    print_frame(
        table if as_json else table.assign(channels=table["channels"].map(", ".join)), as_json
    )


@app.command("plane", rich_help_panel=STUDY_PANEL)
def set_plane(
    study: StudyArg,
    plane: Annotated[str, typer.Argument(help=_PLANE)],
    images: Annotated[
        list[str] | None, typer.Argument(metavar="[IMAGE...]", help="By default every z-stack.")
    ] = None,
) -> None:
    """Choose the focal plane or the projection in which z-stacks are counted."""
    with working_on(study) as opened:
        count = opened.set_plane(plane, images or ())
    print(f"Set the plane of {counted(count, 'image')}.")
