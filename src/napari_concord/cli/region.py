"""`concord region`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted

_group = typer.Typer(
    no_args_is_help=True, help="Say where on a patch to count, and what to leave out."
)
app = typer.Typer()
app.add_typer(_group, name="region", rich_help_panel=STUDY_PANEL)

_CORNERS = '"X,Y X,Y X,Y ..."'
PatchesArg = Annotated[list[str] | None, typer.Argument(metavar="[PATCH]...")]


@_group.command("list")
def list_(study: StudyArg, patches: PatchesArg = None, as_json: AsJson = False) -> None:
    """Show the regions, and the area that they leave to count on each patch."""
    with working_on(study, "Reading") as opened:
        table = opened.regions(patches or ())
    print_frame(table.drop(columns="shape"), as_json)


@_group.command()
def add(
    study: StudyArg,
    patch: str,
    polygon: Annotated[str | None, typer.Option(metavar=_CORNERS, help="An outline.")] = None,
    hole: Annotated[
        list[str] | None, typer.Option(metavar=_CORNERS, help="In the polygon. Can be repeated.")
    ] = None,
    rectangle: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="X Y WIDTH HEIGHT", help="From its top left corner."),
    ] = None,
    circle: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y MM2", help="Its centre, and its area in mm²."),
    ] = None,
    leave_out: Annotated[
        bool, typer.Option("--leave-out", help="Leave it out, as for a fold or necrosis.")
    ] = False,
    name: Annotated[str, typer.Option(help="What to call it.")] = "",
) -> None:
    """Add a region to count in, or to leave out. Positions are the image's pixels."""
    import shapely

    from napari_concord.model import regions

    if [polygon, rectangle, circle].count(None) != 2:
        raise ConcordError("Give one of --polygon, --rectangle and --circle.")
    if hole and polygon is None:
        raise ConcordError("--hole goes with --polygon.")
    with working_on(study) as opened:
        if circle:
            added = opened.add_circle_region(patch, *circle, leave_out=leave_out, name=name)
        else:
            if rectangle:
                x, y, width, height = rectangle
                shape = shapely.box(x, y, x + width, y + height)
            else:
                shape = regions.polygon(_corners(polygon or ""), list(map(_corners, hole or ())))
            (added,) = opened.add_regions(patch, [shape], leave_out=leave_out, name=name)
    print(f"Added region {added}.")


@_group.command()
def remove(
    study: StudyArg, patch: str, ids: Annotated[list[int], typer.Argument(metavar="ID...")]
) -> None:
    """Remove regions, by the ids that `list` shows."""
    with working_on(study) as opened:
        count = opened.remove_regions(patch, ids)
    print(f"Removed {counted(count, 'region')}.")


@_group.command()
def clear(study: StudyArg, patch: str) -> None:
    """Remove all of a patch's regions, so that all of it counts."""
    with working_on(study) as opened:
        count = opened.remove_regions(patch)
    print(f"Removed {counted(count, 'region')}.")


@_group.command()
def undo(study: StudyArg, patch: str) -> None:
    """Take back the last change to a patch's regions."""
    with working_on(study) as opened:
        done = opened.undo_regions(patch)
    print("Undone." if done else "There is nothing to undo.")


@_group.command()
def redo(study: StudyArg, patch: str) -> None:
    """Make again the change that was last undone."""
    with working_on(study) as opened:
        done = opened.redo_regions(patch)
    print("Redone." if done else "There is nothing to redo.")


@_group.command("import")
def import_(
    study: StudyArg,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Or folders of them.")],
    image: Annotated[str | None, typer.Option(help="By default, as each file is named.")] = None,
    count_in: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS", help="By default, all that are not left out. Can be repeated."
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS", help="Beside Ignore*, Necrosis and the like. Can be repeated."
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the regions that these images have.")
    ] = False,
) -> None:
    """Take the outlines in QuPath GeoJSON or ASAP files as regions."""
    with working_on(study, "Importing") as opened:
        count = opened.import_regions(
            files, image=image, count_in=count_in or (), leave_out=leave_out or (), replace=replace
        )
    print(f"Changed the regions of {counted(count, 'patch')}.")


@_group.command()
def export(
    study: StudyArg,
    output: Annotated[Path, typer.Argument(help="A .geojson or .xml file, or a folder.")],
    format: Annotated[str | None, typer.Option(help="qupath-geojson or asap.")] = None,
) -> None:
    """Write the regions for QuPath or ASAP, in a file for each image."""
    with working_on(study, "Writing") as opened:
        count = opened.export_regions(output, format=format)
    print(f"Wrote {counted(count, 'region')} to {output}.")


def _corners(text: str) -> list[tuple[float, float]]:
    try:
        return [(float(x), float(y)) for x, y in (pair.split(",") for pair in text.split())]
    except ValueError:
        raise ConcordError(
            'An outline looks like "0,0 100,0 100.5,80": X,Y for each corner.'
        ) from None
