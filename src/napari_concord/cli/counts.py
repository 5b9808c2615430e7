"""`concord counts` and `concord sheet`: the results that a pathologist reports."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, print_document, print_json, progress_bar
from napari_concord.cli._options import (
    AGREEMENT_PANEL,
    Anchor,
    AsJson,
    Assisted,
    CutOffs,
    Models,
    Mpp,
    Ratios,
    ReleaseName,
    SourcesArg,
    StudyArg,
    WithRejected,
    index_options,
)
from napari_concord.cli._study import working_on, working_with

app = typer.Typer()

By = Annotated[
    Literal["patch", "image", "slide", "patient"],
    typer.Option("--by", help="What counts and areas are added up over."),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def counts(
    sources: SourcesArg,
    by: By = "patch",
    ratios: Ratios = None,
    cut_offs: CutOffs = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the table as .csv or .xlsx.")
    ] = None,
    as_json: AsJson = False,
    mpp: Mpp = None,
    anchor: Anchor = None,
    round: Annotated[int | None, typer.Option(min=1, help="Count only this round.")] = None,
    assisted: Assisted = None,
    merges: flags.ClassMap = None,
    models: Models = None,
    with_rejected: WithRejected = False,
    release: ReleaseName = None,
    image: flags.ImageName = None,
    pattern: flags.Pattern = None,
    format: flags.InputFormat = None,
    column: flags.Column = None,
    cell_class: flags.CellClassName = None,
    units: flags.Units = None,
    sheet: flags.Sheet = None,
) -> None:
    """Give each rater's counts, densities and indices, and whether the raters agree on them."""
    from napari_concord.api.counts import check_counts_output, counts, table_of
    from napari_concord.render.json import counts_json

    if output:
        check_counts_output(output, sources)
    with working_with(sources, "Counting", release) as source:
        found = counts(
            source,
            by=by,
            anchor=anchor,
            mpp=mpp,
            round=round,
            assisted=assisted,
            class_map=flags.class_map(merges),
            models=models or (),
            with_rejected=with_rejected,
            image=image,
            pattern=pattern,
            format=format,
            **index_options(ratios, cut_offs),
            **flags.table_options(column, cell_class, units, sheet),
        )
    if output:
        with progress_bar("Writing"):
            found.write(output)
    if as_json:
        print_json(counts_json(table_of(found)))
    elif output:
        print(*found.findings["text"], f"Wrote {output}.", sep="\n")
    else:
        print_document(table_of(found).document())
    notice(*(f"Note: {line}" for line in found.notices))


@app.command("sheet", rich_help_panel=AGREEMENT_PANEL)
def case_sheet(
    study: StudyArg,
    case: Annotated[str, typer.Argument(help="The name of a patch, or of what --by says.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    rater: Annotated[str | None, typer.Option(help="Who counted, if several did.")] = None,
    by: By = "patch",
    round: Annotated[int | None, typer.Option(min=1, help="By default the latest.")] = None,
) -> None:
    """Write one page on a case: its regions, counts and indices, and who counted."""
    with working_on(study, "Writing the sheet") as opened:
        opened.write_case_sheet(output, case, rater, by=by, round=round)
    print(f"Wrote {output}.")
