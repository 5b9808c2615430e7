"""What the commands on text share."""

from pathlib import Path
from typing import Annotated

import typer

TEXT_MODEL_PANEL = "Mark text with a model"

SpanFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE|FOLDER...",
        help="Prodigy, doccano or PubTator files, or brat folders with one for each rater.",
    ),
]
SpanPattern = Annotated[
    str | None,
    typer.Option(help="Take rounds and raters from each path, as in 'round{round}/{rater}'."),
]
TextModels = Annotated[
    list[str] | None,
    typer.Option("--as-model", metavar="RATER", help="This rater is a model. Can be repeated."),
]
Lookup = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="A table of phrase, concept and code, to add codes."),
]
AssistedText = Annotated[
    list[str] | None,
    typer.Option(
        "--assisted",
        metavar="RATER|PATH",
        help="This work began from a pre-fill, though its files do not say so. Can be repeated.",
    ),
]
DocumentKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="The key under which a task names the note that it is from."),
]
