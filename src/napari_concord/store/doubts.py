"""The unsure marks and comments of many readings, found without loading the others' edits."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray

from napari_concord.model.doubts import DOUBT, ON_PATCH, Doubts
from napari_concord.model.entities import Reading
from napari_concord.model.points import Points
from napari_concord.store import history, schema
from napari_concord.store.records import Records, batches

_EDIT = schema.edit.c
_IS_DOUBT = sa.text(f"operation = '{DOUBT}'")  # spelt out, or SQLite would not use its index

_Links = Mapping[str, tuple[str | None, str]]  # each edit's parent and operation


def doubted_uuids(study: Records) -> set[str]:
    """The readings that ever had a doubt."""
    with study.connection() as db:
        return set(db.scalars(sa.select(_EDIT.reading).where(_IS_DOUBT)))


def doubted_readings(study: Records, among: Iterable[str] | None = None) -> list[Reading]:
    with study.connection():
        uuids = doubted_uuids(study)
        wanted = sorted(uuids if among is None else uuids.intersection(among))
        return [each for batch in batches(wanted) for each in study.readings(uuid=batch)]


def doubts_of(study: Records, readings: Sequence[Reading]) -> dict[str, Doubts]:
    """By uuid, as of each one's `head`. Those with none are left out."""
    found = {}
    with study.connection() as db:
        doubted = doubted_uuids(study)
        for batch in batches([each for each in readings if each.uuid in doubted]):
            own = _EDIT.reading.in_([each.uuid for each in batch])
            rows = db.execute(sa.select(_EDIT.uuid, _EDIT.parent, _EDIT.operation).where(own))
            links = {uuid: (parent, operation) for uuid, parent, operation in rows}
            said = db.execute(sa.select(_EDIT.uuid, _EDIT.detail).where(own, _IS_DOUBT))
            details = {uuid: detail if isinstance(detail, dict) else {} for uuid, detail in said}
            for reading in batch:
                edits = (uuid for uuid in _in_force(links, reading.head) if uuid in details)
                if (doubts := Doubts.after((uuid, details[uuid]) for uuid in edits)).cells:
                    found[reading.uuid] = doubts
    return found


def unsure_ids(study: Records, readings: Sequence[Reading]) -> dict[str, set[int]]:
    """By uuid, for the readings that have any."""
    return {uuid: own.unsure for uuid, own in doubts_of(study, readings).items() if own.unsure}


def _in_force(links: _Links, head: str | None) -> list[str]:
    """The edits that lead to `head` and were not undone, oldest first.

    Damage only cuts the line short here: whatever reads the points reports it.
    """
    line: list[str] = []
    while head is not None and head in links and len(line) < len(links):
        line.append(head)
        head = links[head][0]
    done: list[str] = []
    undone: list[str] = []
    for uuid in reversed(line):
        operation = links[uuid][1]
        if operation in ("undo", "redo"):
            source, target = (done, undone) if operation == "undo" else (undone, done)
            if source:
                target.append(source.pop())
        elif operation not in history.NOT_UNDONE:
            done.append(uuid)
    return done


def doubt_columns(
    study: Records, readings: Sequence[Reading], points: Points, owners: NDArray[np.integer[Any]]
) -> dict[str, Any]:
    """Those of a points table that say something. `owners` gives each point's reading, in order."""
    doubts = doubts_of(study, readings)
    if not doubts:
        return {}
    unsure = np.zeros(len(points), bool)
    on_cell, on_patch = np.full((2, len(points)), None, object)
    for position, reading in enumerate(readings):
        if own := doubts.get(reading.uuid):
            rows = slice(*np.searchsorted(owners, [position, position + 1]))
            ids = points["id"][rows].tolist()
            unsure[rows] = [each in own.unsure for each in ids]
            on_cell[rows] = [own.comments.get(each) for each in ids]
            on_patch[rows.start] = own.comments.get(ON_PATCH)
    texts = {"comment": on_cell, "patch_comment": on_patch}
    return ({"unsure": unsure} if unsure.any() else {}) | {
        name: pd.Categorical(own) for name, own in texts.items() if pd.notna(own).any()
    }
