"""`concord adjudication`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, print_table, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL, StudyArg
from napari_concord.model.errors import ConcordError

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
    from napari_concord.adjudication.agenda import last_agenda
    from napari_concord.adjudication.log import write_log
    from napari_concord.adjudication.progress import status_summary, status_table
    from napari_concord.store import Study

    with Study(study) as opened:
        if minutes:
            from napari_concord.report.meeting import write_minutes

            if (agenda := last_agenda(opened)) is None:
                raise ConcordError(
                    f"{opened.location} has had no meeting. Hold one in the Review dock."
                )
            with progress_bar("Writing the minutes") as progress:
                notice(*write_minutes(opened, agenda, minutes, progress=progress))
            print(f"Wrote {minutes}.")
        if log:
            with progress_bar("Writing the log") as progress:
                print(f"Wrote {write_log(opened, log, progress):,} rows to {log}.")
        if not (log or minutes):
            table = status_table(opened)
            if len(table):
                rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
                print_table(list(table.columns), rows)
            print(status_summary(table))
