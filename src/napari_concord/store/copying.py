"""Copying a study that may be in use, between a file and PostgreSQL."""

from pathlib import Path

from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import schema
from napari_concord.store.database import is_url, new_database
from napari_concord.store.images import relative_path
from napari_concord.store.postgres import set_image_root
from napari_concord.store.study import Study
from napari_concord.store.table_copy import copy_tables


def copy_study(study: Study, location: str | Path, progress: Progress = no_progress) -> None:
    """Copy a study to a new file or an empty PostgreSQL database, where it finds its images."""
    with study.connection() as source, new_database(location) as target:
        study.refuse_damaged_rows()
        paths = {image.id: study.image_path(image) for image in study.images() if image.path}
        copy_tables(source, target, schema.metadata.sorted_tables, progress)
        if not is_url(location):
            root, table = Path(location).resolve().parent, schema.image
            for image_id, path in paths.items():
                moved = {"path": relative_path(root, path)}
                target.execute(table.update().where(table.c.id == image_id), moved)
    if is_url(location):
        set_image_root(study.uuid, study.root)
