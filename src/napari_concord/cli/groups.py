"""`concord groups`: what each conformity group holds and costs."""

from typing import Annotated

import typer

from napari_concord.cli._console import cell, notice, print_json, print_table
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson, StudyArg
from napari_concord.model.words import counted, listed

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
    from napari_concord.agreement.groups import PAPER_GROUPS
    from napari_concord.agreement.json_values import plain
    from napari_concord.store import Study
    from napari_concord.store.groups import checked_lineup, raters_in
    from napari_concord.store.scoreboard import Scoreboard

    with Study(location) as study:
        scores = Scoreboard.load(study).scores
        lineup = checked_lineup(study, scores)[0]
    table, raters = lineup.table(names or PAPER_GROUPS), raters_in(lineup)
    notice(*(f"Note: {line}" for line in scores.notices))
    if lineup.unscored:
        notice(f"Note: Left out, with no conformity: {listed(lineup.unscored)}.")
    if untimed := int((lineup.readings["active_s"] == 0).sum()):
        notice(
            f"Note: {counted(untimed, 'reading has', 'readings have')} no recorded time, and so no "
            "hours."
        )
    if as_json:
        parts = {"groups": table, "raters": raters, "unscored": lineup.unscored}
        print_json(plain({"anchor": scores.anchor, **parts}))
        return
    header = ("group", "raters", "patches", "cells", "hours", "lowest mF1", "highest mF1")
    print_table(header, table.assign(raters=table["raters"].map(len)).itertuples(index=False))
    rows = [
        (
            *(own.rater, "anchor" if own.rater == scores.anchor else cell(own.mf1)),
            *(own.patches, own.cells, own.hours),
            " ".join(table["group"][[own.rater in members for members in table["raters"]]]),
        )
        for own in raters.itertuples()
    ]
    title = f"Raters, lowest first, against {scores.anchor}"
    print_table(("rater", "mF1", "patches", "cells", "hours", "has patches in"), rows, title)
