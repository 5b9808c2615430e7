"""`concord open`."""

from typing import Annotated

import typer

from napari_concord.cli._console import progress_bar
from napari_concord.cli._options import STUDY_PANEL, Anchor, StudyArg
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy

app = typer.Typer()

AsRater = Annotated[
    str | None,
    typer.Option("--as", metavar="RATER", help="Annotate, blind, as this rater; new if unknown."),
]


@app.command("open", rich_help_panel=STUDY_PANEL)
def open_study(study: StudyArg, as_rater: AsRater = None, anchor: Anchor = None) -> None:
    """Open a study or packet in napari.

    With --anchor you are its lead. With neither flag, the window asks who you are.
    """
    from napari_concord.plugin.display import require_window

    if as_rater and anchor:
        raise ConcordError(
            "An annotator sees no scores.", Remedy("Give --as or --anchor, not both.", window="")
        )
    require_window()

    from napari_concord.plugin.launch import run_until_closed, study_at
    from napari_concord.plugin.opening import open_in_new_window

    with progress_bar("Opening"):
        opened = study_at(study)
    if open_in_new_window(opened, as_rater, anchor):
        run_until_closed()
