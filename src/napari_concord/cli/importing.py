"""`concord import`, `imports` and `undo-import`."""

from typing import Annotated, Literal

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import print_table, progress_bar
from napari_concord.cli._options import STUDY_PANEL, Models, Mpp, StudyArg
from napari_concord.model.words import listed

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
    people: Annotated[
        list[str] | None,
        typer.Option(
            "--as-person",
            metavar="RATER",
            help="A person, whatever the name suggests. Can be repeated.",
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
    column: flags.Column = None,
    cell_class: flags.CellClassName = None,
    units: flags.Units = None,
    sheet: flags.Sheet = None,
    allow_empty: flags.AllowEmpty = False,
    dry_run: flags.DryRun = False,
) -> None:
    """Import points from files or folders, all or nothing."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Importing"):
        result = opened.import_readings(
            files,
            rater=rater,
            image=image,
            round=round,
            format=format,
            mpp=mpp,
            pattern=pattern,
            class_map=flags.class_map(class_map),
            allow_empty=allow_empty,
            add_classes=add_classes,
            models=models or (),
            references=references or (),
            people=people or (),
            assisted=assisted,
            completed=completed,
            existing=existing,
            dry_run=dry_run,
            **flags.table_options(column, cell_class, units, sheet),
        )
    if dry_run and result.readings:
        rows = [(name, count, result.points[name]) for name, count in result.readings.items()]
        print_table(("rater", "readings", "points"), sorted(rows))
    print(f"{'Would import' if dry_run else 'Imported'} {result}.")


@app.command(rich_help_panel=STUDY_PANEL)
def imports(study: StudyArg) -> None:
    """List the imports that can be undone, newest first."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        past = opened.imports().to_dict("records")
    rows = [
        (
            each["id"],
            f"{each['at_utc'].to_pydatetime().astimezone():%Y-%m-%d %H:%M}",
            *(each["actor"], each["readings"], listed(each["files"], 3)),
        )
        for each in past
    ]
    print_table(("id", "imported", "by", "readings", "files"), rows)


@app.command(rich_help_panel=STUDY_PANEL)
def undo_import(
    study: StudyArg,
    import_id: Annotated[int, typer.Argument(metavar="ID", help="As `concord imports` lists it.")],
) -> None:
    """Drop the readings that an import made, and bring back those that it replaced."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Undoing the import"):
        opened.undo_import(import_id)
    print(f"Import {import_id} is undone.")
