"""`concord index`."""

from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.indices import PRESETS
from napari_concord.model.words import counted

if TYPE_CHECKING:
    from napari_concord.api.study import Study

_group = typer.Typer(no_args_is_help=True, help="Set a study's indices, such as Ki-67.")
app = typer.Typer()
app.add_typer(_group, name="index", rich_help_panel=STUDY_PANEL)


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show the indices."""
    with working_on(study, "Reading") as opened:
        _show(opened, as_json)


@_group.command("set")
def set_(
    study: StudyArg,
    name: str,
    formula: Annotated[str, typer.Argument(help="Such as 'a / (a + b)' or 'mitosis / 2 mm2'.")],
    cut_off: Annotated[str | None, typer.Option(help="Such as 20% or 0.2.")] = None,
    replacing: Annotated[
        str | None, typer.Option(metavar="NAME", help="An index that this one replaces.")
    ] = None,
) -> None:
    """Add an index, or replace the one of that name."""
    with working_on(study) as opened:
        opened.set_index(name, formula, cut_off=cut_off, replacing=replacing)
        _show(opened)


@_group.command()
def preset(study: StudyArg, name: Annotated[str, typer.Argument(help=", ".join(PRESETS))]) -> None:
    """Add a usual index, with any class that it needs."""
    with working_on(study) as opened:
        opened.add_index_preset(name)
        _show(opened)


@_group.command()
def remove(study: StudyArg, name: str) -> None:
    """Remove an index. Its classes stay."""
    with working_on(study) as opened:
        opened.remove_index(name)
    print(f"Removed '{name}'.")


@_group.command()
def target(study: StudyArg, cells: Annotated[int, typer.Argument(help="0 for none.")]) -> None:
    """Set the number of cells to count on a patch."""
    with working_on(study) as opened:
        opened.set_target(cells)
    print(f"The target is {counted(cells, 'cell')}." if cells else "There is no target.")


def _show(study: "Study", as_json: bool = False) -> None:
    print_frame(study.indices(), as_json)
    if not as_json and (cells := study.target()):
        print(f"Target: {counted(cells, 'cell')}")
