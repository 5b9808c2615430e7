"""The flags of the commands that read or write other tools' files."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from napari_concord.model.errors import ConcordError

_FORMAT_HELP = "`concord convert --list` names the formats."

FilesArg = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Files of points, or folders of them.")
]
RaterName = Annotated[str | None, typer.Option("--rater", help="Who marked the points.")]
ImageName = Annotated[str | None, typer.Option("--image", help="The image that they lie on.")]
RoundNumber = Annotated[
    int | None, typer.Option("--round", min=1, help="The round that they belong to.")
]
Pattern = Annotated[
    str | None,
    typer.Option("--pattern", help="Take names from each path, as in '{rater}/{image}.geojson'."),
]
ClassMap = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="OLD=NEW", help="Read one class as another. Can be repeated."),
]
AllowEmpty = Annotated[
    bool,
    typer.Option("--allow-empty", help="Take a file with no points as a reading that found none."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would come in; save nothing.")]
InputFormat = Annotated[
    str | None,
    typer.Option("--format", help=f"The files' format; by default recognised. {_FORMAT_HELP}"),
]
OutputFormat = Annotated[
    str | None,
    typer.Option("--format", help=f"The format to write; by default by suffix. {_FORMAT_HELP}"),
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=HEADER",
        help="A table's own header, or a column's number, for x, y, class, rater, image or votes. "
        "Can be repeated.",
    ),
]
CellClassName = Annotated[
    str | None, typer.Option("--class", metavar="NAME", help="The class of points that have none.")
]
Units = Annotated[
    Literal["px", "um", "mm"] | None,
    typer.Option("--units", help="The units of x and y, where a file does not declare them."),
]
Sheet = Annotated[str | None, typer.Option("--sheet", help="The sheet of a workbook to read.")]


def table_options(
    column: list[str] | None, cell_class: str | None, units: str | None, sheet: str | None
) -> dict[str, Any]:
    """Those four flags, as the library's keywords."""
    named: dict[str, list[str]] = {}
    for pair in column or ():
        role, _, header = pair.partition("=")
        if not header.strip():
            raise ConcordError(f"--column '{pair}' needs a role and a header, as in --column x=X.")
        named.setdefault(role.strip().lower(), []).append(header)
    columns = {role: names[0] if len(names) == 1 else names for role, names in named.items()}
    return {"columns": columns, "cell_class": cell_class, "units": units, "sheet": sheet}


def class_map(pairs: list[str] | None) -> dict[str, str]:
    """The `--map OLD=NEW` flags as a mapping."""
    mapping: dict[str, str] = {}
    for pair in pairs or ():
        # The first character is skipped, so that a name can start with "=".
        before, _, new = pair[1:].partition("=")
        old, new = (pair[:1] + before).strip(), new.strip()
        if not old or not new:
            raise ConcordError(f"--map '{pair}' needs two class names, as in --map Tumour=tumor.")
        if mapping.setdefault(old, new) != new:
            raise ConcordError(f"--map gives two new names for '{old}'. Keep one.")
    return mapping
