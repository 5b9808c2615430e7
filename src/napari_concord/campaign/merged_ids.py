"""What became of raters and classes that were merged away. Files in the field still name them."""

import sqlalchemy as sa

from napari_concord.store import Study, schema


def rater_successors(study: Study) -> dict[int, int]:
    """Every id that a rater has or had → the id now."""
    return _successors(study, schema.rater, "merge raters")


def class_successors(study: Study) -> dict[int, int]:
    """Every id that a class has or had → the id now."""
    return _successors(study, schema.cell_class, "merge classes")


def _successors(study: Study, table: sa.Table, action: str) -> dict[int, int]:
    event = schema.event.c
    merges = sa.select(event.detail).where(event.action == action).order_by(event.id.desc())
    with study.connection() as db:
        now = {id_: id_ for id_ in db.scalars(sa.select(table.c.id))}
        for merge in db.scalars(merges):
            if merge["into"] in now:
                now[merge["id"]] = now[merge["into"]]
    return now
