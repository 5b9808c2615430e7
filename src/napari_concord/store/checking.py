"""Verifying that a study is whole."""

from collections.abc import Iterator

import numpy as np

from napari_concord.model.entities import Image, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.slides import open_slide
from napari_concord.store import history
from napari_concord.store.study import Study


def check_study(study: Study, progress: Progress = no_progress) -> list[str]:
    """What is wrong with the database, the readings and the image files; empty if nothing."""
    with study.connection():
        if problems := list(_database_problems(study)):
            return problems
        class_ids = [each.id for each in study.classes()]
        raters = {rater.id: rater.name for rater in study.raters()}
        items: list[Reading | Image] = [*study.readings(), *study.images()]
        for item in tracked(items, progress):
            try:
                if isinstance(item, Image):
                    _check_image(study, item)
                elif item.head:
                    line = history.lineage(history.edits_of(study, item.uuid), item.head)
                    _check_points(history.replay(study, line).points, item, class_ids)
            except ConcordError as error:
                whose = ""
                if isinstance(item, Reading):
                    whose = f"'{raters[item.rater_id]}' on '{study.patch(item.patch_id).name}': "
                problems.append(f"{whose}{error}")
    return problems


def _database_problems(study: Study) -> Iterator[str]:
    """PostgreSQL checks its own pages and keys; a SQLite file can be harmed from outside."""
    if study.database.path:
        with study.connection() as db:
            faults = db.exec_driver_sql("PRAGMA integrity_check(20)").scalars().all()
            yield from (f"The file is damaged: {fault}" for fault in faults if fault != "ok")
            orphans = {(row[0], row[2]) for row in db.exec_driver_sql("PRAGMA foreign_key_check")}
            yield from (f"A stored {child} has lost its {parent}." for child, parent in orphans)


def _check_image(study: Study, image: Image) -> None:
    if image.path:
        with open_slide(study.image_path(image)) as slide:
            if (slide.width, slide.height) != (image.width, image.height):
                raise ConcordError(f"{image.path} is no longer {image.width} × {image.height} px.")


def _check_points(points: Points, reading: Reading, class_ids: list[int]) -> None:
    if len(np.unique(points["id"])) != len(points) or len(points) != reading.cells:
        raise ConcordError(f"Its edits do not add up to its {reading.cells:,} points.")
    if not np.isfinite([points["x"], points["y"]]).all():
        raise ConcordError("A point has no position.")
    if not np.isin(points["class_id"], class_ids).all():
        raise ConcordError("A point is of a class that the study does not have.")
