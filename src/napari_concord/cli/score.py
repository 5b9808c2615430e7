"""`concord score`: agreement in a study or in tables, with no window."""

from typing import Annotated

import typer

from napari_concord import analyses
from napari_concord.cli._console import notice, print_document, print_json, progress_bar
from napari_concord.cli._format_options import ClassMap, ImageName, InputFormat, Pattern, class_map
from napari_concord.cli._options import (
    AGREEMENT_PANEL,
    Anchor,
    AsJson,
    Assisted,
    Classes,
    Models,
    Mpp,
    Quorum,
    RadiusUm,
    Round,
    Seed,
    SourcesArg,
    class_names,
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
    merges: ClassMap = None,
    models: Models = None,
    quorum: Quorum = None,
    seed: Seed = 0,
    image: ImageName = None,
    pattern: Pattern = None,
    format: InputFormat = None,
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
            class_map=class_map(merges),
            models=models or (),
            seed=seed,
            image=image,
            pattern=pattern,
            format=format,
        )
    with progress_bar("Analysing"):
        sheet = sheet_of(scores, asked or (), both_kinds=assisted is None)
    if as_json:
        print_json(sheet_json(sheet))
    else:
        print_document(sheet.document)
    notice(*(f"Note: {line}" for line in sheet.notices))
