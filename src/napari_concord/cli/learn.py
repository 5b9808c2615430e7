"""`concord learn`: teach the pre-fill from a study's corrected patches."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._console import notice, print_json, print_table, progress_bar
from napari_concord.cli._options import DETECTOR_PANEL, AsJson, Device, StudyArg
from napari_concord.model.errors import ConcordError

if TYPE_CHECKING:
    from napari_concord.api.learning import Learning

app = typer.Typer()


@app.command(rich_help_panel=DETECTOR_PANEL)
def learn(
    location: StudyArg,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Also write the model, as .safetensors.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Begin again from a model file, or from 'shipped', the model for breast H&E.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only the quick tier, which takes seconds.")
    ] = False,
    status: Annotated[
        bool, typer.Option("--status", help="Learn nothing; list the states and the corrections.")
    ] = False,
    use: Annotated[
        str | None,
        typer.Option("--use", metavar="STATE", help="Learn nothing; use this state, or 'none'."),
    ] = None,
    suggest: Annotated[
        int | None,
        typer.Option("--suggest", metavar="N", help="Learn nothing; name N patches to mark next."),
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Teach the pre-fill the study's own tissue and classes, from its finished patches."""
    from napari_concord.agreement.json_values import json_value
    from napari_concord.api.study import Study

    if bool(output or start or quick) + status + (use is not None) + (suggest is not None) > 1:
        raise ConcordError("--status, --use and --suggest each go alone, and learn nothing.")
    with Study(location) as study, progress_bar("Learning"):
        if suggest is not None:
            table = study.suggest_patches(suggest, device=device)
        elif use is not None:
            learning = study.use_state(use)
        elif status:
            learning = study.learning()
        else:
            learning = study.learn(output, start=start, quick=quick, device=device)
    if suggest is not None:
        rows = table.itertuples(index=False)
        print_json(json_value({"patches": table})) if as_json else print_table(list(table), rows)
    elif as_json:
        print_json(json_value(learning) | {"path": learning.path and str(learning.path)})
    else:
        _print(learning, status)
    if output:
        notice(f"Wrote {output}.")


def _print(learning: "Learning", with_tables: bool) -> None:
    print(f"{learning.state}: {learning.line}" if learning.state else learning.line)
    if learning.lead_only and learning.state and not learning.released:
        notice("The team does not have this state yet. 'concord prefill STUDY' gives it to all.")
    if with_tables and len(states := learning.states[learning.states["kept"]]):
        rows = [
            (
                *(own.name, own.tier, own.patches, own.fields, own.cells, own.validation),
                "in use" if own.in_use else "held back" if own.held_back else "",
            )
            for own in states.itertuples()
        ]
        header = ("state", "tier", "patches", "fields", "cells", "corrections on validation", "")
        print_table(header, rows, "States, the newest first")
    if with_tables and len(curve := learning.curve):
        curve = curve.drop(columns="flattered").fillna({"model": "by hand"})
        print_table(list(curve), curve.itertuples(index=False), "Corrections per cell")
        print(learning.caveat)
