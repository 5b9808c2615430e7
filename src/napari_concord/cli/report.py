"""`concord report`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._options import (
    AGREEMENT_PANEL,
    Anchor,
    Assisted,
    Candidates,
    Classes,
    CutOffs,
    Margin,
    Models,
    Mpp,
    Quorum,
    RadiusUm,
    Ratios,
    Round,
    Seed,
    SourcesArg,
    class_names,
    index_options,
)

app = typer.Typer()

CsvFolder = Annotated[
    Path | None,
    typer.Option("--csv", metavar="FOLDER", help="Also write the tables there, as CSV files."),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def report(
    sources: SourcesArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    rater: Annotated[
        str | None,
        typer.Option(help="Write this rater's feedback sheet instead. It reveals control patches."),
    ] = None,
    mpp: Mpp = None,
    radius_um: RadiusUm = None,
    anchor: Anchor = None,
    csv_folder: CsvFolder = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where a table's images are, for the pictures."),
    ] = None,
    round: Round = None,
    assisted: Assisted = None,
    classes: Classes = None,
    merges: flags.ClassMap = None,
    models: Models = None,
    quorum: Quorum = None,
    ratios: Ratios = None,
    cut_offs: CutOffs = None,
    candidates: Candidates = None,
    margin: Margin = None,
    seed: Seed = 0,
    image: flags.ImageName = None,
    pattern: flags.Pattern = None,
    format: flags.InputFormat = None,
    column: flags.Column = None,
    cell_class: flags.CellClassName = None,
    units: flags.Units = None,
    sheet: flags.Sheet = None,
) -> None:
    """Write the findings, figures and methods as one HTML file."""
    from napari_concord.api.report import write_report
    from napari_concord.model.reporting import reporting

    notices: list[str] = []
    with progress_bar("Writing the report"), reporting(notify=notices.append):
        findings = write_report(
            sources,
            output,
            rater=rater,
            images=images,
            csv_folder=csv_folder,
            mpp=mpp,
            anchor=anchor,
            radius_um=radius_um,
            round=round,
            assisted=assisted,
            quorum=quorum,
            classes=class_names(classes),
            class_map=flags.class_map(merges),
            models=models or (),
            seed=seed,
            image=image,
            pattern=pattern,
            format=format,
            candidates=candidates or (),
            margin=margin,
            **index_options(ratios, cut_offs),
            **flags.table_options(column, cell_class, units, sheet),
        )
    notice(*(f"Note: {line}" for line in notices))
    print(*findings, f"Wrote {output}.", sep="\n")
