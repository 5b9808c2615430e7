"""`concord adjudication`, which reports, and `concord adjudicate`, which decides."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli import _adjudicate_meeting as meeting
from napari_concord.cli import _adjudicate_steps as steps
from napari_concord.cli._console import print_table, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL, StudyArg

app = typer.Typer()

Log = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="Write who decided what, cell by cell.")
]
Minutes = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Write the last meeting's decisions, with pictures."),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def adjudication(study: StudyArg, log: Log = None, minutes: Minutes = None) -> None:
    """List which patches are adjudicated, and which have had new readings since."""
    from napari_concord.adjudication.progress import status_summary
    from napari_concord.api.study import Study

    with Study(study) as opened:
        if minutes:
            with progress_bar("Writing the minutes"):
                opened.adjudication.write_minutes(minutes)
            print(f"Wrote {minutes}.")
        if log:
            with progress_bar("Writing the log"):
                print(f"Wrote {opened.adjudication.write_log(log):,} rows to {log}.")
        if not (log or minutes):
            table = opened.adjudication.status()
            if len(table):
                rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
                print_table(list(table.columns), rows)
            print(status_summary(table))


_group = typer.Typer(no_args_is_help=True, help="Decide cells, and prepare a meeting.")
for _command in (
    steps.cells, steps.quorum, steps.accept, steps.reject, steps.skip, steps.add, steps.comment,
    steps.undo, steps.redo, steps.finish, steps.finish_all, steps.example, steps.vote,
    meeting.agenda, meeting.expose,
):  # fmt: skip
    _group.command()(_command)
app.add_typer(_group, name="adjudicate", rich_help_panel=AGREEMENT_PANEL)
