"""`concord init`."""

from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, StudyArg
from napari_concord.model.units import DEFAULT_RADIUS_UM

app = typer.Typer()


@app.command(rich_help_panel=STUDY_PANEL)
def init(
    study: StudyArg,
    classes: Annotated[
        str, typer.Option(help="Names with commas between; by default those of the first import.")
    ] = "",
    preset: Annotated[
        str | None,
        typer.Option(help="'three' (tumor, lymphocyte, other) or 'paper' (six classes)."),
    ] = None,
    radius_um: Annotated[float, typer.Option(help="Match radius in µm.")] = DEFAULT_RADIUS_UM,
) -> None:
    """Make a new study."""
    from napari_concord.api.study import Study

    names = [name for name in classes.split(",") if name.strip()]
    with Study.create(study, names, radius_um=radius_um, preset=preset) as made:
        print(f"Made {made.location}.")
