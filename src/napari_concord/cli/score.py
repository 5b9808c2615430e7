"""`concord score`: agreement in a study or in tables, with no window."""

from typing import Annotated, Literal

import typer

from napari_concord import analyses
from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, print_document, print_json, progress_bar
from napari_concord.cli._options import (
    AGREEMENT_PANEL,
    Anchor,
    AsJson,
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


def _checked(names: list[str] | None) -> list[str]:
    known, asked = analyses.names(), [name.lower() for name in names or ()]
    for name in asked:
        if name not in (*known, "all"):
            raise typer.BadParameter(f"{name!r} is not one of {', '.join(known)}, all.")
    return known if "all" in asked else asked


Analyses = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="ANALYSIS",
        callback=_checked,
        help=f"Add one of: {', '.join(analyses.names())}, all. Can be repeated.",
    ),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def score(
    sources: SourcesArg,
    mpp: Mpp = None,
    radius_um: RadiusUm = None,
    anchor: Anchor = None,
    as_json: AsJson = False,
    asked: Analyses = None,
    round: Round = None,
    assisted: Assisted = None,
    classes: Classes = None,
    merges: flags.ClassMap = None,
    models: Models = None,
    quorum: Quorum = None,
    consensus: Annotated[
        Literal["majority"],
        typer.Option(help="How people vote. No weighted vote has proved as safe as the majority."),
    ] = "majority",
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
    """Score each rater against an anchor, or against the majority with `--anchor consensus`."""
    from napari_concord.api.agreement import score, sheet_of
    from napari_concord.render.json import sheet_json

    with progress_bar("Scoring"):
        scores = score(
            sources,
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
    with progress_bar("Analysing"):
        implied = {"counts": ratios or cut_offs, "non-inferiority": candidates or margin}
        wanted = [*(asked or ()), *(name for name, given in implied.items() if given)]
        shown = sheet_of(scores, wanted, both_kinds=assisted is None)
    if as_json:
        print_json(sheet_json(shown))
    else:
        print_document(shown.document)
    notice(*(f"Note: {line}" for line in shown.notices))
