"""`concord export`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._format_options import OutputFormat
from napari_concord.cli._options import STUDY_PANEL, StudyArg
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted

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
    from napari_concord.store import Study
    from napari_concord.store.exporting import export_outlines, export_readings, finished_readings
    from napari_concord.store.groups import group_readings

    if group and (rater or round or outlines):
        raise ConcordError("--group chooses the readings. Drop --rater, --round and --outlines.")
    with Study(study) as opened, progress_bar("Exporting") as progress:
        if outlines:
            notices, written = export_outlines(opened, output, format), "the outlines"
        elif group and not format and (output.is_dir() or not output.suffix):
            from napari_concord.experiment.export import export_group

            count = export_group(opened, group, output, progress)
            notices, written = (
                [],
                f"{counted(count, 'reading')}, the images and a manifest to {output}",
            )
        elif group:
            readings = group_readings(opened, group)
            notices = export_readings(opened, readings, output, format, progress)
            notices.append("For the images and a manifest too, name a folder and no --format.")
            written = counted(len(readings), "reading")
        else:
            readings = finished_readings(opened, rater or (), round)
            notices = export_readings(opened, readings, output, format, progress)
            written = counted(len(readings), "reading")
    notice(*notices)
    print(f"Wrote {written}.")
