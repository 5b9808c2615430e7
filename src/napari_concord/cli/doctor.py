"""`concord doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import progress_bar
from napari_concord.cli._options import UPKEEP_PANEL

app = typer.Typer()

StudyFile = Annotated[
    Path | None,
    typer.Argument(metavar="[STUDY]", help="A study's file, to check its folder.", readable=False),
]


@app.command(rich_help_panel=UPKEEP_PANEL)
def doctor(study: StudyFile = None) -> None:
    """Check this computer: versions, OpenGL, the detector's device and folder rights.

    The report names no study, image or patient. The exit code is 1 if a check failed.
    """
    from napari_concord.plugin.doctor import Health, examine, report_text

    with progress_bar("Checking") as progress:
        checks = examine(study, progress)
    print(report_text(checks))
    if any(check.health == Health.FAILED for check in checks):
        raise typer.Exit(1)
