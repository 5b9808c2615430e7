"""The commands that prepare a discrepancy meeting."""

from typing import Annotated

import typer

from napari_concord.cli._console import print_table, progress_bar
from napari_concord.cli._options import StudyArg
from napari_concord.model.words import counted


def agenda(
    study: StudyArg,
    answers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ANSWER]...", help="Up to two classes, or 'not marked'."),
    ] = None,
    most_agreeing: Annotated[
        float,
        typer.Option(help="The largest share that one answer may have.", show_default="2/3"),
    ] = 2 / 3,
    most_cells: Annotated[int, typer.Option(help="How many cells to take at most.")] = 20,
    with_decided: Annotated[
        bool, typer.Option("--with-decided", help="Also cells that were decided one by one.")
    ] = False,
    with_blind: Annotated[
        bool, typer.Option("--with-blind", help="Also blind controls, which a meeting exposes.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Make it the next meeting's, in place of the last.")
    ] = False,
) -> None:
    """List the most evenly split cells, for a meeting."""
    from napari_concord.api.study import Study
    from napari_concord.api.study_base import store_of

    with Study(study) as opened, progress_bar("Looking for split cells"):
        found = opened.adjudication.gather_agenda(
            answers or (),
            most_agreeing=most_agreeing,
            most_cells=most_cells,
            with_decided=with_decided,
            with_blind=with_blind,
        )
        if keep:
            opened.adjudication.keep_agenda(found)
        rows = [
            (
                store_of(opened).patch(item.patch_id).name,
                f"{item.x:.1f}",
                f"{item.y:.1f}",
                item.votes,
            )
            for item in found.items
        ]
    if rows:
        print_table(["Patch", "x", "y", "Votes"], rows)
    blind = "" if with_blind else " Blind controls are left out; --with-blind takes them."
    print(f"{found.topic} {len(rows):,} of {found.matching:,}{', kept' * keep}.{blind}")


def expose(
    study: StudyArg, patches: Annotated[list[str], typer.Argument(metavar="PATCH...")]
) -> None:
    """Record that patches were shown with their answers. None is served as a control again."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        controls = opened.adjudication.expose(patches)
    print(f"Marked as exposed, {counted(len(controls), 'blind control')} among them.")
