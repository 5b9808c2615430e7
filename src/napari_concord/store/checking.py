"""Verifying that a study is whole."""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from napari_concord.model.entities import Image, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.slides import open_slide
from napari_concord.store import history, schema
from napari_concord.store.changes import Change, unpack_points
from napari_concord.store.damage import damaged_rows
from napari_concord.store.database import Damaged, StoreError
from napari_concord.store.regions import patches_with_regions, regions_by_patch
from napari_concord.store.study import Study


def check_study(study: Study, progress: Progress = no_progress) -> list[str]:
    """What is wrong with the database, regions, readings and image files; empty if nothing."""
    problems = file_problems(study)
    try:
        with study.connection():
            class_ids = [each.id for each in study.classes()]
            items: list[int | Reading | Image] = [*sorted(patches_with_regions(study))]
            items += [*study.readings(with_trials=True), *study.images()]
            for item in tracked(items, progress):
                try:
                    if isinstance(item, int):
                        regions_by_patch(study, [item])
                    elif isinstance(item, Image):
                        _check_image(study, item)
                    elif item.head:
                        _check_reading(study, item, class_ids)
                except ConcordError as error:
                    problems.append(error.cause)
    except (StoreError, ValueError, TypeError):
        if not problems:  # which otherwise say why the rest cannot be read
            raise
    return problems


def file_problems(study: Study) -> list[str]:
    """PostgreSQL checks its own pages and keys; a SQLite file can be harmed from outside."""
    if not study.path:
        return []
    try:
        with study.connection() as db:
            named = damaged_rows(study.database).problems
            faults = db.exec_driver_sql("PRAGMA integrity_check(20)").scalars().all()
            unnamed = [f for f in faults if f != "ok" and not (named and " index copy_" in f)]
            return [*named, *(f"The file is damaged: {f}" for f in unnamed), *_orphans(db)]
    except StoreError as error:
        return [error.cause]


def _orphans(db: sa.Connection) -> Iterator[str]:
    orphans = {(row[0], row[2]) for row in db.exec_driver_sql("PRAGMA foreign_key_check")}
    return (f"A stored {child} has lost its {parent}." for child, parent in orphans)


def _check_image(study: Study, image: Image) -> None:
    if image.path:
        with open_slide(study.image_path(image)) as slide:
            if (slide.width, slide.height) != (image.width, image.height):
                raise ConcordError(f"{image.path} is no longer {image.width} × {image.height} px.")


def _check_reading(study: Study, reading: Reading, class_ids: list[int]) -> None:
    """Also the edits and snapshots that its points no longer rest on, which undo still needs."""
    snapshots = sa.select(schema.snapshot.c.points).where(schema.snapshot.c.reading == reading.uuid)
    with study.connection() as db, history.naming_damage(study, reading):
        edits = history.edits_of(study, reading.uuid)
        for edit in edits.values():
            Change.unpack(edit.payload)
        for packed in db.scalars(snapshots):
            unpack_points(packed)
        points = history.replay(study, history.lineage(edits, reading.head)).points
        _check_points(points, reading, class_ids)


def _check_points(points: Points, reading: Reading, class_ids: list[int]) -> None:
    if len(np.unique(points["id"])) != len(points) or len(points) != reading.cells:
        raise Damaged(f"Its edits do not add up to its {reading.cells} points.")
    if not np.isfinite([points["x"], points["y"]]).all():
        raise Damaged("A point has no position.")
    if not np.isin(points["class_id"], class_ids).all():
        raise Damaged("A point is of a class that the study does not have.")
