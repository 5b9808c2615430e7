"""The commands that send work out in files and take it back."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, print_table, progress_bar
from napari_concord.cli._options import StudyArg
from napari_concord.model.words import counted


def packets(
    study: StudyArg,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    raters: Annotated[
        list[str] | None, typer.Argument(metavar="[RATER]...", help="By default everyone.")
    ] = None,
    patches: Annotated[
        int | None, typer.Option(help="Only the next so many of each queue.")
    ] = None,
    only_new: Annotated[
        bool, typer.Option("--only-new", help="Leave out what an earlier packet held.")
    ] = False,
) -> None:
    """Write one file for each annotator, with the patches that they have left to do."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Writing packets"):
        written = opened.campaign.packets(output, raters or (), patches=patches, only_new=only_new)
    rows = [
        (rater, written.patches[rater], f"{path.stat().st_size / 1e6:,.1f}", path)
        for rater, path in written.files.items()
    ]
    print_table(["Rater", "Patches", "MB", "File"], rows)


def results(
    packet: Annotated[Path, typer.Argument(help="A packet that was worked on at this computer.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.concord-results")],
) -> None:
    """For an annotator: write all the work so far, to send to the study's lead."""
    from napari_concord.api.study import Study

    with progress_bar("Unpacking"), Study.open_packet(packet) as opened:
        done = opened.campaign.save_results(output)
    print(f"Saved {output}, with {counted(done, 'patch')}. Send it to the study's lead.")


def merge(
    study: StudyArg, paths: Annotated[list[Path], typer.Argument(metavar="RESULTS|FOLDER...")]
) -> None:
    """Take in results files: all, or none if any is refused. Repeating it changes nothing."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Merging"):
        merged = opened.campaign.merge(paths)
    print(f"Merged {merged}.")
    if merged.conflicts:
        notice("Both versions were kept. Choose with 'concord campaign conflicts'.")


def conflicts(
    study: StudyArg,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="VERSION", help="Make this version count; may be repeated."),
    ] = None,
) -> None:
    """List the readings that were edited in two places, and choose between their versions."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        if keep:
            opened.campaign.keep_versions(keep)
        found = opened.campaign.conflicts()
    rows = [
        (
            *(each.rater.name, each.patch.name, version.id, version.state),
            *(len(version.points), version.source, f"{version.at_utc:%Y-%m-%d %H:%M}"),
            "yes" if version is each.versions[0] else "",
        )
        for each in found
        for version in each.versions
    ]
    if rows:
        header = ["Rater", "Patch", "Version", "State", "Cells", "From", "Edited (UTC)", "Counts"]
        print_table(header, rows)
    else:
        print("There are no conflicts.")
