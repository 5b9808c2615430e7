"""`concord qualification`: practice and a blind test, before anyone gets paid work."""

import json
import math
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._campaign_team import RaterArg, print_candidates
from napari_concord.cli._console import print_json, print_table, progress_bar
from napari_concord.cli._options import CAMPAIGN_PANEL, AsJson, StudyArg
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted, listed

if TYPE_CHECKING:
    from napari_concord.campaign.exam_scores import Outlook

_group = typer.Typer(no_args_is_help=True, help="Test annotators before they get paid work.")
app = typer.Typer()
app.add_typer(_group, name="qualification", rich_help_panel=CAMPAIGN_PANEL)

_Raters = Annotated[list[str], typer.Argument(metavar="RATER...")]
_Reason = Annotated[str, typer.Option(help="Why; it is kept in the study's log.")]


@_group.command("set")
def set_rules(
    study: StudyArg,
    pass_mark: Annotated[float | None, typer.Option(help="The mF1 to reach; at first 0.7.")] = None,
    test_patches: Annotated[
        int | None, typer.Option(help="How many patches a test has; at first 20.")
    ] = None,
    practice_patches: Annotated[
        int | None, typer.Option(help="How many controls to take for practice; at first 5.")
    ] = None,
    practice: Annotated[
        list[str] | None, typer.Option(metavar="PATCH", help="A practice patch; may be repeated.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATCH",
            help="A patch that tests draw on; may be repeated. At first, all other controls.",
        ),
    ] = None,
    anchor: Annotated[str | None, typer.Option(help="Whose readings are the answers.")] = None,
    keep_team: Annotated[
        str | None, typer.Option(metavar="REASON", help="Spare the present team the test.")
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Only show what the test would do.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Require a test, and show what the team would score and how often it would be wrong."""
    from napari_concord.api.study import Study

    if practice and practice_patches is not None:
        raise ConcordError("Give --practice or --practice-patches, not both.")
    shown, pool = practice or practice_patches, test or None
    with Study(study) as opened, progress_bar("Scoring the team"):
        own = opened.qualification
        if preview:
            outlook = own.preview(
                pass_mark, practice=shown, test_patches=test_patches, test=pool, anchor=anchor
            )
        else:
            outlook = own.set(
                pass_mark,
                practice=shown,
                test_patches=test_patches,
                test=pool,
                anchor=anchor,
                keep_team=keep_team,
            )
        candidates = own.candidates()
    if as_json:
        team = json.loads(outlook.team.to_json(orient="records"))
        return print_json({**vars(outlook), "team": team})
    _print_outlook(outlook)
    return print("Nothing was changed.") if preview else print_candidates(candidates)


def _print_outlook(outlook: "Outlook") -> None:
    print(f"Practice: {listed(outlook.practice) or 'none'}.")
    print(
        f"Test: {counted(outlook.test_patches, 'patch')}, drawn from {outlook.pool:,}, with a pass "
        f"mark of {outlook.pass_mark:g}."
    )
    rows = [
        (
            *(row.rater, row.patches, f"{row.mf1:.2f}"),
            None if math.isnan(row.low) else f"{row.low:.2f} to {row.high:.2f}",
            "pass" if row.would_pass else "fail",
        )
        for row in outlook.team.itertuples()
    ]
    if rows:
        header = ["Rater", "Patches", "mF1", "95% interval", "Would"]
        print_table(header, rows, "The team on the test's patches")
    print(outlook, end="\n\n")


@_group.command()
def add(study: StudyArg, raters: _Raters) -> None:
    """Put people on the team, with their practice and test. No other queue changes."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.qualification.add(raters)
        print_candidates(opened.qualification.candidates())


@_group.command()
def judge(study: StudyArg, as_json: AsJson = False) -> None:
    """Deal the tests that are ready, judge those that are done, and show where everyone stands."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Judging"):
        opened.qualification.judge()
        table = opened.qualification.candidates()
    if as_json:
        return print_json({"candidates": json.loads(table.to_json(orient="records"))})
    return print_candidates(table)


@_group.command()
def more(
    study: StudyArg,
    rater: RaterArg,
    patches: Annotated[int | None, typer.Option(help="By default as many as a test has.")] = None,
) -> None:
    """Add fresh patches to a test that was too close to call. All are then judged together."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        added = opened.qualification.extend(rater, patches)
    print(f"The test of {rater} has {counted(added, 'more patch')}.")


@_group.command()
def retake(study: StudyArg, rater: RaterArg) -> None:
    """Start a new test, on patches that the rater has never seen."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.qualification.retake(rater)
    print(f"{rater} has a new test. Any paid work waits for its verdict.")


@_group.command()
def override(study: StudyArg, raters: _Raters, reason: _Reason) -> None:
    """Let people work who have not passed."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.qualification.override(raters, reason)
        print_candidates(opened.qualification.candidates())


@_group.command()
def end(study: StudyArg, reason: _Reason) -> None:
    """Require no test any more. Whoever has not passed is overridden."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.qualification.end(reason)
    print("Nobody has to qualify any more.")
