"""`concord rater`."""

from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.entities import Kind
from napari_concord.model.words import counted

_group = typer.Typer(no_args_is_help=True, help="List, add, rename and merge a study's raters.")
app = typer.Typer()
app.add_typer(_group, name="rater", rich_help_panel=STUDY_PANEL)

_KIND = typer.Option(case_sensitive=False, help="Only people enter a kappa or a vote.")


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show the raters, with their finished readings and points."""
    with working_on(study, "Reading") as opened:
        table = opened.raters()
    print_frame(table, as_json)


@_group.command()
def add(
    study: StudyArg,
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    kind: Annotated[Kind, _KIND] = Kind.PERSON,
) -> None:
    """Add raters. They also join by an import, or by opening the study under their name."""
    with working_on(study) as opened:
        count = opened.add_raters(names, kind=kind)
    print(f"Added {counted(count, 'rater')}.")


@_group.command()
def change(
    study: StudyArg,
    rater: str,
    name: Annotated[str | None, typer.Option(help="The new name.")] = None,
    kind: Annotated[Kind | None, _KIND] = None,
) -> None:
    """Rename a rater, or say that it is a model or a reference."""
    with working_on(study) as opened:
        opened.change_rater(rater, name=name, kind=kind)
        table = opened.raters()
    print_frame(table, as_json=False)


@_group.command()
def merge(
    study: StudyArg,
    rater: str,
    into: Annotated[str, typer.Option(help="The rater who stays.")],
) -> None:
    """Give a rater's readings to another, and remove the first. A backup is made before."""
    with working_on(study, "Merging") as opened:
        opened.merge_raters(rater, into)
    print(f"Merged '{rater}' into '{into}'.")
