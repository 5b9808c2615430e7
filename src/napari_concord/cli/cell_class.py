"""`concord class`."""

from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.words import counted

_group = typer.Typer(no_args_is_help=True, help="List, add, change and merge a study's classes.")
app = typer.Typer()
app.add_typer(_group, name="class", rich_help_panel=STUDY_PANEL)

ClassArg = Annotated[str, typer.Argument(metavar="CLASS")]


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show the classes."""
    with working_on(study, "Reading") as opened:
        table = opened.classes()
    print_frame(table, as_json)


@_group.command()
def add(study: StudyArg, names: Annotated[list[str], typer.Argument(metavar="NAME...")]) -> None:
    """Add classes, each with a free colour and key."""
    with working_on(study) as opened:
        opened.add_classes(names)
    print(f"Added {counted(len(names), 'class')}.")


@_group.command()
def change(
    study: StudyArg,
    cell_class: ClassArg,
    name: Annotated[str | None, typer.Option(help="The new name.")] = None,
    colour: Annotated[str | None, typer.Option(help="Such as '#ff8800'.")] = None,
    key: Annotated[str | None, typer.Option(help="The key that chooses it; '' for none.")] = None,
    code: Annotated[str | None, typer.Option(help="From the Cell Ontology.")] = None,
    definition: Annotated[str | None, typer.Option(help="What annotators read.")] = None,
    scored: Annotated[
        bool | None,
        typer.Option("--scored/--not-scored", help="Count it as itself, or not at all."),
    ] = None,
    scored_as: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Count it as another class.")
    ] = None,
) -> None:
    """Change a class. Its points stay as they are."""
    with working_on(study) as opened:
        opened.change_class(
            cell_class,
            name=name,
            colour=colour,
            key=key,
            code=code,
            definition=definition,
            scored=scored,
            scored_as=scored_as,
        )
        table = opened.classes()
    print_frame(table, as_json=False)


@_group.command()
def merge(
    study: StudyArg,
    cell_class: ClassArg,
    into: Annotated[str, typer.Option(help="The class that stays.")],
) -> None:
    """Give a class's points to another, and remove the first. A backup is made before."""
    with working_on(study, "Merging") as opened:
        opened.merge_classes(cell_class, into)
    print(f"Merged '{cell_class}' into '{into}'.")


@_group.command()
def cut_picture(
    study: StudyArg,
    cell_class: ClassArg,
    image: str,
    x: float,
    y: float,
    caption: Annotated[str, typer.Option(help="Text under the picture.")] = "",
) -> None:
    """Add the tissue around a pixel as a reference picture. For files, see 'campaign guide'."""
    with working_on(study) as opened:
        opened.cut_class_picture(cell_class, image, x, y, caption=caption)
    print("Added the picture.")


@_group.command()
def remove_pictures(
    study: StudyArg,
    cell_class: ClassArg,
    numbers: Annotated[list[int], typer.Argument(metavar="NUMBER...", help="The first is 1.")],
) -> None:
    """Remove some of a class's reference pictures."""
    with working_on(study) as opened:
        opened.remove_class_pictures(cell_class, numbers)
    print(f"Removed {counted(len(set(numbers)), 'picture')}.")
