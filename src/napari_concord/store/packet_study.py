"""Filling the study that a packet opens as. Its ids are given, where another study draws them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from napari_concord.model.entities import CellClass, Image, Rater
from napari_concord.store import schema
from napari_concord.store.patches import Rectangle
from napari_concord.store.study import Study


class ClassPicture(NamedTuple):
    class_id: int
    caption: str
    png: bytes


def put_rater(study: Study, rater: Rater) -> None:
    """Add the rater under that id, or rename the one who has it."""
    table = schema.rater
    with study.transaction() as db:
        renamed = db.execute(table.update().where(table.c.id == rater.id).values(name=rater.name))
        if not renamed.rowcount:
            db.execute(table.insert(), vars(rater))


def replace_guideline(
    study: Study, classes: Sequence[CellClass], pictures: Sequence[ClassPicture]
) -> None:
    with study.transaction() as db:
        db.execute(schema.class_example.delete())
        db.execute(schema.cell_class.delete())
        db.execute(schema.cell_class.insert(), [vars(each) for each in classes])
        if pictures:
            db.execute(schema.class_example.insert(), [each._asdict() for each in pictures])


def add_image_with_patch(study: Study, image: Image, rectangle: Rectangle) -> int:
    """Returns the id of the patch, which has the image's name."""
    row = {name: value for name, value in vars(image).items() if name != "id"}
    place = dict(zip(("x", "y", "width", "height"), rectangle, strict=True))
    with study.transaction() as db:
        image_id = db.scalar(schema.image.insert().returning(schema.image.c.id), row)
        insert = schema.patch.insert().returning(schema.patch.c.id)
        return db.execute(insert, {**place, "name": image.name, "image_id": image_id}).scalar_one()


def set_excluded(study: Study, excluded: Mapping[int, bool]) -> None:
    """By patch id."""
    if rows := [{"which": id_, "excluded": value} for id_, value in excluded.items()]:
        with study.transaction() as db:
            which = schema.patch.c.id == sa.bindparam("which")
            db.execute(schema.patch.update().where(which), rows)
