"""`concord groups`: what each conformity group holds and costs."""

from typing import Annotated

import typer

from napari_concord.cli._console import cell, notice, print_json, print_table
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson, StudyArg

app = typer.Typer()


@app.command(rich_help_panel=AGREEMENT_PANEL)
def groups(
    location: StudyArg,
    names: Annotated[
        list[str] | None,
        typer.Option("--group", help="A group such as p10-100, in place of the paper's six."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each conformity group's raters, training patches, cells and hours."""
    from napari_concord.agreement.json_values import json_value
    from napari_concord.api.study import Study
    from napari_concord.model.reporting import reporting

    with Study(location) as study, reporting(notify=lambda line: notice(f"Note: {line}")):
        found = study.groups(names) if names else study.groups()
    if as_json:
        print_json(json_value(found))
        return
    table, raters = found.groups, found.raters
    header = ("group", "raters", "patches", "cells", "hours", "lowest mF1", "highest mF1")
    print_table(header, table.assign(raters=table["raters"].map(len)).itertuples(index=False))
    rows = [
        (
            *(own.rater, "anchor" if own.rater == found.anchor else cell(own.mf1)),
            *(own.patches, own.cells, own.hours),
            " ".join(table["group"][[own.rater in members for members in table["raters"]]]),
        )
        for own in raters.itertuples()
    ]
    title = f"Raters, lowest first, against {found.anchor}"
    print_table(("rater", "mF1", "patches", "cells", "hours", "has patches in"), rows, title)
