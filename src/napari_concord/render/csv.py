"""A document's whole tables as CSV files."""

import os
from pathlib import Path

from napari_concord.analyses.base.result import Document
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output


def checked_csv(path: str | os.PathLike[str]) -> Path:
    """Refuse, before the work, a name that is no table's or that holds work."""
    check_output(path := Path(path))
    if path.suffix.lower() != ".csv":
        raise ConcordError(f"{path} is to be a table. Give it a name that ends in .csv.")
    return path


def table_paths(document: Document, folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in document.tables]


def write_tables(document: Document, folder: Path) -> list[Path]:
    make_folder(folder)
    paths = table_paths(document, folder)
    for path, table in zip(paths, document.tables.values(), strict=True):
        write_csv(table, path)
    return paths


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
