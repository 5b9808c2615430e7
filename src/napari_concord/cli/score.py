"""`concord score`: agreement in a study or in tables, with no window."""

from typing import Annotated, Any, Literal

import typer

from napari_concord import analyses
from napari_concord.cli._console import notice, print_document, print_json
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson, ReleaseName, SourcesArg
from napari_concord.cli._scoring import with_scoring_flags
from napari_concord.cli._study import working_with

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
@with_scoring_flags
def score(
    sources: SourcesArg,
    as_json: AsJson = False,
    asked: Analyses = None,
    release: ReleaseName = None,
    consensus: Annotated[
        Literal["majority"],
        typer.Option(help="How people vote. No weighted vote has proved as safe as the majority."),
    ] = "majority",
    **terms: Any,
) -> None:
    """Score each rater against an anchor, or against the majority with `--anchor consensus`."""
    from napari_concord.api.agreement import score, sheet_of
    from napari_concord.render.json import sheet_json

    implied = {"counts": ("indices", "cut_offs"), "non-inferiority": ("candidates", "margin")}
    wanted = [*(asked or ()), *(name for name, own in implied.items() if any(map(terms.get, own)))]
    with working_with(sources, "Scoring", release) as source:
        shown = sheet_of(score(source, **terms), wanted, both_kinds=terms["assisted"] is None)
    if as_json:
        print_json(sheet_json(shown))
    else:
        print_document(shown.document)
    notice(*(f"Note: {line}" for line in shown.notices))
