"""`concord release`, `concord audit` and `concord name`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice
from napari_concord.cli._options import UPKEEP_PANEL, Acting, AsJson, ReleaseName, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.person import NAME_VARIABLE, person_name, remember_name
from napari_concord.model.words import counted

_group = typer.Typer(
    no_args_is_help=True,
    help="Sign a study off. `report`, `export` and `score` then take --release NAME.",
)
app = typer.Typer()
app.add_typer(_group, name="release", rich_help_panel=UPKEEP_PANEL)


@_group.command()
def sign(
    study: StudyArg,
    name: str,
    note: Annotated[str, typer.Option(help="What the release is for.")] = "",
    acting: Acting = None,
) -> None:
    """Freeze the study and its report under one digest. Work can go on."""
    from napari_concord.api.releases import WHAT_IT_PROVES

    with working_on(study, "Signing", acting=acting) as opened:
        print(opened.sign_release(name, note))
    notice(WHAT_IT_PROVES)


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show the releases. `concord check` says what has changed since each."""
    with working_on(study, "Reading") as opened:
        table = opened.releases()
    print_frame(table, as_json)


@_group.command()
def save(
    study: StudyArg,
    name: str,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new folder to write.")],
) -> None:
    """Write a release's manifest, study and report to a folder, to keep or to hand over."""
    with working_on(study, "Writing") as opened:
        saved = opened.save_release(name, output)
    print(f"Wrote {output}. The SHA-256 of its manifest.json is the digest, {saved.digest}.")


@app.command(rich_help_panel=UPKEEP_PANEL)
def audit(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    release: ReleaseName = None,
) -> None:
    """List every decision and change in order: who, when, what and why."""
    with working_on(study, "Listing", release=release) as opened:
        rows = opened.write_audit(output)
    print(f"Wrote {counted(rows, 'row')} to {output}.")


@app.command("name", rich_help_panel=UPKEEP_PANEL)
def name_(name: Annotated[str | None, typer.Argument(help="The name to save.")] = None) -> None:
    """Show the name that a study's log records for you, after saving the one that is given."""
    if name is not None and remember_name(name) != person_name():
        notice(f"It is saved, but --as and {NAME_VARIABLE} come before it.")
    print(person_name())
