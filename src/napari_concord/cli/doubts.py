"""`concord doubts`."""

from typing import Annotated

import typer

from napari_concord.cli._options import CAMPAIGN_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.words import counted

_group = typer.Typer(no_args_is_help=True, help="List and answer unsure cells and comments.")
app = typer.Typer()
app.add_typer(_group, name="doubts", rich_help_panel=CAMPAIGN_PANEL)

IdsArg = Annotated[list[str], typer.Argument(metavar="ID...", help="As the list gives them.")]


@_group.command("list")
def list_(
    study: StudyArg,
    rater: Annotated[list[str] | None, typer.Option(help="Only theirs. Can be repeated.")] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the unsure cells and the comments, with any answers."""
    with working_on(study, "Reading") as opened:
        table = opened.doubts(raters=rater or (), only_open=only_open)
    if as_json:
        print_frame(table, as_json)
    elif table.empty:
        print("No doubt waits for an answer." if only_open else "There are no doubts.")
    else:
        place = {axis: table[axis].map("{:.0f}".format, na_action="ignore") for axis in "xy"}
        lines = {name: table[name].str.split().str.join(" ") for name in ("comment", "answer")}
        unsure = table["unsure"].map({True: "yes", False: ""})
        print_frame(table.assign(**place, **lines, unsure=unsure), as_json)


@_group.command()
def answer(
    study: StudyArg,
    ids: IdsArg,
    text: Annotated[str, typer.Option(help="Word it as for any patch, control or not.")],
) -> None:
    """Answer doubts. The rater sees it on a shared study at once, or in their next packet."""
    with working_on(study) as opened:
        count = opened.answer_doubts(ids, text)
    print(f"Answered {counted(count, 'doubt')}.")


@_group.command()
def close(study: StudyArg, ids: IdsArg) -> None:
    """Take doubts off the open list, with no reply to the rater."""
    with working_on(study) as opened:
        count = opened.answer_doubts(ids, None)
    print(f"Closed {counted(count, 'doubt')}.")


@_group.command("set")
def set_(
    study: StudyArg,
    patch: str,
    rater: Annotated[str, typer.Option(help="Whose reading it is.")],
    at: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Y", help="The cell, in pixels; without it, the patch."),
    ] = None,
    unsure: Annotated[bool | None, typer.Option("--unsure/--sure", show_default=False)] = None,
    comment: Annotated[str | None, typer.Option(help="An empty one takes it away.")] = None,
    round: Annotated[int | None, typer.Option(min=1, help="By default the current one.")] = None,
) -> None:
    """Mark a rater's cell as unsure, or comment on a cell or a patch."""
    with working_on(study) as opened:
        opened.set_doubt(patch, rater, at=at, unsure=unsure, comment=comment, round=round)
    print("Saved.")
