"""`concord open`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import progress_bar
from napari_concord.cli._options import STUDY_PANEL, Anchor
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy

app = typer.Typer()

Opened = Annotated[
    str | None,
    typer.Argument(
        metavar="[STUDY]", help="A study's file or URL, a packet or an image; else the start page."
    ),
]
AsRater = Annotated[
    str | None,
    typer.Option("--as", metavar="RATER", help="Annotate, blind, as this rater; new if unknown."),
]


@app.command("open", rich_help_panel=STUDY_PANEL)
def open_study(study: Opened = None, as_rater: AsRater = None, anchor: Anchor = None) -> None:
    """Open a study, a packet or an image in napari.

    With --anchor you are its lead. With neither flag, the window asks who you are.
    """
    from napari_concord.plugin.display import require_window
    from napari_concord.slides import is_image

    if as_rater and anchor:
        raise ConcordError(
            "An annotator sees no scores.", Remedy("Give --as or --anchor, not both.", window="")
        )
    image = Path(study) if study and "://" not in study and is_image(study) else None
    if (as_rater or anchor) and (image or not study):
        raise ConcordError(
            "Only a study has raters.",
            Remedy("Name one, or leave out --as and --anchor.", window=""),
        )
    if image and not image.exists():
        raise ConcordError(f"There is no image {image}.")
    require_window()

    from napari_concord.plugin.launch import run_until_closed, study_at
    from napari_concord.plugin.opening import open_in_new_window

    if image or not study:
        from napari_concord.plugin.start_page import open_start_page

        open_start_page(image)
        run_until_closed()
        return
    with progress_bar("Opening"):
        opened = study_at(study)
    if open_in_new_window(opened, as_rater, anchor):
        run_until_closed()
