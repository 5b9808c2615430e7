"""Writing annotations."""

from pathlib import Path

from napari_concord.formats import points_table
from napari_concord.formats.options import WriteOptions
from napari_concord.model.annotations import Annotations


def write_annotations(
    annotations: Annotations, path: str | Path, options: WriteOptions | None = None
) -> list[str]:
    return points_table.write(annotations, Path(path), options or WriteOptions())
