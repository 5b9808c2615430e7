"""`concord text`: agreement on spans marked in notes."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, print_document, print_json, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson, Candidates, Seed
from napari_concord.cli._text_options import (
    AssistedText,
    DocumentKey,
    Lookup,
    SpanFiles,
    SpanPattern,
    TextModels,
)

app = typer.Typer()


@app.command(rich_help_panel=AGREEMENT_PANEL)
def text(
    files: SpanFiles,
    pattern: SpanPattern = None,
    models: TextModels = None,
    lookup: Lookup = None,
    assisted: AssistedText = None,
    document_key: DocumentKey = None,
    candidates: Candidates = None,
    margin: Annotated[
        float | None,
        typer.Option(help="The F1 by which a candidate may trail; by default 0.05."),
    ] = None,
    seed: Seed = 0,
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
    from napari_concord.analyses.documents.text_verdicts import shared_json
    from napari_concord.api.text import check_text_output, score_text, summary_of
    from napari_concord.render.json import text_json

    for output in outputs or ():
        check_text_output(output, [*files, lookup])
    with progress_bar("Comparing"):
        agreement = score_text(
            files,
            pattern=pattern,
            models=models or (),
            lookup=lookup,
            assisted=assisted or (),
            document_key=document_key,
            candidates=candidates or (),
            margin=margin,
            seed=seed,
        )
    for output in outputs or ():
        with progress_bar("Writing"):
            agreement.write(output)
    scores, summary = summary_of(agreement)
    if as_json:
        print_json(text_json(scores, summary) | shared_json(scores))
    else:
        print_document(summary)
    notice(*(f"Note: {line}" for line in scores.notices), *(f"Wrote {o}." for o in outputs or ()))
    if lookup and not outputs:
        notice("To export the spans with their concepts and codes, add -o spans.csv.")
