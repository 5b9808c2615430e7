"""A document's whole tables as CSV files."""

from pathlib import Path

from napari_concord.analyses.base.result import Document
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.errors import ConcordError


def table_paths(document: Document, folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in document.tables]


def write_tables(document: Document, folder: Path) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    paths = table_paths(document, folder)
    for path, table in zip(paths, document.tables.values(), strict=True):
        write_csv(table, path)
    return paths
