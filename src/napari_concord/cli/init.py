"""`concord init` and `concord start`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import progress_bar
from napari_concord.cli._options import STUDY_PANEL, Mpp, StudyArg
from napari_concord.model.units import DEFAULT_RADIUS_UM

app = typer.Typer()

Preset = Annotated[
    str | None,
    typer.Option(
        help="'three' (tumor, lymphocyte, other) or 'paper' (six classes); or the classes and the "
        "index of 'ki-67', 'mitotic-count' or 'lymphocyte-density'."
    ),
]


@app.command(rich_help_panel=STUDY_PANEL)
def init(
    study: StudyArg,
    classes: Annotated[
        str, typer.Option(help="Names with commas between; by default those of the first import.")
    ] = "",
    preset: Preset = None,
    radius_um: Annotated[float, typer.Option(help="Match radius in µm.")] = DEFAULT_RADIUS_UM,
) -> None:
    """Make a new study."""
    from napari_concord.api.study import Study

    with Study.create(study, _names(classes), radius_um=radius_um, preset=preset) as made:
        print(f"Made {made.location}.")


@app.command(rich_help_panel=STUDY_PANEL)
def start(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, or a folder.")],
    classes: Annotated[str, typer.Option(help="Names with commas between.")] = "",
    preset: Preset = None,
    mpp: Mpp = None,
    reader: Annotated[
        str | None, typer.Option("--as", metavar="RATER", help="Who reads; by default you.")
    ] = None,
) -> None:
    """Make a study of your own beside an image, as "Annotate this image" does."""
    from napari_concord.api.starting import start_study

    with progress_bar("Starting"):
        made = start_study(images, _names(classes), preset=preset, reader=reader, mpp=mpp)
    with made:
        print(f"Made {made.location}.")


def _names(classes: str) -> list[str]:
    return [name for name in classes.split(",") if name.strip()]
