"""`concord text`: agreement on spans marked in notes."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, print_document, print_json, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson

app = typer.Typer()


@app.command(rich_help_panel=AGREEMENT_PANEL)
def text(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE|FOLDER...",
            help="Prodigy, doccano or PubTator files, or brat folders with one for each rater.",
        ),
    ],
    pattern: Annotated[
        str | None,
        typer.Option(help="Take rounds and raters from each path, as in 'round{round}/{rater}'."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--as-model", metavar="RATER", help="This rater is a model. Can be repeated."),
    ] = None,
    lookup: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A table of phrase, concept and code, to add codes."),
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="Write the report (.html), or the spans with their codes (.csv). Can be repeated.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure agreement on spans marked in text, between people and against models."""
    from napari_concord.api.text import check_text_output, score_text, summary_of
    from napari_concord.render.json import text_json

    for output in outputs or ():
        check_text_output(output, [*files, lookup])
    with progress_bar("Comparing"):
        agreement = score_text(files, pattern=pattern, models=models or (), lookup=lookup)
    for output in outputs or ():
        with progress_bar("Writing"):
            agreement.write(output)
    scores, summary = summary_of(agreement)
    if as_json:
        print_json(text_json(scores, summary))
    else:
        print_document(summary)
    notice(*(f"Note: {line}" for line in scores.notices), *(f"Wrote {o}." for o in outputs or ()))
    if lookup and not outputs:
        notice("To export the spans with their concepts and codes, add -o spans.csv.")
