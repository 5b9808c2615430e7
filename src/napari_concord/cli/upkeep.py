"""`concord check`, `backup`, `copy` and `relink`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._options import UPKEEP_PANEL, StudyArg
from napari_concord.model.errors import refuse_all
from napari_concord.model.words import counted, listed

app = typer.Typer()


@app.command(rich_help_panel=UPKEEP_PANEL)
def check(study: StudyArg) -> None:
    """Verify the database, every reading and every image file."""
    from napari_concord.store import Study
    from napari_concord.store.checking import check_study

    with Study(study) as opened, progress_bar("Checking") as progress:
        problems = check_study(opened, progress)
    refuse_all(problems, f"{opened.database.label} has {len(problems):,} problems.")
    print(f"{opened.database.label} is whole.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def backup(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file to write.")],
) -> None:
    """Save a study as it is now, even while people work in it. Images are not included."""
    from napari_concord.store import Study
    from napari_concord.store.copying import back_up

    with Study(study) as opened, progress_bar("Copying") as progress:
        back_up(opened, output, progress)
    print(f"Wrote {output}.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def copy(
    study: StudyArg,
    target: Annotated[str, typer.Argument(help="A new file, or an empty database's URL.")],
) -> None:
    """Copy a study from a file to PostgreSQL, or back, keeping the way to its images."""
    from napari_concord.store import Study
    from napari_concord.store.copying import copy_study

    with Study(study) as opened, progress_bar("Copying") as progress:
        copy_study(opened, target, progress)
    print("Copied the study.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def relink(study: StudyArg, folder: Path) -> None:
    """Find moved images in a folder. For PostgreSQL, set this computer's image root."""
    from napari_concord.store import Study
    from napari_concord.store.repairs import missing_images, relink_images

    with Study(study) as opened, progress_bar("Searching") as progress:
        found = relink_images(opened, folder, progress)
        if missing := missing_images(opened):
            notice(f"Still missing: {listed(image.name for image in missing)}.")
    print(f"Found {counted(found, 'image')}.")
