"""`concord convert`: from any annotation format to another, with no study."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, print_table, progress_bar
from napari_concord.cli._options import STUDY_PANEL, Mpp
from napari_concord.model.errors import ConcordError

app = typer.Typer()


def _list_formats(asked: bool) -> None:
    if asked:
        from napari_concord.formats import FORMATS

        rows = [
            (f.name, f.label, " ".join(f.suffixes), "yes" if f.writable else "no") for f in FORMATS
        ]
        print_table(("name", "format", "suffixes", "written too"), rows)
        raise typer.Exit


@app.command(rich_help_panel=STUDY_PANEL)
def convert(
    files: flags.FilesArg,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The file, or folder of files, to write.")
    ] = None,
    rater: flags.RaterName = None,
    image: Annotated[
        str | None,
        typer.Option("--image", help="The image's name, or its file, which gives size and offset."),
    ] = None,
    mpp: Mpp = None,
    source_format: Annotated[
        str | None, typer.Option("--from", help="The files' format; by default recognised.")
    ] = None,
    output_format: flags.OutputFormat = None,
    pattern: flags.Pattern = None,
    class_map: flags.ClassMap = None,
    column: flags.Column = None,
    cell_class: flags.CellClassName = None,
    units: flags.Units = None,
    sheet: flags.Sheet = None,
    allow_empty: flags.AllowEmpty = False,
    dry_run: flags.DryRun = False,
    list_formats: Annotated[
        bool,
        typer.Option("--list", callback=_list_formats, is_eager=True, help="List the formats."),
    ] = False,
) -> None:
    """Convert annotations from one tool's format to another's."""
    from napari_concord.api.points import convert_points

    if not (output or dry_run):
        raise ConcordError("Name the file to write with -o, or give --dry-run.")
    with progress_bar("Converting"):
        counts = convert_points(
            files,
            output,
            format=output_format,
            source_format=source_format,
            rater=rater,
            image=image,
            mpp=mpp,
            pattern=pattern,
            class_map=flags.class_map(class_map),
            allow_empty=allow_empty,
            dry_run=dry_run,
            **flags.table_options(column, cell_class, units, sheet),
        )
    print_table(list(counts.columns), counts.to_numpy().tolist())
    notice("Nothing was written." if dry_run else f"Wrote {output}.")
