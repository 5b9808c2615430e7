"""`concord hotspot`."""

import json
from typing import Annotated

import typer

from napari_concord.cli._options import DETECTOR_PANEL, AsJson, StudyArg, class_names
from napari_concord.cli._study import working_on

app = typer.Typer()

_KEYS = ("patch", "rater", "x", "y", "cells", "area_mm2")


@app.command(rich_help_panel=DETECTOR_PANEL)
def hotspot(
    study: StudyArg,
    patch: str,
    area_mm2: Annotated[
        float, typer.Option("--area-mm2", help="The circle's area, such as 0.237 or 2.")
    ],
    rater: Annotated[
        str | None, typer.Option("--rater", help="Whose cells; by default the newest model's.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option("--classes", metavar="A,B,C", help="Only cells of these classes.")
    ] = None,
    count_in: Annotated[
        bool, typer.Option("--count-in", help="Make it the patch's one region to count in.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the circle of a given area that holds the most cells."""
    with working_on(study, "Searching") as opened:
        found = opened.find_hotspot(
            patch, area_mm2, rater=rater, classes=class_names(classes) or ()
        )
        if count_in:
            opened.count_in_hotspot(found)
    if as_json:
        print(json.dumps({key: getattr(found, key) for key in _KEYS}, indent=1))
        return
    print(f"'{found.rater}' has {found}, around ({found.x:.0f}, {found.y:.0f}).")
    if count_in:
        print(f"That is now the region to count in on '{found.patch}'.")
