"""`concord add`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._options import STUDY_PANEL, Mpp, SetOption, StudyArg

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def add(
    study: StudyArg,
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER|LIST.csv...")],
    mpp: Mpp = None,
    patch_set: SetOption = None,
) -> None:
    """Add images or slides. They stay where they are; the study keeps their paths."""
    from napari_concord.store import Study
    from napari_concord.store.images import add_images

    with Study(study) as opened, progress_bar("Adding") as progress:
        added = add_images(opened, paths, mpp=mpp, set=patch_set, progress=progress)
    notice(*added.notices)
    print(f"Added {added}.")
