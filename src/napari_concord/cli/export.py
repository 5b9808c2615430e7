"""`concord export`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from napari_concord.cli._options import STUDY_PANEL, ReleaseName, StudyArg, WithRejected
from napari_concord.cli._study import working_on

app = typer.Typer()


def _for_dataset(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel="With --format dataset")


@app.command(rich_help_panel=STUDY_PANEL)
def export(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file or folder to write.")],
    format: Annotated[
        str | None,
        typer.Option(
            help="The format to write; by default by suffix. 'dataset' is a folder to train on, "
            "and `concord convert --list` names the others."
        ),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="WHOSE",
            help="One set of points for each patch: consensus, adjudicated, best or a rater's "
            "name. Without it, a data set takes what `concord train` would.",
        ),
    ] = None,
    rater: Annotated[
        list[str] | None, typer.Option(help="Only this rater's readings. Can be repeated.")
    ] = None,
    round: Annotated[int | None, typer.Option(min=1, help="Only this round.")] = None,
    group: Annotated[
        str | None,
        typer.Option(
            help="Only a conformity group, such as p25-100. To a folder and with no --format, "
            "it is an export for training: images, points and a manifest."
        ),
    ] = None,
    outlines: Annotated[
        bool, typer.Option("--outlines", help="Write the patches' rectangles, and no points.")
    ] = False,
    with_rejected: WithRejected = False,
    release: ReleaseName = None,
    mpp: Annotated[
        float | None, _for_dataset("--mpp", "Resample the pictures to this many µm per pixel.")
    ] = None,
    tile_px: Annotated[
        int | None, _for_dataset("--tile", "Cut the patches into square tiles of this side.", "PX")
    ] = None,
    masks: Annotated[
        Literal["dots", "disks"] | None, _for_dataset("--masks", "Also write masks of the classes.")
    ] = None,
    disk_radius_um: Annotated[
        float | None, _for_dataset("--disk-radius", "The disks' radius in µm; by default 3.", "UM")
    ] = None,
    with_controls: Annotated[
        bool, _for_dataset("--with-controls", "Include the controls, and so their answers.")
    ] = False,
    with_names: Annotated[
        bool, _for_dataset("--with-names", "Include the names of patients, slides and patches.")
    ] = False,
    mask_raters: Annotated[
        bool, _for_dataset("--mask-raters", "Call people Rater 1, Rater 2 and so on.")
    ] = False,
) -> None:
    """Write the finished readings to a table, for another tool, or as a data set to train on."""
    with working_on(study, "Exporting", release=release) as opened:
        written = opened.export(
            output,
            format=format,
            labels=labels,
            raters=rater or (),
            round=round,
            group=group,
            outlines=outlines,
            with_rejected=with_rejected,
            mpp=mpp,
            tile_px=tile_px,
            masks=masks,
            disk_radius_um=disk_radius_um,
            with_controls=with_controls,
            with_names=with_names,
            mask_raters=mask_raters,
        )
    print(f"Wrote {written} to {output}.")
