"""`concord prefill`: choose the proposals that a study's raters are offered."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._format_options import class_map
from napari_concord.cli._options import DETECTOR_PANEL, Device, StudyArg
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted

app = typer.Typer()


@app.command(rich_help_panel=DETECTOR_PANEL)
def prefill(
    location: StudyArg,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            help="A model file or an installed detector; by default what the study has learned, "
            "or else the shipped model for breast H&E.",
        ),
    ] = None,
    renames: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="MODEL=STUDY", help="The class that one of the model's stands for."
        ),
    ] = None,
    rater: Annotated[
        str | None, typer.Option("--rater", help="A model whose points are in the study.")
    ] = None,
    patch: Annotated[
        str | None, typer.Option("--patch", help="Only this patch. The choice stays as it is.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            "--labels", help="A label image of --patch, as TIFF or PNG, to store as --rater's."
        ),
    ] = None,
    cell_class: Annotated[
        str | None, typer.Option("--class", help="The class of the cells in --labels.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Have one model read every patch, controls too, and make it everyone's pre-fill."""
    from napari_concord.api.study import Study

    if (labels or cell_class) and not (labels and cell_class and patch and rater and not model):
        raise ConcordError("--labels goes with --patch, --rater and --class, and with no --model.")
    with Study(location) as study, progress_bar("Detecting"):
        if labels and cell_class and patch and rater:
            count = study.add_proposals(rater, patch, labels=labels, classes=cell_class)
            outcome = f"Stored {counted(count, 'proposal')} as '{rater}'."
        elif patch:
            found = study.propose(patch, model=model, class_map=class_map(renames), rater=rater)
            notice(*filter(None, [found.warning]))
            outcome = f"'{patch}' has {counted(len(found.points), 'proposal')}."
        else:
            name = study.prefill_all(
                model, class_map=class_map(renames), rater=rater, device=device
            )
            outcome = f"The pre-fill is now '{name}'."
    print(outcome)
