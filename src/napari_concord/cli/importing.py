"""`concord import`."""

from typing import Annotated, Literal

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, print_table, progress_bar
from napari_concord.cli._options import STUDY_PANEL, Models, Mpp, StudyArg
from napari_concord.model.entities import Kind

app = typer.Typer()


@app.command("import", rich_help_panel=STUDY_PANEL)
def import_(
    study: StudyArg,
    files: flags.FilesArg,
    rater: flags.RaterName = None,
    image: flags.ImageName = None,
    round: flags.RoundNumber = None,
    format: flags.InputFormat = None,
    mpp: Mpp = None,
    pattern: flags.Pattern = None,
    class_map: flags.ClassMap = None,
    add_classes: Annotated[
        bool, typer.Option("--add-classes", help="Add the classes that the study lacks.")
    ] = False,
    models: Models = None,
    references: Annotated[
        list[str] | None,
        typer.Option(
            "--as-reference",
            metavar="RATER",
            help="A derived reference, not a person. Can be repeated.",
        ),
    ] = None,
    assisted: Annotated[
        bool, typer.Option("--assisted", help="The people started from a model's pre-fill.")
    ] = False,
    completed: Annotated[
        Literal["regions", "marked", "all"] | None,
        typer.Option(help="Which of a slide's patches each rater finished."),
    ] = None,
    existing: Annotated[
        Literal["refuse", "keep", "replace"],
        typer.Option(help="What to do where the study has the reading with other points."),
    ] = "refuse",
    allow_empty: flags.AllowEmpty = False,
    dry_run: flags.DryRun = False,
) -> None:
    """Import points from files or folders, all or nothing."""
    from napari_concord.formats import ReadOptions
    from napari_concord.store import Study
    from napari_concord.store.importing import Existing, ImportOptions, import_annotations, read_for
    from napari_concord.store.placing import Completed

    reading = ReadOptions(
        rater=rater,
        image=image,
        round=round,
        format=format,
        mpp=mpp,
        pattern=pattern,
        class_map=flags.class_map(class_map),
        allow_empty=allow_empty,
    )
    options = ImportOptions(
        existing=Existing(existing),
        completed=Completed(completed) if completed else None,
        add_classes=add_classes,
        kinds=dict.fromkeys(models or (), Kind.MODEL)
        | dict.fromkeys(references or (), Kind.REFERENCE),
        assisted=assisted,
        dry_run=dry_run,
    )
    with Study(study) as opened, progress_bar("Importing") as progress:
        result = import_annotations(
            opened, read_for(opened, files, reading, progress), options, progress
        )
    notice(*result.notices)
    if dry_run and result.readings:
        rows = [(name, count, result.points[name]) for name, count in result.readings.items()]
        print_table(("rater", "readings", "points"), sorted(rows))
    print(f"{'Would import' if dry_run else 'Imported'} {result}.")
