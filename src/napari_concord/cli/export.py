"""`concord export`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._format_options import OutputFormat
from napari_concord.cli._options import STUDY_PANEL, StudyArg

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def export(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file or folder to write.")],
    format: OutputFormat = None,
    rater: Annotated[
        list[str] | None, typer.Option(help="Only this rater's readings. Can be repeated.")
    ] = None,
    round: Annotated[int | None, typer.Option(min=1, help="Only this round.")] = None,
    outlines: Annotated[
        bool, typer.Option("--outlines", help="Write the patches' rectangles, and no points.")
    ] = False,
) -> None:
    """Write the finished readings to a table, or for another tool."""
    from napari_concord.study import Study
    from napari_concord.study.exporting import export_outlines, export_readings, finished_readings

    with Study(study) as opened, progress_bar("Exporting") as progress:
        if outlines:
            notices, written = export_outlines(opened, output, format), "the outlines"
        else:
            readings = finished_readings(opened, rater or (), round)
            notices = export_readings(opened, readings, output, format, progress)
            written = f"{len(readings):,} reading(s)"
    notice(*notices)
    print(f"Wrote {written}.")
