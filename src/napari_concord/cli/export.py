"""`concord export`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._format_options import OutputFormat
from napari_concord.cli._options import STUDY_PANEL, StudyArg
from napari_concord.cli._study import working_on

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
    group: Annotated[
        str | None,
        typer.Option(
            help="Only a conformity group, such as p25-100. To a folder and with no --format, "
            "it is an export for training: images, points and a manifest."
        ),
    ] = None,
    outlines: Annotated[
        bool, typer.Option("--outlines", help="Write the patches' rectangles, and no points.")
    ] = False,
) -> None:
    """Write the finished readings to a table, or for another tool."""
    with working_on(study, "Exporting") as opened:
        written = opened.export(
            output, format=format, raters=rater or (), round=round, group=group, outlines=outlines
        )
    print(f"Wrote {written} to {output}.")
