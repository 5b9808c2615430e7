"""The commands that follow and steer a running campaign."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._console import notice, print_json, print_table
from napari_concord.cli._options import AsJson, StudyArg
from napari_concord.model.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from napari_concord.campaign.status import CampaignStatus

RaterArg = Annotated[str, typer.Argument(metavar="RATER")]


def status(
    study: StudyArg,
    round: Annotated[int | None, typer.Option(min=1, help="By default the current one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each rater's progress, controls, hours and cells per hour."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        now = opened.campaign.status(round)
    if not as_json:
        return print_status(now)
    return print_json(
        {
            "round": now.round,
            "plan": now.campaign and asdict(now.campaign.plan),
            "anchor": now.anchor,
            "prefill": now.prefill,
            "sets": {each or "none": size for each, size in now.sets.items()},
            "raters": json.loads(now.raters.to_json(orient="records")),
            "unusable": [asdict(flag) for flag in now.flags],
            "conflicts": len(now.conflicts),
            "notices": now.notices,
            "candidates": json.loads(now.qualification.table.to_json(orient="records")),
            "to_do": [task.text for task in now.to_do],
        }
    )


def print_status(now: "CampaignStatus") -> None:
    from napari_concord.campaign.sets import sizes_text

    rules = now.campaign.plan if now.campaign else "no campaign yet, so everyone reads every patch"
    print(f"Round {now.round}: {rules}.")
    print(f"Anchor: {now.anchor or 'not chosen'}. Pre-fill: {'on' if now.prefill else 'off'}.")
    print(f"Patches: {sizes_text(now.sets)}.\n")
    header = ["Rater", "Finished", "Unusable", "Controls", "Hours", "Cells", "Cells per hour"]
    rows = [
        (
            row.rater + (" (paused)" if row.paused else ""),
            f"{row.finished:,} of {row.patches:,}",
            row.unusable,
            f"{row.controls_finished:,} of {row.controls:,}",
            f"{row.hours:,.1f}",
            f"{row.cells:,}",
            f"{row.cells_per_hour:,.0f}" if row.cells_per_hour >= 0 else None,
        )
        for row in now.raters.itertuples()
    ]
    print_table(header, rows)
    if now.flags:
        flags = [(flag.patch, flag.rater, flag.reason) for flag in now.flags]
        print_table(["Patch", "Rater", "Reason"], flags, "Flagged as unusable")
    if now.qualification.rules:
        print_candidates(now.qualification.table)
    if now.to_do:
        print("\nStill to do:", *(f"- {task.text}" for task in now.to_do), sep="\n")
    notice(*now.notices)
    if now.conflicts:
        notice(
            f"{counted(len(now.conflicts), 'conflict waits', 'conflicts wait')}: see 'concord "
            "campaign conflicts'."
        )


def print_candidates(table: "pd.DataFrame") -> None:
    if table.empty:
        return print("Nobody has to qualify yet. Add people with 'concord qualification add'.")
    rows = [(row.rater, row.standing, row.attempt, row.note) for row in table.itertuples()]
    return print_table(["Rater", "Standing", "Attempt", "Note"], rows, "Qualification")


def pause(
    study: StudyArg,
    rater: RaterArg,
    hand_over: Annotated[
        bool, typer.Option("--hand-over", help="Give what they have not finished to the others.")
    ] = False,
) -> None:
    """Stop serving a rater. Their finished work stays."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        taken = opened.campaign.pause(rater, hand_over=hand_over)
    print(
        f"Paused {rater}." + (f" {counted(taken, 'patch')} left their queue." if hand_over else "")
    )


def resume(study: StudyArg, rater: RaterArg) -> None:
    """Serve a paused rater again, with an even share of what is left."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.campaign.resume(rater)
    print(f"Resumed {rater}.")


def exclude(
    study: StudyArg,
    patches: Annotated[list[str], typer.Argument(metavar="PATCH...")],
    undo: Annotated[bool, typer.Option("--undo", help="Put them back.")] = False,
) -> None:
    """Take patches, such as unusable ones, out of all queues and scores."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        count = opened.change_patches(patches, excluded=not undo)
    print(f"{'Put back' if undo else 'Excluded'} {counted(count, 'patch')}.")


def next_round(
    study: StudyArg,
    again: Annotated[
        bool, typer.Option("--again", help="Deal the patches that were already read, too.")
    ] = False,
) -> None:
    """Start the next round, with the patches that are still unread."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.campaign.new_round(again=again)
        print_status(opened.campaign.status())
