"""`concord report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_concord.cli._console import notice
from napari_concord.cli._options import AGREEMENT_PANEL, ReleaseName, SourcesArg
from napari_concord.cli._scoring import with_scoring_flags
from napari_concord.cli._study import working_with

app = typer.Typer()

CsvFolder = Annotated[
    Path | None,
    typer.Option("--csv", metavar="FOLDER", help="Also write the tables there, as CSV files."),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
@with_scoring_flags
def report(
    sources: SourcesArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    rater: Annotated[
        str | None,
        typer.Option(help="Write this rater's feedback sheet instead. It reveals control patches."),
    ] = None,
    csv_folder: CsvFolder = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where a table's images are, for the pictures."),
    ] = None,
    release: ReleaseName = None,
    **terms: Any,
) -> None:
    """Write the findings, figures and methods as one HTML file."""
    from napari_concord.api.report import write_report
    from napari_concord.model.reporting import reporting

    notices: list[str] = []
    with (
        working_with(sources, "Writing the report", release) as source,
        reporting(notify=notices.append),
    ):
        findings = write_report(
            source, output, rater=rater, images=images, csv_folder=csv_folder, **terms
        )
    notice(*(f"Note: {line}" for line in notices))
    print(*findings, f"Wrote {output}.", sep="\n")
