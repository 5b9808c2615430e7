"""`concord add`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, Mpp, SetOption, StudyArg
from napari_concord.cli._study import working_on

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def add(
    study: StudyArg,
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER|LIST.csv...")],
    mpp: Mpp = None,
    patch_set: SetOption = None,
    missing_mpp: Annotated[
        float | None, typer.Option(help="Pixel size in µm of only those images that state none.")
    ] = None,
) -> None:
    """Add images or slides. They stay where they are; the study keeps their paths."""
    with working_on(study, "Adding") as opened:
        added = opened.add_images(paths, mpp=mpp, set=patch_set, missing_mpp=missing_mpp)
    print(f"Added {added.summary}.")
