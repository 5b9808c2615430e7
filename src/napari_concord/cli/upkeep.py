"""`concord configure`, `check`, `backup`, `restore`, `copy` and `relink`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import print_json, progress_bar
from napari_concord.cli._options import STUDY_PANEL, UPKEEP_PANEL, AsJson, StudyArg
from napari_concord.model.errors import refuse_all
from napari_concord.model.words import counted

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def configure(
    study: StudyArg,
    radius_um: Annotated[float | None, typer.Option(help="The match radius in µm.")] = None,
    anchor: Annotated[
        str | None, typer.Option(help='The rater to score against, or "" to choose automatically.')
    ] = None,
    quorum: Annotated[
        float | None,
        typer.Option(help="A consensus cell needs more than this share of the people."),
    ] = None,
    margin_um: Annotated[
        float | None, typer.Option(help="The tissue that annotators see around a patch, in µm.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a study's settings, after changing those that are given."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        if any(value is not None for value in (radius_um, anchor, quorum, margin_um)):
            opened.configure(radius_um=radius_um, anchor=anchor, quorum=quorum, margin_um=margin_um)
        settings = opened.settings()
    if as_json:
        print_json(settings)
    else:
        for name, value in settings.items():
            print(f"{name}: {'automatic' if value is None else value}")


@app.command(rich_help_panel=UPKEEP_PANEL)
def check(study: StudyArg) -> None:
    """Verify the database, every reading, image file and release; say what changed since each."""
    from napari_concord.api.study import Study

    with progress_bar("Checking"), Study(study) as opened:
        problems = opened.check()
    name = opened.location if "://" in study else study  # a URL may hold a password
    refuse_all(problems, f"{name} has {len(problems):,} problems.")
    print(f"{name} is whole.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def backup(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file to write.")],
) -> None:
    """Save a study as it is now, even while people work in it. Images are not included."""
    from napari_concord.api.study import Study

    with progress_bar("Copying"), Study(study) as opened:
        opened.back_up(output)
    print(f"Wrote {output}.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def restore(
    backup: Annotated[
        str,
        typer.Argument(
            metavar="BACKUP", help="A backup, such as one in the folder NAME.concord-backups."
        ),
    ],
    study: StudyArg,
) -> None:
    """Put a backup in a study's place. What it replaces is kept."""
    from napari_concord.api import upkeep

    with progress_bar("Restoring"):
        kept = upkeep.restore(backup, study)
    print("Restored the study." + (f" What it replaced is kept as {kept}." if kept else ""))


@app.command(rich_help_panel=UPKEEP_PANEL)
def copy(
    study: StudyArg,
    target: Annotated[str, typer.Argument(help="A new file, or an empty database's URL.")],
) -> None:
    """Copy a study from a file to PostgreSQL, or back, keeping the way to its images."""
    from napari_concord.api.study import Study

    with progress_bar("Copying"), Study(study) as opened:
        opened.copy(target)
    print("Copied the study.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def relink(study: StudyArg, folder: Path) -> None:
    """Find moved images in a folder. For PostgreSQL, set this computer's image root."""
    from napari_concord.api.study import Study

    with progress_bar("Searching"), Study(study) as opened:
        found = opened.relink(folder)
    print(f"Found {counted(found, 'image')}.")
