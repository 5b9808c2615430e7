"""The commands that take one step of a patch's adjudication."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._console import notice, print_json, print_table, progress_bar
from napari_concord.cli._options import AsJson, StudyArg
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.model.words import counted

if TYPE_CHECKING:
    from napari_concord.adjudication.session import Adjudication
    from napari_concord.api.adjudication import StudyAdjudication

PatchArg = Annotated[str, typer.Argument(metavar="PATCH")]
_AT = typer.Option(metavar="X Y", help="The cell's place, in image pixels.")
At = Annotated[tuple[float, float], _AT]
Meeting = Annotated[bool, typer.Option("--meeting", help="Log it as a meeting's step.")]


@contextmanager
def _opened(
    study: str, patch: str, meeting: bool = False
) -> Iterator[tuple["StudyAdjudication", "Adjudication"]]:
    from napari_concord.api.study import Study

    with Study(study) as opened, reporting(notify=notice):
        yield opened.adjudication, opened.adjudication.open(patch, in_meeting=meeting)


def _print_left(done: str, patch: "Adjudication") -> None:
    left = len(patch.at_quorum()) + len(patch.to_decide())
    state = "finished" if patch.finished else "not finished"
    print(f"{done}. The patch is {state}, with {counted(left, 'cell')} undecided.")


def cells(study: StudyArg, patch: PatchArg, as_json: AsJson = False) -> None:
    """List a patch's cells, with their votes and what has been decided."""
    with _opened(study, patch) as (actions, opened):
        table = actions.cells(opened)
    if as_json:
        print_json(json.loads(table.to_json(orient="records")))
    else:
        table = table.assign(x=table["x"].map("{:.1f}".format), y=table["y"].map("{:.1f}".format))
        print_table(list(table.columns), table.itertuples(index=False))


def quorum(study: StudyArg, patch: PatchArg) -> None:
    """Accept all the cells at quorum, as one step."""
    with _opened(study, patch) as (actions, opened):
        _print_left(f"Accepted {counted(actions.accept_quorum(opened), 'cell')}", opened)


def accept(
    study: StudyArg,
    patch: PatchArg,
    at: At,
    cell_class: Annotated[
        str | None, typer.Option("--class", help="By default the one that most gave.")
    ] = None,
    meeting: Meeting = False,
) -> None:
    """Keep a cell in the reference."""
    with _opened(study, patch, meeting) as (actions, opened):
        actions.accept(opened, at, cell_class)
        _print_left(f"Accepted as {opened.ballot.answer_name(opened.case_at(at).class_id)}", opened)


def reject(study: StudyArg, patch: PatchArg, at: At, meeting: Meeting = False) -> None:
    """Leave a cell out of the reference."""
    with _opened(study, patch, meeting) as (actions, opened):
        actions.reject(opened, at)
        _print_left("Rejected", opened)


def skip(study: StudyArg, patch: PatchArg, at: At) -> None:
    """Have the Adjudicate tab bring a cell after the others."""
    with _opened(study, patch) as (actions, opened):
        actions.skip(opened, at)
        _print_left("Skipped" if opened.case_at(at).needs_decision else "Nothing to skip", opened)


def add(
    study: StudyArg,
    patch: PatchArg,
    at: At,
    cell_class: Annotated[str, typer.Option("--class")],
    meeting: Meeting = False,
) -> None:
    """Add a cell that everyone missed."""
    with _opened(study, patch, meeting) as (actions, opened):
        actions.add(opened, at, cell_class)
        _print_left("Added", opened)


def comment(
    study: StudyArg,
    patch: PatchArg,
    text: str,
    at: Annotated[tuple[float, float] | None, _AT] = None,
    meeting: Meeting = False,
) -> None:
    """Comment on a cell or, without --at, on the whole patch."""
    with _opened(study, patch, meeting) as (actions, opened):
        actions.comment(opened, text, at)
        _print_left("Saved the comment", opened)


def undo(study: StudyArg, patch: PatchArg) -> None:
    """Take back the last step. One from before the finish reopens the patch."""
    with _opened(study, patch) as (actions, opened):
        step = actions.undo(opened)
        _print_left(f"Undone: {step}" if step else "There is nothing to undo", opened)


def redo(study: StudyArg, patch: PatchArg) -> None:
    """Take the last undone step again."""
    with _opened(study, patch) as (actions, opened):
        step = actions.redo(opened)
        _print_left(f"Redone: {step}" if step else "There is nothing to redo", opened)


def finish(
    study: StudyArg,
    patch: PatchArg,
    rest_by_consensus: Annotated[
        bool,
        typer.Option(
            "--rest-by-consensus", help="Accept undecided cells at quorum, and reject the others."
        ),
    ] = False,
) -> None:
    """Let the patch count as a reference."""
    with _opened(study, patch) as (actions, opened):
        actions.finish(opened, rest_by_consensus=rest_by_consensus)
    print(f"Finished {patch}.")


def finish_all(
    study: StudyArg,
    keep_close: Annotated[
        bool, typer.Option("--keep-close", help="Leave patches where a cell won by a single vote.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
) -> None:
    """Finish by majority every patch that has no contested cell."""
    from napari_concord.adjudication.majority import majority_summary
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Counting the votes"):
        table = opened.adjudication.finish_all(keep_close=keep_close, dry_run=dry_run)
    print(majority_summary(table, "Would finish" if dry_run else "Finished"))


def vote(
    study: StudyArg,
    patch: PatchArg,
    at: At,
    person: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ANSWER", help="A class, or 'not marked'. Can be repeated."),
    ] = None,
    hands: Annotated[
        list[str] | None,
        typer.Option(metavar="ANSWER=COUNT", help="A show of hands instead. Can be repeated."),
    ] = None,
) -> None:
    """Record how a meeting voted on a cell before it saw the earlier votes."""
    people, counts = _pairs(person, "--person NAME=ANSWER"), _pairs(hands, "--hands ANSWER=COUNT")
    if not all(count.isdecimal() and len(count) < 10 for count in counts.values()):
        raise ConcordError("A count of hands is a whole number, as in --hands tumor=4.")
    with _opened(study, patch, meeting=True) as (actions, opened):
        changed = actions.vote(opened, at, people, hands={a: int(n) for a, n in counts.items()})
    print(f"Recorded. {'At least ' * bool(counts)}{changed} changed their mind.")


def _pairs(given: list[str] | None, usage: str) -> dict[str, str]:
    parts = [text.rpartition("=") for text in given or ()]
    pairs = {name.strip(): value.strip() for name, _, value in parts}
    if "" in pairs or len(pairs) < len(parts):
        raise ConcordError(f"Write {usage}, and name each only once.")
    return pairs


def example(study: StudyArg, patch: PatchArg, at: At) -> None:
    """Put an accepted cell's picture in its class's guideline, which annotators see."""
    with _opened(study, patch) as (actions, opened):
        print(f"{'Saved to' if actions.save_example(opened, at) else 'Already in'} the guideline.")
