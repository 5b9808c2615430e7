"""`concord decide` and `concord payroll`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._options import CAMPAIGN_PANEL, Acting, AsJson, ReleaseName, StudyArg
from napari_concord.cli._study import print_frame, working_on

_group = typer.Typer(
    no_args_is_help=True, help="Accept a person's work, send it back, repeat it or reject it."
)
app = typer.Typer()
app.add_typer(_group, name="decide", rich_help_panel=CAMPAIGN_PANEL)

_WHICH = "Which readings; by default all"
_SHOWN = ["id", "at_utc", "by", "decision", "rater", "readings", "mf1", "reason", "reversed_by"]

Reason = Annotated[str, typer.Option("--reason", help="Why, for the record.")]
Patches = Annotated[
    list[str] | None,
    typer.Option("--patch", help="That of this patch. Can be repeated.", rich_help_panel=_WHICH),
]
Sample = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="N at random.", rich_help_panel=_WHICH)
]
Last = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The last N.", rich_help_panel=_WHICH)
]


@_group.command()
def accept(
    study: StudyArg,
    rater: str,
    reason: Reason = "",
    patches: Patches = None,
    sample: Sample = None,
    last: Last = None,
    acting: Acting = None,
) -> None:
    """Accept what a person has finished so far, for `concord payroll`."""
    with working_on(study, acting=acting) as opened:
        print(opened.accept(rater, reason, patches=patches or (), sample=sample, last=last))


@_group.command()
def send_back(
    study: StudyArg,
    rater: str,
    comment: Annotated[str, typer.Option(help="What to correct. The person sees it.")],
    patches: Patches = None,
    sample: Sample = None,
    last: Last = None,
    acting: Acting = None,
) -> None:
    """Return readings to their rater's queue. A control that --patch names is exposed."""
    with working_on(study, acting=acting) as opened:
        print(opened.send_back(rater, comment, patches=patches or (), sample=sample, last=last))


@_group.command()
def read_again(
    study: StudyArg,
    rater: str,
    reason: Reason,
    patches: Patches = None,
    sample: Sample = None,
    last: Last = None,
    acting: Acting = None,
) -> None:
    """Queue a person's patches for someone else."""
    with working_on(study, acting=acting) as opened:
        print(opened.read_again(rater, reason, patches=patches or (), sample=sample, last=last))


@_group.command()
def reject(
    study: StudyArg,
    rater: str,
    reason: Reason,
    patches: Patches = None,
    sample: Sample = None,
    last: Last = None,
    acting: Acting = None,
) -> None:
    """Keep work out of the consensus, counts, training and exports. It stays stored."""
    with working_on(study, acting=acting) as opened:
        print(opened.reject(rater, reason, patches=patches or (), sample=sample, last=last))


@_group.command()
def reverse(
    study: StudyArg,
    decision: Annotated[int, typer.Argument(help="Its number, from `concord decide list`.")],
    reason: Reason,
    acting: Acting = None,
) -> None:
    """Take a decision back. Both stay in the record."""
    with working_on(study, acting=acting) as opened:
        opened.reverse(decision, reason)
    print(f"Reversed decision {decision}.")


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show every decision: who, when, why, and the score at that moment. --json has all figures."""
    with working_on(study, "Reading") as opened:
        table = opened.decisions()
    print_frame(table if as_json else table[_SHOWN], as_json)


@app.command(rich_help_panel=CAMPAIGN_PANEL)
def payroll(
    study: StudyArg,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV file to write.")
    ] = None,
    release: ReleaseName = None,
    as_json: AsJson = False,
) -> None:
    """Give each person's hours and accepted patches so far, for whoever pays them."""
    with working_on(study, "Adding up", release=release) as opened:
        table = opened.payroll(output)
    if output and not as_json:
        print(f"Wrote {output}.")
    else:
        print_frame(table, as_json)
