"""Everyday repairs to a study: names, doubles, pixel sizes and moved images."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model import events
from napari_concord.model.entities import Image, Kind, Rater
from napari_concord.model.errors import ConcordError, refuse_all
from napari_concord.model.names import checked_name, folded, unknown_name
from napari_concord.model.places import long_path
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.units import checked_mpp
from napari_concord.model.words import listed
from napari_concord.slides import open_slide
from napari_concord.store import history, schema
from napari_concord.store.events import record
from napari_concord.store.image_names import ImageNames
from napari_concord.store.images import images_under, relative_path
from napari_concord.store.indices import move_indices
from napari_concord.store.postgres import set_image_root
from napari_concord.store.study import Study, batches


def rename_rater(study: Study, rater_id: int, name: str) -> None:
    name = checked_name(name, "rater")
    with study.transaction():
        if any(folded(r.name) == folded(name) and r.id != rater_id for r in study.raters()):
            raise ConcordError(f"There is already a rater '{name}'. Merge the two instead.")
        _change_rater(study, rater_id, name=name)


def set_rater_kind(study: Study, rater_id: int, kind: Kind) -> None:
    _change_rater(study, rater_id, kind=kind)


def _change_rater(study: Study, rater_id: int, **changes: object) -> None:
    with study.transaction() as db:
        db.execute(schema.rater.update().where(schema.rater.c.id == rater_id).values(changes))
        record(study, events.ChangeRater(rater_id, changes))


def check_rater_merge(rater: Rater, into: Rater) -> None:
    if rater.id == into.id or rater.kind != into.kind:
        raise ConcordError("Choose two different raters of the same kind to merge.")


def merge_raters(study: Study, rater_id: int, into_id: int) -> int:
    """Give one rater's readings to another, and drop the first.

    Where both read a patch in one round, the first's reading becomes a repeat; returns how many.
    """
    table = schema.reading
    with study.transaction() as db:
        raters = {rater.id: rater for rater in study.raters()}
        check_rater_merge(raters[rater_id], raters[into_id])
        theirs = study.readings(rater_id=into_id, with_trials=True)
        slots = {(r.patch_id, r.round, r.repeat): r for r in theirs}
        repeats = 0
        for reading in study.readings(rater_id=rater_id, with_trials=True):
            rival = slots.get((reading.patch_id, reading.round, reading.repeat))
            if rival and not reading.head:
                db.execute(table.delete().where(table.c.uuid == reading.uuid))
                continue
            if rival and not rival.head:
                db.execute(table.delete().where(table.c.uuid == rival.uuid))
                del slots[reading.patch_id, reading.round, reading.repeat]
            repeat = reading.repeat
            while (reading.patch_id, reading.round, repeat) in slots:
                repeat += 1
            slots[reading.patch_id, reading.round, repeat] = reading
            repeats += repeat != reading.repeat
            moved = table.update().where(table.c.uuid == reading.uuid)
            db.execute(moved.values(rater_id=into_id, repeat=repeat))
        db.execute(
            table.update().where(table.c.assisted_by == rater_id).values(assisted_by=into_id)
        )
        # Deleting a model would blank these, and what it pre-filled would pass for unassisted.
        handout = schema.handout
        db.execute(handout.update().where(handout.c.model_id == rater_id).values(model_id=into_id))
        if study.settings.anchor_id == rater_id:
            study.configure(anchor_id=into_id)
        db.execute(schema.rater.delete().where(schema.rater.c.id == rater_id))
        record(study, events.MergeRaters(rater_id, into_id, raters[rater_id].name))
    return repeats


def check_class_merge(class_id: int, into_id: int) -> None:
    if class_id == into_id:
        raise ConcordError("Choose two different classes to merge.")


def merge_classes(
    study: Study, class_id: int, into_id: int, progress: Progress = no_progress
) -> None:
    """Reclassify every point of a class, and drop it. To only score two classes as one, set
    `merged_into` instead.
    """
    table, examples = schema.cell_class, schema.class_example
    with study.transaction() as db:
        classes = {each.id: each for each in study.classes()}
        check_class_merge(class_id, into_id)
        move_indices(study, classes[class_id].name, classes[into_id].name)
        begun = [each for each in study.readings(with_trials=True) if each.head]
        for batch in tracked(batches(begun), progress):
            saves = []
            for reading, points in zip(batch, history.stream_points(study, batch), strict=True):
                if (chosen := points["class_id"] == class_id).any():
                    points = points.copy()
                    points["class_id"][chosen] = into_id
                    save = history.replacement(
                        reading, points, study.actor, reading.state, repair=True
                    )
                    saves.append(save)
            history.store(study, saves)
        db.execute(
            examples.update().where(examples.c.class_id == class_id).values(class_id=into_id)
        )
        scored_as = classes[into_id].merged_into
        heir = into_id if scored_as in (None, class_id) else scored_as
        followers = table.update().where(table.c.merged_into == class_id)
        db.execute(followers.values(merged_into=sa.func.nullif(heir, table.c.id)))
        db.execute(table.delete().where(table.c.id == class_id))
        record(study, events.MergeClasses(class_id, into_id, classes[class_id].name))


def images_named(study: Study, names: Iterable[str]) -> list[Image]:
    """Each once."""
    known = {image.name: image for image in study.images()}
    wanted = list(dict.fromkeys(names))
    for name in wanted:
        if name not in known:
            raise unknown_name(name, "image", known)
    return [known[name] for name in wanted]


def image_named(study: Study, name: str) -> Image:
    return images_named(study, [name])[0]


def set_pixel_size(study: Study, image_ids: Iterable[int], mpp: float) -> None:
    """Points stay on their pixels; the match radius then spans another number of them."""
    mpp, ids, table = checked_mpp(mpp, "The image"), list(image_ids), schema.image
    with study.transaction() as db:
        for batch in batches(ids):
            db.execute(table.update().where(table.c.id.in_(batch)).values(mpp_x=mpp, mpp_y=mpp))
        record(study, events.SetPixelSize(ids, mpp))


def missing_images(study: Study) -> list[Image]:
    """Those whose file is not where the study says."""
    root = study.root
    return [
        each for each in study.images() if each.path and not long_path(root / each.path).exists()
    ]


def relink_images(study: Study, folder: str | Path, progress: Progress = no_progress) -> int:
    """Find the missing images under `folder`, by name and size; returns how many were found.

    A study on PostgreSQL keeps its paths, and this machine remembers `folder` as their root.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise ConcordError(f"There is no folder {folder}.")
    if study.path is None:
        return _set_root(study, folder)
    missing, found, problems = missing_images(study), [], []
    files = [Image(0, p.name, p.absolute().as_posix(), 0, 0, 0, 0) for p in images_under(folder)]
    names = ImageNames(files)
    for image in tracked(missing, progress):
        if file := names.find(image.path or ""):
            path = Path(file.path or "")
            with open_slide(path) as slide:
                if (slide.width, slide.height) != (image.width, image.height):
                    problems.append(f"{path} is not the size that '{image.name}' had.")
            found.append(replace(image, path=relative_path(study.root, path)))
    refuse_all(problems, "Nothing was relinked.")
    if missing and not found:
        raise ConcordError(f"{folder} holds none of {listed(each.name for each in missing)}.")
    with study.transaction() as db:
        for image in found:
            db.execute(
                schema.image.update().where(schema.image.c.id == image.id), {"path": image.path}
            )
        record(study, events.RelinkImages(len(found)))
    return len(found)


def _set_root(study: Study, folder: Path) -> int:
    paths = [image.path for image in study.images() if image.path]
    found = sum((folder / path).exists() for path in paths)
    if paths and not found:
        raise ConcordError(f"{folder} is not the images' root: it does not hold {paths[0]}.")
    set_image_root(study.uuid, folder)
    return found
